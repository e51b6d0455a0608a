"""Reads the arguments of a captured launch, and makes its buffers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.words import counted
from clscope._compiler.builtins.image_formats import PIXEL_SIZES
from clscope._device.launch import Argument, BufferArgument, Image, LocalMemory, SvmUse
from clscope._device.launch_builder import check_argument_size
from clscope._device.limits import DeviceLimits
from clscope._device.memory import Allocation
from clscope._ir.details import SAMPLER_ADDRESSING, SAMPLER_FILTERS, SAMPLER_NORMALIZED
from clscope._ir.module import Parameter
from clscope._session.device import Device
from clscope._tools.launchfile.capture_files import CaptureFolder, Placement
from clscope._tools.launchfile.capture_format import MANIFEST, svm_file


class CapturedBuffer(NamedTuple):
    """An argument's bytes before the launch. The kernel's pointer is `offset` bytes into them."""

    content: bytes
    placement: Placement
    offset: int
    image: Image | None

    @property
    def size(self) -> int:
        """The bytes that it takes on the device, where an image may have gaps between its rows."""
        return self.image.slice_pitch * self.image.depth if self.image else len(self.content)


PlannedArgument = CapturedBuffer | LocalMemory | bytes | None


def read_argument(
    folder: CaptureFolder,
    index: int,
    parameter: Parameter,
    limits: DeviceLimits,
    notice: Callable[[str], None],
) -> PlannedArgument:
    name = f"Argument{index}.bin"
    records = (name, f"Local{index}.txt", f"Sampler{index}.txt")
    if not (any(map(folder.has, records)) or folder.memory_file("Pre", index)):
        if parameter.kind != "buffer" or folder.has(MANIFEST):
            raise folder.error(name, f"No such file; was argument {index} (`{parameter.name}`) never set?")
        notice(
            f"argument {index} (`{parameter.name}`) is taken to be NULL: the capture has nothing for it, and "
            "the Intercept Layer leaves out an SVM pointer that is NULL or not from clSVMAlloc"
        )
        return None
    if parameter.kind == "sampler":
        return _sampler(folder.text(f"Sampler{index}.txt")).to_bytes(8, "little")
    if parameter.kind == "local":
        (size,) = folder.numbers(name := f"Local{index}.txt", 1)
        _check_size(folder, name, parameter, size, limits)
        return LocalMemory(size)
    if parameter.kind in ("value", "struct"):
        if len(value := folder.content(name)) != parameter.size:
            raise folder.error(
                name, f"`{parameter.type_name}` has {counted(parameter.size, 'byte')}, not {len(value):,}"
            )
        return value
    if parameter.kind == "buffer" and folder.has(name) and not any(folder.content(name)):
        return None  # the Intercept Layer still dumps any buffer that the argument was before
    if file := folder.memory_file("Pre", index):
        content = folder.content(file)
        _check_size(folder, str(file), parameter, len(content), limits)
        # With no manifest, arguments are the same buffer if their files bear the same number.
        placement = folder.placements.get(index) or Placement(
            int(re.findall(r"(?:Buffer|Image)_(\d+)", file.name)[-1])
        )
        (offset,) = folder.numbers(name, 1) if folder.has(name := f"SVM_Arg_Offset_{index}.txt") else (0,)
        if offset >= len(content) or placement.origin > limits.global_memory:
            raise folder.error(file, "the argument points outside this buffer")
        image = _image(folder, index, parameter, len(content)) if parameter.kind == "image" else None
        if image and image.depth == 1 and (pitch := placement.row_pitch) > image.row_pitch:
            image = image._replace(row_pitch=pitch, slice_pitch=pitch * image.height)
            _check_size(folder, MANIFEST, parameter, image.slice_pitch, limits)
        return CapturedBuffer(content, placement, offset, image)
    if parameter.access == "write_only" and folder.has(f"Image_MetaData_{index}.txt"):
        # The Intercept Layer fails to read some images, such as 1D arrays. The kernel cannot read this one.
        image = _image(folder, index, parameter, None)
        _check_size(folder, name, parameter, size := image.slice_pitch * image.depth, limits)
        return CapturedBuffer(bytes(size), Placement(allocation=-1 - index), 0, image)
    if parameter.kind == "image" or not folder.has(f"Local{index}.txt"):
        raise folder.error("Pre", f"nothing here holds argument {index} (`{parameter.name}`)")
    return None


def read_other_svm(folder: CaptureFolder) -> list[CapturedBuffer]:
    """Return the SVM that was declared to the launch without being an argument."""
    return [
        CapturedBuffer(folder.content(f"Pre/{svm_file(each.allocation)}"), each, 0, None)
        for each in folder.other_svm
    ]


def _check_size(
    folder: CaptureFolder, name: str, parameter: Parameter, size: int, limits: DeviceLimits
) -> None:
    try:
        check_argument_size(parameter, size, limits)
    except UserError as error:
        raise folder.error(name, str(error)) from None


def _sampler(text: str) -> int:
    words = set(re.findall(r"\w+", text))
    modes = [bits for mode, bits in SAMPLER_ADDRESSING.items() if f"CL_ADDRESS_{mode.upper()}" in words]
    addressing = modes[0] if modes else SAMPLER_ADDRESSING["clamp"]  # what is left out has OpenCL's default
    filtering = SAMPLER_FILTERS["linear" if "CL_FILTER_LINEAR" in words else "nearest"]
    return addressing | filtering | (0 if "CL_FALSE" in words else SAMPLER_NORMALIZED)


def _image(folder: CaptureFolder, index: int, parameter: Parameter, size: int | None) -> Image:
    width, height, depth, _, _, _, data_type, order, _ = folder.numbers(
        name := f"Image_MetaData_{index}.txt", 9
    )
    if not (pixel := PIXEL_SIZES.get((order, data_type))):
        raise folder.error(name, f"images of order {order:#x} and data type {data_type:#x} are not supported")
    if parameter.type_name == "image1d_array_t":  # its layers are given as its height
        height, depth = 1, height
    if size is not None and width * height * depth * pixel != size:
        raise folder.error(
            name, f"this image has {width * height * depth * pixel:,} bytes, and its file {size:,}"
        )
    return Image(width, height, depth, order, data_type, pixel, width * pixel, width * height * pixel)


def create_arguments(planned: Sequence[PlannedArgument], device: Device) -> list[Argument]:
    """Return the arguments with their buffers made. Those that shared an allocation share one again."""
    memory = {index: each for index, each in enumerate(planned) if isinstance(each, CapturedBuffer)}
    allocations: dict[int, Allocation] = {}
    buffers = {}
    for index, captured in memory.items():
        content, placement, lead, image = captured
        number, origin = placement.allocation, placement.origin
        if number not in allocations:
            ends = (m.placement.origin + m.size for m in memory.values() if m.placement.allocation == number)
            allocations[number] = device.allocate(max(ends))
        allocation = allocations[number]
        buffers[index] = BufferArgument(
            allocation, origin, captured.size, placement.readable, placement.writable, image=image
        )
        for row, (start, size) in enumerate(_stretches(buffers[index])):
            allocation.data.view(start, size)[:] = content[row * size : (row + 1) * size]
            if placement.initialised:
                allocation.define(start, size)
                device.events.host_wrote(allocation, start, size)
        if placement.address or lead:
            use = SvmUse(number, len(content))
            buffers[index] = buffers[index]._replace(address=placement.address, lead=lead, svm=use)
    return [buffers[i] if isinstance(each, CapturedBuffer) else each for i, each in enumerate(planned)]


def content_of(buffer: BufferArgument) -> memoryview:
    """Return an argument's bytes as a capture holds them."""
    return memoryview(b"".join(buffer.allocation.read(*stretch) for stretch in _stretches(buffer)))


def _stretches(buffer: BufferArgument) -> list[tuple[int, int]]:
    """Return the start and the size of each part of an allocation that an argument's file holds."""
    image = buffer.image
    if image is None or image.row_pitch == (row := image.width * image.pixel_size):
        return [(buffer.offset, buffer.size)]
    return [(buffer.offset + y * image.row_pitch, row) for y in range(image.height)]
