"""Runs a launch that a file describes: makes its buffers, launches the kernel, and prints the dumps."""

from __future__ import annotations

import ctypes
import hashlib
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

from clscope._base.errors import UserError
from clscope._device.launch import Argument, BufferArgument, Image, LocalMemory, Range
from clscope._device.launch_builder import LaunchBuilder
from clscope._session.device import Device, Outcome
from clscope._tools.launchfile.elements import Element

_LINES_PER_WRITE = 4096
_BUFFER_NUMBER_SHIFT = 48  # Oclgrind's dumps show a buffer's number in the top bits of each address


class PlannedBuffer(NamedTuple):
    """A buffer to be made. `data` is repeated to fill it, and None leaves it uninitialised.

    With `checksum`, a hash of what the launch leaves in it is written, as a short form of `dump`.
    """

    size: int
    data: bytes | None
    readable: bool = True
    writable: bool = True
    dump: Element | None = None
    checksum: bool = False
    image: Image | None = None


class PlannedLaunch(NamedTuple):
    """A launch whose buffers are yet to be made."""

    builder: LaunchBuilder
    range: Range
    arguments: tuple[PlannedBuffer | LocalMemory | bytes | None, ...]


def perform(plan: PlannedLaunch, device: Device, output: BinaryIO, *, dump_memory: bool = False) -> Outcome:
    """Run a launch, and write what it prints and, if it finishes, the dumps."""
    arguments: list[Argument] = [
        _create_buffer(a, device) if isinstance(a, PlannedBuffer) else a for a in plan.arguments
    ]
    outcome = device.run(plan.builder.build(plan.range, arguments))
    output.write(outcome.output)
    if outcome.failure is None:
        parameters = plan.builder.signature.parameters
        for index, (planned, buffer) in enumerate(zip(plan.arguments, arguments, strict=True)):
            if (
                isinstance(planned, PlannedBuffer)
                and (planned.dump or planned.checksum)
                and isinstance(buffer, BufferArgument)
            ):
                device.events.host_read(buffer.allocation, 0, buffer.size)
                name = parameters[index].name or f"arg{index}"
                _write(output, _dump(name, planned.dump, buffer))
        if dump_memory:
            _write(output, _dump_memory([a for a in arguments if isinstance(a, BufferArgument)]))
    output.flush()
    return outcome


def _write(output: BinaryIO, lines: Iterator[str]) -> None:
    while batch := "".join(islice(lines, _LINES_PER_WRITE)):
        output.write(batch.encode())


def _create_buffer(contents: PlannedBuffer, device: Device) -> BufferArgument:
    size, data = contents.size, contents.data
    try:
        allocation = device.allocate(size)
    except OSError as error:
        raise UserError(f"cannot allocate a buffer of {size:,} bytes: {error.strerror}") from None
    if data is not None:
        if size and data != bytes(len(data)):  # or the pages can stay untouched
            allocation.data.view(0, len(data))[:] = data
            filled, start = len(data), allocation.data.address
            while filled < size:
                ctypes.memmove(start + filled, start, min(filled, size - filled))
                filled *= 2
        allocation.define(0, size)
        device.events.host_wrote(allocation, 0, size)
    return BufferArgument(allocation, 0, size, contents.readable, contents.writable, image=contents.image)


def _dump(name: str, element: Element | None, buffer: BufferArgument) -> Iterator[str]:
    if element is None:
        checksum = hashlib.sha256(buffer.allocation.read(0, buffer.size)).hexdigest()[:16]
        yield f"  {name}: {buffer.size} bytes, checksum {checksum}\n"
        return
    yield f"\nArgument '{name}': {buffer.size} bytes\n"
    for index, text in enumerate(element.show(buffer.allocation.read(0, buffer.size))):
        yield f"  {name}[{index}] = {text}\n"
    yield "\n"


def _dump_memory(buffers: list[BufferArgument]) -> Iterator[str]:
    yield "\nGlobal Memory:\n"
    for number, buffer in enumerate(buffers, 1):
        content = buffer.allocation.read(0, buffer.size)
        for offset in range(0, buffer.size, 4):
            address = number << _BUFFER_NUMBER_SHIFT | offset
            yield f"\n{address:16X}: {content[offset : offset + 4].hex(' ').upper()}"
    yield "\n"
