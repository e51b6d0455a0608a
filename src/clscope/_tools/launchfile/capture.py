"""Runs a captured launch, and compares its results with those of the device that it was captured on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import BinaryIO

from clscope._base.errors import UserError
from clscope._device.launch import Argument, BufferArgument, Launch, Range
from clscope._device.launch_builder import LaunchBuilder
from clscope._device.limits import limits_of
from clscope._session.device import Device
from clscope._tools.launchfile.capture_arguments import (
    CapturedBuffer,
    content_of,
    create_arguments,
    read_argument,
)
from clscope._tools.launchfile.capture_device import on_captured_device
from clscope._tools.launchfile.capture_files import CaptureFolder
from clscope._tools.launchfile.capture_nulls import settle_nulls
from clscope._tools.launchfile.capture_program import build_program, with_pointers_moved
from clscope._tools.launchfile.capture_results import compare


def run_capture(
    path: str, device: Device, output: BinaryIO, show_log: Callable[[str], object] | None
) -> None:
    """Run the capture in a folder, and write what it prints and how each buffer compares."""
    folder = CaptureFolder(path)
    settings = on_captured_device(folder, device.settings)
    program = build_program(folder, settings, device, show_log)
    try:
        builder = LaunchBuilder(program, folder.text("kernelName.txt"), limits_of(settings))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    signature, launch_range = builder.signature, _range(folder, builder)
    planned = [
        read_argument(folder, index, each, builder.limits, device.notice)
        for index, each in enumerate(signature.parameters)
    ]
    offsets = {i: a.offset for i, a in enumerate(planned) if isinstance(a, CapturedBuffer) and a.offset}
    program = with_pointers_moved(program, signature.name, offsets)

    def launch_of(arguments: Sequence[Argument]) -> Launch:
        return builder.build(launch_range, arguments)._replace(program=program)

    arguments = create_arguments(settle_nulls(folder, signature, planned, launch_of, device), device)
    outcome = device.run(launch_of(arguments))
    output.write(outcome.output)
    for index, buffer in enumerate(arguments) if outcome.failure is None else ():
        if not isinstance(buffer, BufferArgument):
            continue
        parameter = signature.parameters[index]
        if name := folder.memory_file("Post", index):
            expected, actual = folder.content(name), content_of(buffer)
            if len(expected) != len(actual):
                raise folder.error(name, "this is not the size of the same argument in Pre")
            verdict = compare(parameter, buffer.image, actual, expected, folder.device)
        else:
            verdict = "not compared, as the capture has no result for it"
        output.write(f"Argument '{parameter.name or index}': {verdict}\n".encode(errors="replace"))
    output.flush()


def _range(folder: CaptureFolder, builder: LaunchBuilder) -> Range:
    """Return the captured range. A local size of 0 means that the host gave none."""
    numbers = folder.numbers("worksizes.txt", 3, 6, 9)
    dimensions = len(numbers) // 3
    whole, group, offset = (numbers[start : start + dimensions] for start in (0, dimensions, 2 * dimensions))
    try:
        return builder.choose_range(whole, group if group[0] else (), offset)
    except UserError as error:
        raise folder.error("worksizes.txt", str(error)) from None
