"""Builds the native libraries with `zig cc`, for a wheel or in place.

python hatch_build.py [shim] [runtime]                      rebuild in this checkout
python hatch_build.py --target aarch64-macos --out FOLDER   cross-compile
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path(__file__).resolve().parent / "src" / "clscope"
SHIM = PACKAGE / "_host" / "shim"
# Users' `.icd` files and link paths name the built driver, so its folder stays wherever its source moves.
SHIM_LIBRARIES = Path("_shim")
COMPILED_ENGINE = Path("_engines", "compiled")
PARTS = ("shim", "runtime")

# zig's name for each target, and the wheel's. llvmlite has no wheel for Intel Macs, and needs glibc 2.27.
TARGETS = {
    "x86_64-linux": ("x86_64-linux-gnu.2.17", "manylinux_2_27_x86_64"),
    "aarch64-linux": ("aarch64-linux-gnu.2.17", "manylinux_2_27_aarch64"),
    "aarch64-macos": ("aarch64-macos.13.0", "macosx_13_0_arm64"),
}


def default_target() -> str:
    """Return this machine's target, unless CLSCOPE_BUILD_TARGET names another."""
    machine = platform.machine().replace("arm64", "aarch64")
    system = sys.platform.replace("darwin", "macos")
    target = os.environ.get("CLSCOPE_BUILD_TARGET", f"{machine}-{system}")
    if target not in TARGETS:
        raise SystemExit(f"clscope cannot be built for {target}; it can for {', '.join(TARGETS)}")
    return target


def link(sources: list[Path], output: Path, target: str, *flags: str) -> Path:
    """Compile a shared library, and put it in place at once, as running programs may be using the old one."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".build-") as folder:
        fresh = Path(folder, output.name)
        command = [sys.executable, "-m", "ziglang", "cc", "-target", TARGETS[target][0], "-shared", "-fPIC"]
        subprocess.run([*command, "-O2", "-s", "-Wall", *flags, *sources, "-o", fresh], check=True)
        fresh.replace(output)
    return output


def generate(module: str, folder: str) -> None:
    """Have a module write C into a folder. It runs from `src`, as clscope may not be installed yet."""
    subprocess.run([sys.executable, "-B", "-m", module, folder], cwd=PACKAGE.parent, check=True)


def build_shim(target: str, root: Path, *, in_place: bool) -> list[Path]:
    """Build the driver and the tracing layer, which differ in what they do with a call."""
    own_sources = {"clscope": [SHIM / "driver.c"], "clscope-trace": sorted(SHIM.glob("layer*.c"))}
    shared = sorted(set(SHIM.glob("*.c")).difference(*own_sources.values()))
    built = []
    with tempfile.TemporaryDirectory() as folder:
        generate("clscope._host.shim.generate", folder)
        common = ["-fvisibility=hidden", "-funwind-tables", "-pthread", f"-I{folder}", f"-I{SHIM}"]
        if in_place:
            common.append(f"-DBUILT_WITH={json.dumps(sys.executable, ensure_ascii=False)}")
        for name, own in own_sources.items():
            if target.endswith("macos"):
                file = f"lib{name}.dylib"
                flags = [f"-Wl,-install_name,@rpath/{file}"]
            else:
                # Without -Bsymbolic the dispatch table would point back into the ICD loader.
                file = f"lib{name}.so"
                flags = ["-Wl,-Bsymbolic", "-Wl,-z,nodelete", f"-Wl,-soname,{file}", "-ldl"]
            if own:
                sources = [*own, *shared, Path(folder, "entry_points.c")]
                built.append(link(sources, root / SHIM_LIBRARIES / file, target, *common, *flags))
    return built


def build_runtime(target: str, root: Path) -> Path:
    """Build the compiled engine's runtime, with headers generated from the structs that Python defines."""
    sources = sorted((PACKAGE / COMPILED_ENGINE / "runtime").glob("*.c"))
    with tempfile.TemporaryDirectory() as folder:
        generate("clscope._engines.compiled.runtime.header", folder)
        flags = ["-fvisibility=hidden", "-pthread", "-lm", f"-I{folder}"]
        return link(sources, root / COMPILED_ENGINE / "libruntime.so", target, *flags)


def build(parts: tuple[str, ...], target: str, root: Path, *, in_place: bool) -> list[Path]:
    """Build the libraries under `root`, each in its place in the package."""
    built = build_shim(target, root, in_place=in_place) if "shim" in parts else []
    if "runtime" in parts:
        built.append(build_runtime(target, root))
    return built


class NativeLibraries(BuildHookInterface):
    """Puts the libraries in the wheel or, for an editable install, in the checkout."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target = default_target()
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":
            build(PARTS, target, PACKAGE, in_place=True)
            compileall.compile_dir(PACKAGE, quiet=2)  # as pip does for a wheel; it halves the start-up
            return
        root = Path(self._folder.name)
        for library in build(PARTS, target, root, in_place=False):
            build_data["force_include"][str(library)] = f"clscope/{library.relative_to(root)}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{TARGETS[target][1]}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="shim or runtime; both if neither is named")
    parser.add_argument("--target", choices=TARGETS)
    parser.add_argument("--out", type=Path, help="where to put the libraries, if not in the package")
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {' and '.join(PARTS)}")
    if options.target and not options.out:
        parser.error("--target needs --out")
    parts, target = tuple(options.parts) or PARTS, options.target or default_target()
    try:
        for library in build(parts, target, options.out or PACKAGE, in_place=not options.out):
            print(library)
    except subprocess.CalledProcessError as error:
        raise SystemExit(error.returncode) from None


if __name__ == "__main__":
    main()
