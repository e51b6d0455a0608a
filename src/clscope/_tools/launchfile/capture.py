"""Runs a captured launch, and compares its results with those of the device that it was captured on."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from clscope._base.errors import UserError
from clscope._base.words import counted
from clscope._compiler.builtins.image_formats import PIXEL_SIZES
from clscope._compiler.frontend import build
from clscope._compiler.frontend.options import join_options, split_options
from clscope._device import building
from clscope._device.launch import Argument, BufferArgument, Image, LocalMemory, Range
from clscope._device.launch_builder import LaunchBuilder, check_argument_size
from clscope._device.limits import DeviceLimits, limits_of
from clscope._device.memory import Allocation
from clscope._device.program import LinkedProgram
from clscope._ir.details import SAMPLER_ADDRESSING, SAMPLER_FILTERS, SAMPLER_NORMALIZED
from clscope._ir.module import Parameter
from clscope._session.device import Device
from clscope._tools.launchfile.capture_files import CapturedUnit, CaptureFolder, Placement
from clscope._tools.launchfile.capture_results import compare

# Options that only one vendor's compiler knows.
_FOREIGN_OPTION = re.compile(r"-cl-(?:nv|intel|arm|qcom|amd)-.+")


class _CapturedBuffer(NamedTuple):
    """An argument's bytes before the launch. The kernel's pointer is `skipped` bytes into them."""

    content: bytes
    placement: Placement
    skipped: int
    image: Image | None


def run_capture(
    path: str, device: Device, output: BinaryIO, show_log: Callable[[str], object] | None
) -> None:
    """Run the capture in a folder, and write what it prints and how each buffer compares."""
    folder = CaptureFolder(path)
    program = _build(folder, device, show_log)
    try:
        builder = LaunchBuilder(program, folder.text("kernelName.txt"), limits_of(device.settings))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    signature, launch_range = builder.signature, _range(folder, builder)
    planned = [
        _argument(folder, index, each, builder.limits) for index, each in enumerate(signature.parameters)
    ]
    memory = {index: each for index, each in enumerate(planned) if isinstance(each, _CapturedBuffer)}
    buffers = _create_buffers(memory, device)
    arguments: list[Argument] = [
        buffers[i] if isinstance(a, _CapturedBuffer) else a for i, a in enumerate(planned)
    ]
    outcome = device.run(builder.build(launch_range, arguments))
    output.write(outcome.output)
    for index, buffer in buffers.items() if outcome.failure is None else ():
        parameter, skipped = signature.parameters[index], memory[index].skipped
        if name := folder.memory_file("Post", index):
            expected = folder.content(name)[skipped:]
            if len(expected) != buffer.size:
                raise folder.error(name, "this is not the size of the same argument in Pre")
            actual = buffer.allocation.read(buffer.offset, buffer.size)
            verdict = compare(parameter, buffer.image, actual, expected, folder.device)
        else:
            verdict = "not compared, as the capture has no result for it"
        output.write(f"Argument '{parameter.name or index}': {verdict}\n".encode(errors="replace"))
    output.flush()


def _build(folder: CaptureFolder, device: Device, show_log: Callable[[str], object] | None) -> LinkedProgram:
    built = [_compile(folder, unit, device) for unit in folder.units]
    for each in built:
        if show_log and each.log.strip():
            show_log(each.log)
    return building.load(build.link(built), device.settings, device.notice)


def _compile(folder: CaptureFolder, unit: CapturedUnit, device: Device) -> build.BuiltProgram:
    code, settings = folder.content(unit.file), device.settings
    if not unit.file.endswith(".cl"):
        try:
            return build.read_binary(code)
        except UserError as error:
            if unit.file.endswith(".spv"):
                raise folder.error(unit.file, str(error)) from None
            advice = (
                "capture again with CLI_RejectProgramBinaries=1, or save the source beside it as kernel.cl"
            )
            raise folder.error(unit.file, f"only {folder.device} can run this binary; {advice}") from None
    kept = []
    for option in split_options(unit.options):
        if _FOREIGN_OPTION.fullmatch(option.flag):
            device.notice(f"the build option `{option.flag}` is for another vendor's device, and is left out")
        else:
            kept.append(option)
    return build.compile_source(
        code.rstrip(b"\0"),
        f"{join_options(kept)} {settings.build_options}",
        name=str(folder.path / unit.file),
        headers=unit.headers,
        **building.compiler(settings),
    )


def _range(folder: CaptureFolder, builder: LaunchBuilder) -> Range:
    """Return the captured range. A local size of 0 means that the host gave none."""
    numbers = folder.numbers("worksizes.txt", 3, 6, 9)
    dimensions = len(numbers) // 3
    whole, group, offset = (numbers[start : start + dimensions] for start in (0, dimensions, 2 * dimensions))
    try:
        return builder.choose_range(whole, group if group[0] else (), offset)
    except UserError as error:
        raise folder.error("worksizes.txt", str(error)) from None


def _argument(
    folder: CaptureFolder, index: int, parameter: Parameter, limits: DeviceLimits
) -> _CapturedBuffer | LocalMemory | bytes | None:
    name = f"Argument{index}.bin"
    records = (name, f"Local{index}.txt", f"Sampler{index}.txt")
    if not (any(map(folder.has, records)) or folder.memory_file("Pre", index)):
        raise folder.error(name, f"No such file; was argument {index} (`{parameter.name}`) never set?")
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
    if file := folder.memory_file("Pre", index):
        content = folder.content(file)
        _check_size(folder, str(file), parameter, len(content), limits)
        # With no manifest, arguments are the same buffer if their files bear the same number.
        placement = folder.placements.get(index) or Placement(
            int(re.findall(r"(?:Buffer|Image)_(\d+)", file.name)[-1])
        )
        (skipped,) = folder.numbers(name, 1) if folder.has(name := f"SVM_Arg_Offset_{index}.txt") else (0,)
        if skipped >= len(content) or placement.origin > limits.global_memory:
            raise folder.error(file, "the argument points outside this buffer")
        image = _image(folder, index, parameter, len(content)) if parameter.kind == "image" else None
        return _CapturedBuffer(content, placement, skipped, image)
    if parameter.kind == "image" or (not folder.has(f"Local{index}.txt") and any(folder.content(name))):
        raise folder.error("Pre", f"nothing here holds argument {index} (`{parameter.name}`)")
    return None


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


def _image(folder: CaptureFolder, index: int, parameter: Parameter, size: int) -> Image:
    width, height, depth, _, _, _, data_type, order, _ = folder.numbers(
        name := f"Image_MetaData_{index}.txt", 9
    )
    if not (pixel := PIXEL_SIZES.get((order, data_type))):
        raise folder.error(name, f"images of order {order:#x} and data type {data_type:#x} are not supported")
    if width * height * depth * pixel != size:
        raise folder.error(
            name, f"this image has {width * height * depth * pixel:,} bytes, and its file {size:,}"
        )
    if parameter.type_name == "image1d_array_t":
        height, depth = 1, height
    return Image(width, height, depth, order, data_type, pixel, width * pixel, width * height * pixel)


def _create_buffers(memory: dict[int, _CapturedBuffer], device: Device) -> dict[int, BufferArgument]:
    """Return a buffer for each argument, by its index. Those that shared an allocation share one again."""
    allocations: dict[int, Allocation] = {}
    buffers = {}
    for index, (content, placement, skipped, image) in memory.items():
        number, origin = placement.allocation, placement.origin
        if number not in allocations:
            ends = (
                m.placement.origin + len(m.content)
                for m in memory.values()
                if m.placement.allocation == number
            )
            allocations[number] = device.allocate(max(ends))
        allocation = allocations[number]
        allocation.data.view(origin, len(content))[:] = content
        if placement.initialised:
            allocation.define(origin, len(content))
            device.events.host_wrote(allocation, origin, len(content))
        start, size = origin + skipped, len(content) - skipped
        buffers[index] = BufferArgument(
            allocation, start, size, placement.readable, placement.writable, image=image
        )
    return buffers
