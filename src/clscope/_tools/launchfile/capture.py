"""Runs a captured launch, and compares its results with those of the device that it was captured on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import BinaryIO

from clscope._base.errors import UserError
from clscope._device.launch import Argument, BufferArgument, Launch, Range
from clscope._device.launch_builder import LaunchBuilder
from clscope._device.limits import limits_of
from clscope._ir.module import Parameter
from clscope._ir.types import Space
from clscope._session.device import Device
from clscope._tools.launchfile.capture_arguments import (
    content_of,
    create_arguments,
    read_argument,
    read_other_svm,
)
from clscope._tools.launchfile.capture_device import on_captured_device
from clscope._tools.launchfile.capture_files import CaptureFolder
from clscope._tools.launchfile.capture_format import svm_file
from clscope._tools.launchfile.capture_nulls import settle_nulls
from clscope._tools.launchfile.capture_program import build_program
from clscope._tools.launchfile.capture_results import compare

_NO_RESULT = "not compared, as the capture has no result for it"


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
    if program.module.variables:
        device.notice(
            "a capture cannot hold what earlier launches left in the program's variables, "
            "so they start from their initial values"
        )

    def launch_of(arguments: Sequence[Argument]) -> Launch:
        other_svm = create_arguments(read_other_svm(folder), device)
        return builder.build(
            launch_range, arguments, [each for each in other_svm if isinstance(each, BufferArgument)]
        )

    arguments = create_arguments(settle_nulls(folder, signature, planned, launch_of, device), device)
    outcome = device.run(launch := launch_of(arguments))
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
            verdict = _NO_RESULT
        output.write(f"Argument '{parameter.name or index}': {verdict}\n".encode(errors="replace"))
    for buffer in launch.arguments[len(arguments) :] if outcome.failure is None else ():
        if isinstance(buffer, BufferArgument) and buffer.svm:
            output.write(f"SVM allocation {buffer.svm.number}: {_compare_svm(folder, buffer)}\n".encode())
    output.flush()


def _compare_svm(folder: CaptureFolder, buffer: BufferArgument) -> str:
    """Compare an allocation that is no argument. Nothing says what type it holds, so bytes are compared."""
    assert buffer.svm
    name, as_bytes = f"Post/{svm_file(buffer.svm.number)}", Parameter("", "buffer", Space.GLOBAL, "void*")
    if not folder.has(name):
        return _NO_RESULT
    if len(expected := folder.content(name)) != buffer.size:
        raise folder.error(name, "this is not the size of the same file in Pre")
    return compare(as_bytes, None, buffer.allocation.read(0, buffer.size), expected, folder.device)


def _range(folder: CaptureFolder, builder: LaunchBuilder) -> Range:
    """Return the captured range. A local size of 0 means that the host gave none."""
    numbers = folder.numbers("worksizes.txt", 3, 6, 9)
    dimensions = len(numbers) // 3
    whole, group, offset = (numbers[start : start + dimensions] for start in (0, dimensions, 2 * dimensions))
    try:
        return builder.choose_range(whole, group if group[0] else (), offset)
    except UserError as error:
        raise folder.error("worksizes.txt", str(error)) from None
