"""Every setting, with its flag, its variable and the names that Oclgrind and vodd have for it.

A flag beats `CLSCOPE_<FLAG>`, which beats the aliases. Nothing else reads settings from the environment.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from clscope._base.errors import UserError

CHECKS = {
    "mem": "out of bounds, null, dead or misaligned pointers; a buffer's flags or mapping ignored",
    "type": "an index past a declared array bound; an image, a sampler or a printf format of the wrong type",
    "divergence": "a group that disagrees on a barrier, an async copy or a wait",
    "races": "conflicting accesses that nothing orders, between work-items or between commands",
    "uninit": "an uninitialised value that decides a branch or an address, or reaches global memory",
    "arith": "integer division by zero, and INT_MIN / -1",
    "hazards": "what is legal or often harmless, yet differs between devices or hides bugs",
    "uniform-writes": "unordered writes of one value (implies races)",
    "cas-seeds": "a racing read that only seeds a compare-and-exchange loop (implies races)",
    "overflow": "signed overflow",
    "api": "failing API calls, with the reason, and leaked objects",
}
ALL = frozenset({"mem", "type", "divergence", "races", "uninit", "arith", "hazards"})
DEVICE_PRESETS = ("gpu", "cpu", "minimal", "nvidia", "amd", "intel", "mobile")
SUB_GROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
REPORT_SUFFIXES = (".json", ".sarif", ".html")
_ALWAYS_ON_IN_OCLGRIND = frozenset({"mem", "type", "divergence"})
_MOST_THREADS = 1024
SEEDS_PER_LAUNCH = 1_000_000  # a seed of L times this, plus S, is seed S for launch L and no other


class Settings(NamedTuple):
    """What the user asked for. `checks` names each check singly, and `threads` is 0 for one on each core."""

    checks: frozenset[str] = ALL
    kernels: tuple[str, ...] = ()
    suppressions: tuple[str, ...] = ()
    write_suppressions: str = ""
    strict: bool = False
    fix: bool = False
    timeout: float | None = None
    quick: bool = False
    schedules: int = 0
    schedule: int = 0
    reports: tuple[str, ...] = ()
    log: str | None = None
    save_source: str = ""
    is_launcher: bool = False  # the user sees findings there, so a context's callback is not given them too
    max_errors: int = 1000
    error_exitcode: int = 1
    color: str = "auto"
    quiet: bool = False
    inst_counts: bool = False
    debug: bool = False
    debug_address: str | None = None
    debug_token: str = ""
    interactive: bool = False
    threads: int = 0
    engine: str = "compiled"
    plugins: tuple[str, ...] = ()
    build_options: str = ""
    via_spirv: bool = False
    clang: str | None = None
    llvm_spirv: str | None = None
    dump_spir: bool = False
    device: str = ""  # a preset's name, or a profile's full path or content. Empty unless one was chosen.
    lockstep: bool = False
    # These override the device's profile, unless they are 0. Read them with `profile_of`.
    sub_group_size: int = 0
    compute_units: int = 0
    global_mem_size: int = 0
    constant_mem_size: int = 0
    local_mem_size: int = 0
    max_wgsize: int = 0

    @property
    def debugging(self) -> bool:
        return self.debug or self.interactive or self.debug_address is not None


def parse_checks(text: str) -> frozenset[str]:
    """Read a list such as `all,overflow` or `all,-uninit`."""
    words = text.replace(",", " ").split()
    if not words:
        raise ValueError("name at least one check, or `none`")
    checks = set(ALL if words[0].startswith("-") else ())
    for word in words:
        name = word.removeprefix("-")
        if name not in (*CHECKS, "all", "none"):
            raise ValueError(f"there is no check `{name}`; choose from all, none, {', '.join(CHECKS)}")
        named = ALL if name == "all" else {name} - {"none"}
        checks = checks | named if name == word else checks - named
    return frozenset(checks | {"races"} if checks & {"uniform-writes", "cas-seeds"} else checks)


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and len(text) < 30 and least <= int(text) <= most):
            raise ValueError(f"`{text}` is not a whole number from {least:,} to {most:,}")
        return int(text)

    return parse


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"`{text}` is not one of {', '.join(choices)}")
        return text

    return parse


def _switch(text: str) -> bool:
    spellings = ("1", "true", "yes", "on", "0", "false", "no", "off")
    return spellings.index(_one_of(*spellings)(text.lower())) < 4


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise ValueError(f"`{text}` is not a positive number of seconds")


def _address(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 1 << 16):
        raise ValueError(f"`{text}` is not HOST:PORT, as in 127.0.0.1:8080")
    return text


def _report(text: str) -> str:
    if not text.lower().endswith(REPORT_SUFFIXES):
        raise ValueError(f"`{text}` must end in .json, .sarif or .html, which picks the format")
    return text


def parse_device(text: str) -> str:
    """Return a value of `--device` as `Settings.device` holds it."""
    if text.startswith("{"):
        return text
    if text.lower().endswith(".json"):
        return os.path.abspath(text)  # the program may change its folder
    if text.lower() not in DEVICE_PRESETS:
        raise ValueError(f"`{text}` is neither a .json file nor one of {', '.join(DEVICE_PRESETS)}")
    return text.lower()


def _sub_group_size(text: str) -> int:
    return int(_one_of(*map(str, SUB_GROUP_SIZES))(text))


class Setting(NamedTuple):
    """One row of the table. A switch has no `metavar`; a row with no `field` is not kept in `Settings`.

    A setting with a `separator` is a list: its flag can be repeated, and its variable is split.
    `aliases` are other flags and other variables. `adds` is the check that an Oclgrind switch turns on.
    """

    name: str
    field: str
    help: str
    metavar: str = ""
    parse: Callable[[str], Any] = _switch
    aliases: tuple[str, ...] = ()
    separator: str = ""
    adds: str = ""

    @property
    def flags(self) -> list[str]:
        return sorted(
            [f"--{self.name}", *(a for a in self.aliases if a[0] == "-")], key=lambda f: f[1] == "-"
        )

    @property
    def variables(self) -> list[str]:
        own = "CLSCOPE_" + self.name.upper().replace("-", "_")
        return [own, *(alias for alias in self.aliases if alias[0] != "-")]


_COUNT, _BYTES = _whole(0, 1 << 62), _whole(1, 1 << 42)

# fmt: off
TABLE: dict[str, tuple[Setting, ...]] = {
    "what to check": (
        Setting("check", "checks", "the checks to run, as in `all,overflow` or `all,-uninit` (default: all)",
                "LIST", parse_checks, ("VODD_CHECK",)),
        Setting("kernel", "kernels", "check only these kernels (`*` is any text); the rest run unchecked",
                "NAMES", str, separator=","),
        Setting("suppressions", "suppressions", "silence the findings that this TOML file describes",
                "FILE", str, separator=os.pathsep),
        Setting("strict", "strict", "count hazards as findings"),
        Setting("timeout", "timeout", "stop a launch that runs longer, and show where its work-items were",
                "SECONDS", _seconds),
        Setting("quick", "quick", "run only the first and the last group of each launch",
                aliases=("-q", "OCLGRIND_QUICK")),
        Setting("schedules", "schedules", "also try N other orders of each launch that can depend on order",
                "N", _whole(0, SEEDS_PER_LAUNCH - 1)),
        Setting("schedule", "schedule", "run in the order that a finding names (default: 0, as a GPU would)",
                "SEED", _COUNT),
    ),
    "reports": (
        Setting("report", "reports", "also write a .json, .sarif or .html report (repeatable)",
                "FILE", _report, separator=os.pathsep),
        Setting("log", "log", "append findings to this file, and not to standard error",
                "FILE", str, ("VODD_LOG", "OCLGRIND_LOG")),
        Setting("fix", "fix", "try mends, and show as a diff one that makes the launch clean; edits no file"),
        Setting("write-suppressions", "write_suppressions", "write rules that silence just this run's "
                "findings and hazards, as a baseline", "FILE", str),
        Setting("save-source", "save_source", "save programs that are built from strings here, so that the "
                "places in findings can be opened", "FOLDER", str),
        Setting("max-errors", "max_errors", "show at most this many findings (default: 1000)",
                "N", _COUNT, ("VODD_MAX_ERRORS", "OCLGRIND_MAX_ERRORS")),
        Setting("error-exitcode", "error_exitcode", "the exit status when there are findings (default: 1)",
                "N", _whole(0, 255)),
        Setting("color", "color", "auto, always or never (default: auto, which honours NO_COLOR)",
                "WHEN", _one_of("auto", "always", "never")),
        Setting("quiet", "quiet", "print no progress line, and no summary of a clean run"),
        Setting("inst-counts", "inst_counts", "count the instructions that run, by kind and by source line",
                aliases=("OCLGRIND_INST_COUNTS",)),
    ),
    "debugging": (
        Setting("debug", "debug", "step through launches in a browser"),
        Setting("debug-address", "debug_address", "serve the debugger here (implies --debug)",
                "HOST:PORT", _address, ("VODD_DEBUG",)),
        Setting("debug-token", "debug_token", "the secret that other machines need (default: a random one)",
                "TEXT", str),
        Setting("interactive", "interactive", "step through launches in the terminal",
                aliases=("-i", "OCLGRIND_INTERACTIVE")),
    ),
    "how kernels are built and run": (
        Setting("threads", "threads", "how many groups run at once (default: one on each core)",
                "N", _whole(1, _MOST_THREADS), ("--num-threads", "VODD_THREADS", "OCLGRIND_NUM_THREADS")),
        Setting("engine", "engine", "compiled (the default), or the slow and plain interpreter",
                "NAME", _one_of("compiled", "interpreter")),
        Setting("plugins", "plugins", "Python files or entry points to load; they run on the interpreter",
                "A:B", str, ("OCLGRIND_PLUGINS",), separator=":"),
        Setting("build-options", "build_options", "options to add to every build",
                "OPTIONS", str, ("OCLGRIND_BUILD_OPTIONS",)),
        Setting("via-spirv", "via_spirv", "compile source to SPIR-V, and run that"),
        Setting("clang", "clang", "the clang that --via-spirv uses", "PATH", str, ("VODD_CLANG",)),
        Setting("llvm-spirv", "llvm_spirv", "the translator that --via-spirv uses",
                "PATH", str, ("VODD_LLVM_SPIRV",)),
        Setting("dump-spir", "dump_spir", "keep each program's LLVM IR in the temporary folder",
                aliases=("OCLGRIND_DUMP_SPIR",)),
    ),
    "the device (each limit is the profile's, unless it is given)": (
        Setting("device", "device", "the device to be: a preset that `clscope device` lists, or a profile's "
                ".json file (default: gpu)", "NAME", parse_device),
        Setting("sub-group-size", "sub_group_size", "the work-items in a sub-group", "N", _sub_group_size),
        Setting("lockstep", "lockstep", "run a sub-group's work-items in step, as a warp's do, which orders "
                "their accesses"),
        Setting("compute-units", "compute_units", "the number that the device reports",
                "N", _whole(1, 1 << 20), ("OCLGRIND_COMPUTE_UNITS",)),
        Setting("global-mem-size", "global_mem_size", "global memory, and the largest buffer",
                "BYTES", _BYTES, ("OCLGRIND_GLOBAL_MEM_SIZE",)),
        Setting("constant-mem-size", "constant_mem_size", "the largest constant buffer",
                "BYTES", _BYTES, ("OCLGRIND_CONSTANT_MEM_SIZE",)),
        Setting("local-mem-size", "local_mem_size", "local memory for each group",
                "BYTES", _whole(1, 1 << 30), ("OCLGRIND_LOCAL_MEM_SIZE",)),
        Setting("max-wgsize", "max_wgsize", "the most work-items in a group",
                "N", _whole(1, 1 << 15), ("OCLGRIND_MAX_WGSIZE",)),
    ),
    "Oclgrind's switches (they add to --check, or without it to mem,type,divergence)": (
        Setting("data-races", "", "add races", aliases=("OCLGRIND_DATA_RACES",), adds="races"),
        Setting("uniform-writes", "", "add uniform-writes",
                aliases=("OCLGRIND_UNIFORM_WRITES",), adds="uniform-writes"),
        Setting("uninitialized", "", "add uninit", aliases=("OCLGRIND_UNINITIALIZED",), adds="uninit"),
        Setting("check-api", "", "add api", aliases=("OCLGRIND_CHECK_API",), adds="api"),
        Setting("disable-pch", "", "no effect: there are no precompiled headers",
                aliases=("OCLGRIND_DISABLE_PCH",)),
        Setting("pch-dir", "", "no effect, likewise", "DIR", str, ("OCLGRIND_PCH_DIR",)),
    ),
}
# fmt: on
SETTINGS = tuple(setting for section in TABLE.values() for setting in section)
LIBRARY_DEFAULTS = Settings(checks=frozenset())  # for the driver library, loaded without a launcher


def from_environment(
    environment: Mapping[str, str] = os.environ,
    defaults: Settings | None = None,
    flags: Mapping[str, list[str]] | None = None,
) -> Settings:
    """Return the settings that `flags` and the variables ask for. Each flag has its texts, by its name."""
    values: dict[str, Any] = {}
    added: list[str] = []
    for setting in SETTINGS:
        origin, texts = f"--{setting.name}", (flags or {}).get(setting.name)
        if not texts:
            origin, texts = _from_variables(setting, environment)
        if texts:
            value = _parse(setting, origin, texts)
            if setting.field:
                values[setting.field] = value
            elif setting.adds and value:
                added.append(setting.adds)
    if added:
        values["checks"] = values.get("checks", _ALWAYS_ON_IN_OCLGRIND) | parse_checks(",".join(added))
    if "debug_address" in values:
        values["debug"] = True
    return (defaults or Settings())._replace(**values)


def to_environment(settings: Settings, defaults: Settings = LIBRARY_DEFAULTS) -> dict[str, str]:
    """Return the variables that give these settings to a process that starts from `defaults`."""
    variables = {}
    for setting in SETTINGS:
        if setting.field and (value := getattr(settings, setting.field)) != getattr(defaults, setting.field):
            variables[setting.variables[0]] = _spell(setting, value)
    return variables


def _spell(setting: Setting, value: Any) -> str:
    if isinstance(value, frozenset):
        return ",".join(name for name in CHECKS if name in value) or "none"
    if setting.separator:
        return setting.separator.join(value)
    return str(value if setting.metavar else int(value))


def _from_variables(setting: Setting, environment: Mapping[str, str]) -> tuple[str, list[str]]:
    for variable in setting.variables:
        text = environment.get(variable, "")
        if variable.startswith("OCLGRIND_") and not setting.metavar and text != "1":
            continue  # Oclgrind takes any other value for off
        if variable == "VODD_MAX_ERRORS" and not text.isdecimal():
            continue  # and vodd takes this for the default
        if text:
            return variable, text.split(setting.separator) if setting.separator else [text]
    return "", []


def _parse(setting: Setting, origin: str, texts: list[str]) -> Any:
    try:
        if not setting.separator:
            return setting.parse(",".join(texts) if setting.field == "checks" else texts[-1])
        parts: Iterable[str] = texts
        if setting.metavar != "FILE":  # a flag's file name may hold the separator
            parts = (part for text in texts for part in text.split(setting.separator))
        return tuple(setting.parse(part) for part in parts if part)
    except ValueError as error:
        raise UserError(f"{origin}: {error}") from None
