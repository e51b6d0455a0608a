"""Runs the compiler as a child process, so that whatever it does ends as a build log."""

from __future__ import annotations

import importlib.util
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO, NamedTuple

from clscope._base.errors import BuildError, CompilerCrash
from clscope._compiler.frontend import limits
from clscope._compiler.frontend.languages import dialect_arguments, language_of
from clscope._compiler.frontend.options import CompileOptions
from clscope._compiler.frontend.units import UNNAMED

# The headers that every program begins with. The second is left out before OpenCL C 2.0.
PRELUDES = tuple(
    os.path.join(os.path.dirname(__file__), name)
    for name in ("prelude.h", "prelude_2.h", "prelude_collectives.h")
)
EXTENSIONS = (
    "cl_khr_fp64", "cl_khr_fp16", "cl_khr_3d_image_writes", "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics",
)  # fmt: skip
SPIR, SPIRV = "spir64-unknown-unknown", "spirv64-unknown-unknown"
# Headers that the host hands over appear to the compiler to lie in this folder.
EMBEDDED = "/clscope-headers/"
# This level optimises nothing, yet unlike -O0 it keeps plain `inline` functions and marks lifetimes.
UNOPTIMISED = ("-O1", "-disable-llvm-passes", "-relaxed-aliasing", "-ffp-contract=off", "-cl-kernel-arg-info")
DEBUG_INFO = ("-debug-info-kind=limited", "-fdebug-compilation-dir=.")

_LANGUAGE = (
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc", "-nobuiltininc", "-fbracket-depth", str(limits.BRACKET_DEPTH), "-ferror-limit", "20",
    "-Wno-error=implicit-int", "-Wno-error=int-conversion", "-Wno-error=incompatible-pointer-types",
    "-Wno-unknown-warning-option", "-Wno-unsafe-buffer-usage", "-H",
)  # fmt: skip
_INCLUDED = re.compile(r"^\.+ (.*)\n", re.MULTILINE)

OutputReader = Callable[[IO[bytes]], bytes]


class CompilerOutput(NamedTuple):
    """What the compiler wrote, its diagnostics, and the headers that it opened."""

    data: bytes
    log: str
    included: tuple[str, ...] = ()


@cache
def bundled() -> tuple[str, ...]:
    """Return the command that starts the clang in the ziglang wheel."""
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise BuildError("error: the `ziglang` package, which holds the compiler, is not installed")
    return os.path.join(os.path.dirname(package.origin), "zig"), "clang"


def search_path(name: str, options: CompileOptions) -> tuple[str, ...]:
    """Return the folders in which a program's headers are looked for."""
    beside = os.path.dirname(name) if name != UNNAMED else ""
    return (*filter(None, [beside]), *options.folders, ".")


def run_clang(
    source: bytes,
    action: Sequence[str],
    options: CompileOptions,
    name: str = UNNAMED,
    headers: Mapping[str, bytes] | None = None,
    command: Sequence[str] | None = None,
    triple: str = SPIR,
    read_output: OutputReader | None = None,
) -> CompilerOutput:
    """Run `clang -cc1` on OpenCL C in the device's dialect. The source is its standard input, as it is."""
    if len(source) > limits.SOURCE_BYTES:
        raise BuildError(
            f"{name}: error: the source is larger than the limit of {limits.SOURCE_BYTES >> 20} MiB"
        )
    folders = [f"-I{folder}" for folder in search_path(name, options)]
    folders += (f"-include{header}" for header in options.forced)
    is_later = language_of(options.arguments).version >= 200
    preludes = [word for path in PRELUDES if is_later or path != PRELUDES[1] for word in ("-include", path)]
    dialect = dialect_arguments(options.arguments, options.dialect)
    with _embedded_header_arguments(headers or {}) as embedded:
        arguments = ["-cc1", "-triple", triple, *_LANGUAGE, *preludes, *embedded, *folders, *dialect, *action]
        status, data, errors = run_tool(
            [*(command or bundled()), *arguments, "-o", "-", "-"], source, read_output=read_output
        )
    log = _INCLUDED.sub("", errors).replace(EMBEDDED, "").replace("<stdin>", name)
    if len(log) > limits.LOG_CHARACTERS:
        log = f"{log[: limits.LOG_CHARACTERS]}\n(the rest of the log is left out)\n"
    if status:
        raise BuildError(log)
    return CompilerOutput(data, log, tuple(dict.fromkeys(_INCLUDED.findall(errors))))


def bitcode_as_text(bitcode: bytes) -> bytes:
    """Turn LLVM bitcode of any age into today's text. LLVM's reader can crash, so it runs in a child."""
    action = "-x ir -Werror=override-module -disable-llvm-passes -emit-llvm -o - -"
    for triple in (SPIR, "spir64", SPIRV, "spirv64"):
        command = [*bundled(), "-cc1", "-triple", triple, *action.split()]
        status, text, errors = run_tool(command, bitcode, "the bitcode reader")
        if status == 0:
            return text
        if "override-module" not in errors:
            raise BuildError(f"error: the LLVM bitcode is damaged\n{errors}")
    raise BuildError("error: the LLVM bitcode is for another kind of device, and this one runs `spir64`")


def run_tool(
    command: Sequence[str], given: bytes, tool: str = "the compiler", read_output: OutputReader | None = None
) -> tuple[int, bytes, str]:
    """Return a tool's exit status, output and error output, unless it breaks down or passes a limit.

    `read_output` takes the output as it comes, and returns what to keep. If it raises, the tool is ended.
    """
    pipe = subprocess.PIPE
    try:
        # None of the host's environment reaches the tool: not LD_PRELOAD, and not CPATH.
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env={"LC_ALL": "C"})
    except (OSError, ValueError) as error:
        raise BuildError(f"error: {tool} cannot be started: {error}") from None
    with child:
        try:
            _limit_resources(child.pid)
            data, raw_errors = _communicate(child, given, read_output)
        except subprocess.TimeoutExpired:
            raise CompilerCrash(
                f"error: {tool} passed its limit of {limits.COMPILER_SECONDS} seconds"
            ) from None
        finally:
            child.kill()
    errors = raw_errors.decode(errors="replace")
    if child.returncode < 0 or child.returncode == os.EX_SOFTWARE:
        raise CompilerCrash(_describe_crash(tool, child.returncode, errors))
    if len(data) > limits.BINARY_BYTES:
        raise BuildError(f"error: the compiled program passes the limit of {limits.BINARY_BYTES >> 20} MiB")
    return child.returncode, data, errors


def _communicate(
    child: subprocess.Popen[bytes], given: bytes, read_output: OutputReader | None
) -> tuple[bytes, bytes]:
    if read_output is None or child.stdout is None:
        return child.communicate(given, limits.COMPILER_SECONDS)
    from concurrent.futures import ThreadPoolExecutor

    with child.stdout as output, ThreadPoolExecutor(1) as pool:
        child.stdout = None  # so that `communicate` leaves it to the reader
        reading = pool.submit(read_output, output)
        reading.add_done_callback(lambda done: child.kill() if done.exception() else None)
        try:
            _, errors = child.communicate(given, limits.COMPILER_SECONDS)
        finally:
            child.kill()
        return reading.result(), errors


def _limit_resources(child: int) -> None:
    """Limit a child, which is still waiting for its input. The CPU limit ends it even if we are killed."""
    if sys.platform == "linux":
        for kind, most in (
            (resource.RLIMIT_AS, limits.COMPILER_BYTES),
            (resource.RLIMIT_CPU, limits.COMPILER_SECONDS + 5),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(OSError):  # it has ended, or has a lower limit already
                resource.prlimit(child, kind, (most, most))


def _describe_crash(tool: str, status: int, errors: str) -> str:
    """Return the build log for a tool that crashed."""
    if re.search("out of memory|bad_alloc|Allocation failed", errors):
        return f"error: {tool} passed its limit of {limits.COMPILER_BYTES >> 20} MiB of memory"
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    last_messages = _INCLUDED.sub("", errors).split("PLEASE submit a bug report")[0][-2000:]
    return f"{last_messages}error: {tool} crashed ({cause})"


@contextmanager
def _embedded_header_arguments(headers: Mapping[str, bytes]) -> Iterator[list[str]]:
    """Yield the arguments that show headers to the compiler. Their names never become real paths."""
    if not headers:
        yield []
        return
    arguments = [f"-I{EMBEDDED}"]
    try:
        with tempfile.TemporaryDirectory(prefix="clscope-") as folder:
            for number, (name, text) in enumerate(headers.items()):
                with open(path := os.path.join(folder, str(number)), "wb") as file:
                    file.write(text)
                arguments += ("-remap-file", f"{os.path.join(EMBEDDED, name)};{path}")
            yield arguments
    except OSError as error:
        raise BuildError(f"error: the headers cannot be handed to the compiler: {error.strerror}") from None
