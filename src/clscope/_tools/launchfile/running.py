"""Runs one file on a device, whatever kind of launch it describes."""

from __future__ import annotations

from collections.abc import Callable
from typing import BinaryIO

from clscope._device import building
from clscope._device.program import LinkedProgram
from clscope._session.device import Device
from clscope._tools.launchfile.capture_format import is_capture
from clscope._tools.launchfile.plan import perform
from clscope._tools.launchfile.sim import read_sim

BARE_SUFFIXES = (".cl", ".spv", ".bc")


def run_file(
    path: str,
    device: Device,
    output: BinaryIO,
    *,
    seed: int = 0,
    dump_memory: bool = False,
    show_log: Callable[[str], object] | None = None,
) -> None:
    """Run a launch file, a capture, or each kernel of a bare program.

    Raises UserError if the file cannot be used. `show_log` gets the compiler's warnings.
    """

    def build(program: str) -> LinkedProgram:
        built = building.build_file(program, device.settings)
        if show_log and built.log.strip():
            show_log(built.log)
        return building.load(built, device.settings, device.notice)

    device.begin_program()
    if is_capture(path):
        from clscope._tools.launchfile.capture import run_capture

        run_capture(path, device, output, show_log)
    elif path.lower().endswith(BARE_SUFFIXES):
        from clscope._tools.launchfile.bare import run_bare

        run_bare(path, build(path), device, output, seed, dump_memory=dump_memory)
    else:
        perform(read_sim(path, device, build), device, output, dump_memory=dump_memory)
