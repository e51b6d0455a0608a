"""The instructions that use more than registers: accesses, barriers, async copies, images and `printf`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clscope._device.faults import Action
from clscope._device.launch import Image, Launch, Printed
from clscope._engines.interpreter.arithmetic import on_bits, signed, split_pointer
from clscope._engines.interpreter.memory import Transfer, zeroed
from clscope._engines.interpreter.state import GroupCopy, ItemStep
from clscope._ir.code import Access, Instruction
from clscope._ir.module import Kernel
from clscope._ir.types import I32, I64, Space, Type

# Each takes the type, the old value and the operand.
_ATOMICS: dict[str, Callable[[Type, int, int], int]] = {
    "xchg": lambda _, old, value: value,
    "cmpxchg": lambda _, old, value: value,
    "umin": lambda _, old, value: min(old, value),
    "umax": lambda _, old, value: max(old, value),
    "smin": lambda type, old, value: old if on_bits("slt", type, old, value) else value,
    "smax": lambda type, old, value: value if on_bits("slt", type, old, value) else old,
}
_TEXEL_ACCESS = Access(Space.GLOBAL, 1)


def lane_types(instruction: Instruction) -> list[Type]:
    """Return the types of the values that an instruction moves to or from memory."""
    if instruction.op == "store":
        return [arg.type for arg in instruction.args[1:]]
    if instruction.op == "store_texel":
        return [I64, I64]
    return [result.type for result in instruction.results]


def pack(types: Sequence[Type], lanes: Sequence[int]) -> bytes:
    pairs = zip(types, lanes, strict=True)
    return b"".join([(lane & type.mask).to_bytes(type.size, "little") for type, lane in pairs])


def unpack(types: Sequence[Type], content: bytes) -> list[int]:
    """Split bytes into lanes. Past the end of the content, lanes are zero."""
    whole, lanes = int.from_bytes(content, "little"), []
    for type in types:
        lanes.append(whole & type.mask)
        whole >>= 8 * type.size
    return lanes


class Effects:
    """Runs those instructions: `do_<op>` carries one out, and fills in its step's results and transfers."""

    def __init__(self, kernel: Kernel, launch: Launch) -> None:
        self._kernel, self._range = kernel, launch.range
        self.printed: list[Printed] = []

    def do_work_item(self, step: ItemStep) -> None:
        query, (dimension,), item = step.operation.instruction.detail, step.args, step.item
        answers = {
            "global_id": item.global_id,
            "local_id": item.local_id,
            "group_id": item.group.id,
            "global_offset": self._range.offset,
            "global_size": self._range.global_size,
            "local_size": self._range.local_size,
            "num_groups": self._range.groups,
        }
        if query == "work_dim":
            step.results = [self._range.dimensions]
        elif dimension < 3:
            step.results = [answers[query][dimension]]
        else:
            step.results = [int(query in ("global_size", "local_size", "num_groups"))]

    def do_begin(self, step: ItemStep) -> None:
        """Begin a private variable's lifetime."""
        number, _ = split_pointer(step.args[0])
        step.item.regions[number] = zeroed(Space.PRIVATE, self._kernel.objects[number - 1].size or 0)

    def do_end(self, step: ItemStep) -> None:
        step.item.regions.pop(split_pointer(step.args[0])[0], None)

    def do_subscript(self, step: ItemStep) -> None:
        """Work out which bytes an array subscript names, for the bounds check. Nothing is read."""
        detail = step.operation.instruction.detail
        step.transfers = [self._locate(step, "read", step.args[0], Access(detail.space, 1), detail.size)]

    def do_load(self, step: ItemStep) -> None:
        types = lane_types(step.operation.instruction)
        step.transfers = [self._locate_lanes(step, "read", types)]
        step.results = unpack(types, step.transfers[0].load())

    def do_store(self, step: ItemStep) -> None:
        types = lane_types(step.operation.instruction)
        step.transfers = [self._locate_lanes(step, "write", types)]
        step.transfers[0].store(pack(types, step.args[1:]))

    def do_copy(self, step: ItemStep) -> None:
        (to, source, size), detail = step.args, step.operation.instruction.detail
        if size:
            read = self._locate(step, "read", source, detail.source, size)
            write = self._locate(step, "write", to, detail.to, size)
            write.store(read.load())
            step.transfers = [read, write]

    def do_fill(self, step: ItemStep) -> None:
        pointer, byte, size = step.args
        if size:
            write = self._locate(step, "write", pointer, step.operation.instruction.detail, size)
            write.store(bytes([byte]) * (size if write.region else 0))
            step.transfers = [write]

    def do_atomic(self, step: ItemStep) -> None:
        space, operation = step.operation.instruction.detail
        (type,) = lane_types(step.operation.instruction)
        transfer = self._locate(step, "atomic", step.args[0], Access(space, type.size), type.size)
        if transfer.misaligned_for:
            transfer.region = None
        old, value = int.from_bytes(transfer.load(), "little"), step.args[-1]
        if operation != "cmpxchg" or old == step.args[1]:
            rule = _ATOMICS.get(operation)
            new = rule(type, old, value) if rule else on_bits(operation, type, old, value)
            transfer.store(pack([type], [new]))
        step.results, step.transfers = [old], [transfer]

    def do_async_copy(self, step: ItemStep) -> None:
        """Join the copy that another work-item began here, in this iteration, or else begin it."""
        group = step.item.group
        for copy in group.copies:
            same = copy.first.operation is step.operation and copy.first.args[-1] == step.args[-1]
            if same and step.item not in copy.issues:
                break
        else:
            group.last_event += 1
            copy = GroupCopy(step.args[5] or group.last_event, self._locate_elements(step), {})
            group.copies.append(copy)
        copy.issues[step.item] = step
        step.results = [copy.event]

    def do_barrier(self, step: ItemStep) -> None:
        step.item.waiting = step

    def do_wait(self, step: ItemStep) -> None:
        count, pointer = step.args[:2]
        if signed(I32, count) > 0:
            step.transfers = [self._locate(step, "read", pointer, Access(Space.PRIVATE, 8), 8 * count)]
            step.transfers[0].load()
        step.item.waiting = step

    def do_image_info(self, step: ItemStep) -> None:
        image = _image(step)
        step.results = [getattr(image, step.operation.instruction.detail) if image else 0]

    def do_load_texel(self, step: ItemStep) -> None:
        step.transfers = [self._locate_texel(step, "read")]
        step.results = unpack([I64, I64], step.transfers[0].load())

    def do_store_texel(self, step: ItemStep) -> None:
        write = self._locate_texel(step, "write")
        write.store(pack([I64, I64], step.args[4:])[: write.width])
        step.transfers = [write]

    def do_printf(self, step: ItemStep) -> None:
        self.printed.append(Printed(step.operation.site, tuple(bits & I64.mask for bits in step.args)))
        step.results = [0] * len(step.operation.results)

    def _locate(
        self,
        step: ItemStep,
        action: Action,
        pointer: int,
        access: Access,
        width: int,
        offsets: Sequence[int] = (0,),
    ) -> Transfer:
        """Find the memory that an access refers to, or record why it refers to none."""
        number, offset = split_pointer(pointer)
        if isinstance(offsets, range):  # it stays a range, as a bad count could make a huge list
            starts: Sequence[int] = range(offset, offset + offsets.stop, offsets.step)
        else:
            starts = [offset + each for each in offsets]
        site, item = step.operation.site, step.item
        transfer = Transfer(site, item.global_id, action, access.space, number, starts, width)
        region, objects = item.regions.get(number), self._kernel.objects
        if number == 0:
            transfer.problem = "null-pointer"
        elif number > len(objects) or objects[number - 1].space is not access.space:
            transfer.problem = "wild-pointer"
        elif region is None:
            transfer.problem = "dead-pointer" if access.space is Space.PRIVATE else "wild-pointer"
        elif starts[0] < 0 or starts[-1] + width > len(region.data):
            transfer.problem = "out-of-bounds"
        else:
            transfer.region = region
            transfer.misaligned_for = access.align if offset % access.align else 0
        return transfer

    def _locate_lanes(self, step: ItemStep, action: Action, types: Sequence[Type]) -> Transfer:
        access = step.operation.instruction.detail
        if len(types) == 1:
            return self._locate(step, action, step.args[0], access, types[0].size, access.offsets)
        lanes = zip(access.offsets, types, strict=True)
        each_byte = [offset + byte for offset, type in lanes for byte in range(type.size)]
        return self._locate(step, action, step.args[0], access, 1, each_byte)

    def _locate_elements(self, step: ItemStep) -> list[Transfer]:
        """Locate an async copy's source and its destination, for the group's first work-item."""
        to, source, count, to_stride, source_stride = step.args[:5]
        to_space, size, _ = step.operation.instruction.detail
        source_space = Space.GLOBAL if to_space is Space.LOCAL else Space.LOCAL

        def side(action: Action, pointer: int, space: Space, stride: int) -> Transfer:
            # With no stride every element is at one place, so a huge count can be cut short.
            offsets = range(0, count * stride * size, stride * size) if stride else [0] * min(count, 1 << 20)
            transfer = self._locate(step, action, pointer, Access(space, size), size, offsets)
            transfer.work_item = step.item.group.items[0].global_id
            return transfer

        if not count:
            return []
        return [side("read", source, source_space, source_stride), side("write", to, to_space, to_stride)]

    def _locate_texel(self, step: ItemStep, action: Action) -> Transfer:
        x, y, z = texel = tuple(signed(I32, coordinate) for coordinate in step.args[1:4])
        image = _image(step)
        if image is None:
            return self._locate(step, action, 0, _TEXEL_ACCESS, 1)
        offset = x * image.pixel_size + y * image.row_pitch + z * image.slice_pitch
        transfer = self._locate(step, action, step.args[0], _TEXEL_ACCESS, image.pixel_size, [offset])
        if not (0 <= x < image.width and 0 <= y < image.height and 0 <= z < image.depth):
            transfer.region, transfer.problem, transfer.texel = None, "out-of-bounds", texel
        return transfer


def _image(step: ItemStep) -> Image | None:
    """Return the image that an instruction's first argument points to, if it points to one."""
    region = step.item.regions.get(split_pointer(step.args[0])[0])
    return region.buffer.image if region and region.buffer else None
