"""The instructions that use more than registers: accesses, barriers, async copies, images and `printf`."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from typing import assert_never

from clscope._device.addresses import AddressMap
from clscope._device.launch import Image, Launch, flatten
from clscope._engines.interpreter.arithmetic import signed, split_pointer
from clscope._engines.interpreter.atomics import value_after
from clscope._engines.interpreter.memory import Transfer, zeroed
from clscope._engines.interpreter.state import GroupCopy, ItemStep
from clscope._ir.code import (
    AsyncCopy,
    Atomic,
    Barrier,
    Begin,
    Builtin,
    Call,
    Collective,
    Compute,
    Copy,
    End,
    FaultIf,
    Fence,
    Fill,
    ImageInfo,
    Instruction,
    Libm,
    Load,
    LoadTexel,
    Move,
    Offset,
    Printf,
    Query,
    Receive,
    SpaceOf,
    Store,
    StoreTexel,
    Subscript,
    Terminator,
    Wait,
)
from clscope._ir.details import (
    SPACE_NUMBERS,
    Access,
    ArrayBound,
    AsyncElements,
    AtomicUpdate,
    CopySides,
    ImageField,
    WorkItemQuery,
)
from clscope._ir.module import Kernel
from clscope._ir.operations import Action
from clscope._ir.types import I32, I64, PTR, Space, Type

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
    """Runs those instructions. The action for one fills in its step's results and transfers."""

    def __init__(self, kernel: Kernel, launch: Launch) -> None:
        self._kernel, self._range = kernel, launch.range
        self._sub_group_size = launch.sub_group_size
        self.addresses = AddressMap(launch)
        self.printed = array("Q")

    def action_for(self, instruction: Instruction) -> Callable[[ItemStep], None] | None:
        """Return what performs an instruction, unless it works on registers or on the flow of control."""
        match instruction:
            case Query():
                return partial(self._query, instruction.detail)
            case SpaceOf():
                return self._space_of
            case Begin():
                return self._begin
            case End():
                return self._end
            case Subscript():
                return partial(self._subscript, instruction.detail)
            case Load():
                return partial(self._load, instruction.detail)
            case Store():
                return partial(self._store, instruction.detail)
            case Copy():
                return partial(self._copy, instruction.detail)
            case Fill():
                return partial(self._fill, instruction.detail)
            case Atomic():
                return partial(self._atomic, instruction.detail)
            case AsyncCopy():
                return partial(self._async_copy, instruction.detail)
            case Barrier() | Collective():
                return self._arrive
            case Receive():
                return self._receive
            case Wait():
                return self._wait
            case ImageInfo():
                return partial(self._image_info, instruction.detail)
            case LoadTexel():
                return self._load_texel
            case StoreTexel():
                return self._store_texel
            case Printf():
                return self._printf
            case Fence():  # one work-item runs at a time, so only the race check has a use for it
                return None
            case FaultIf():  # a check observes it
                return None
            case Compute() | Libm() | Move() | Offset() | Call() | Builtin() | Terminator():
                return None
            case _:
                assert_never(instruction)

    def _query(self, query: WorkItemQuery, step: ItemStep) -> None:
        (dimension,), item = step.args, step.item
        answers = {
            "global_id": item.global_id,
            "local_id": item.local_id,
            "group_id": item.group.id,
            "global_offset": self._range.offset,
            "global_size": self._range.global_size,
            "local_size": item.group.size,
            "enqueued_local_size": self._range.local_size,
            "num_groups": self._range.groups,
        }
        sub_group, lane = divmod(flatten(item.local_id, item.group.size), self._sub_group_size)
        without_dimension = {
            "work_dim": self._range.dimensions,
            "max_sub_group_size": self._sub_group_size,
            "sub_group_id": sub_group,
            "sub_group_local_id": lane,
        }
        if query in without_dimension:
            step.results = [without_dimension[query]]
        elif dimension < 3:
            step.results = [answers[query][dimension]]
        else:
            step.results = [int(query.endswith("_size") or query == "num_groups")]

    def _space_of(self, step: ItemStep) -> None:
        number, objects = split_pointer(step.args[0])[0], self._kernel.objects
        step.results = [SPACE_NUMBERS.get(objects[number - 1].space, 0) if 0 < number <= len(objects) else 0]

    def _translated(
        self, translate: Callable[[int], int], types: Sequence[Type], lanes: Sequence[int]
    ) -> Sequence[int]:
        """Return lanes with each pointer made an address, or the reverse."""
        if not self.addresses.ranges:
            return lanes
        return [translate(lane) if type is PTR else lane for type, lane in zip(types, lanes, strict=True)]

    def _begin(self, step: ItemStep) -> None:
        """Begin a private variable's lifetime."""
        number, _ = split_pointer(step.args[0])
        step.item.regions[number] = zeroed(Space.PRIVATE, self._kernel.objects[number - 1].size or 0)

    def _end(self, step: ItemStep) -> None:
        step.item.regions.pop(split_pointer(step.args[0])[0], None)

    def _subscript(self, detail: ArrayBound, step: ItemStep) -> None:
        """Work out which bytes an array subscript names, for the bounds check. Nothing is read."""
        step.transfers = [self._locate(step, "read", step.args[0], Access(detail.space, 1), detail.size)]

    def _load(self, access: Access, step: ItemStep) -> None:
        types = lane_types(step.operation.instruction)
        step.transfers = [self._locate_lanes(step, "read", access, types)]
        step.results = self._translated(
            self.addresses.to_pointer, types, unpack(types, step.transfers[0].load())
        )

    def _store(self, access: Access, step: ItemStep) -> None:
        types = lane_types(step.operation.instruction)
        step.transfers = [self._locate_lanes(step, "write", access, types)]
        step.transfers[0].store(
            pack(types, self._translated(self.addresses.to_address, types, step.args[1:]))
        )

    def _copy(self, detail: CopySides, step: ItemStep) -> None:
        to, source, size = step.args
        if size:
            read = self._locate(step, "read", source, detail.source, size)
            write = self._locate(step, "write", to, detail.to, size)
            write.store(read.load())
            step.transfers = [read, write]

    def _fill(self, access: Access, step: ItemStep) -> None:
        pointer, byte, size = step.args
        if size:
            write = self._locate(step, "write", pointer, access, size)
            write.store(bytes([byte]) * (size if write.region else 0))
            step.transfers = [write]

    def _atomic(self, update: AtomicUpdate, step: ItemStep) -> None:
        (type,) = lane_types(step.operation.instruction)
        transfer = self._locate(step, "atomic", step.args[0], Access(update.space, type.size), type.size)
        if transfer.misaligned_for:
            transfer.region = None
        transfer.is_read_only, transfer.is_write_only = not update.may_write, not update.may_read
        old = int.from_bytes(transfer.load(), "little") if update.may_read else 0
        if (new := value_after(update.operation, type, old, step.args[1:])) is not None:
            transfer.store(pack([type], [new]))
        step.results, step.transfers = [old], [transfer]

    def _async_copy(self, elements: AsyncElements, step: ItemStep) -> None:
        """Join the copy that another work-item began here, in this iteration, or else begin it."""
        group = step.item.group
        for copy in group.copies:
            same = copy.first.operation is step.operation and copy.first.args[-1] == step.args[-1]
            if same and step.item not in copy.issues:
                break
        else:
            group.last_event += 1
            copy = GroupCopy(
                step.args[5] or group.last_event, elements, self._locate_elements(step, elements), {}
            )
            group.copies.append(copy)
        copy.issues[step.item] = step
        step.results = [copy.event]

    def _arrive(self, step: ItemStep) -> None:
        step.item.waiting = step

    def _receive(self, step: ItemStep) -> None:
        step.results = step.item.received

    def _wait(self, step: ItemStep) -> None:
        count, pointer = step.args[:2]
        if signed(I32, count) > 0:
            step.transfers = [self._locate(step, "read", pointer, Access(Space.PRIVATE, 8), 8 * count)]
            step.transfers[0].load()
        step.item.waiting = step

    def _image_info(self, field: ImageField, step: ItemStep) -> None:
        image = _image(step)
        step.results = [getattr(image, field) if image else 0]

    def _load_texel(self, step: ItemStep) -> None:
        step.transfers = [self._locate_texel(step, "read")]
        step.results = unpack([I64, I64], step.transfers[0].load())

    def _store_texel(self, step: ItemStep) -> None:
        write = self._locate_texel(step, "write")
        write.store(pack([I64, I64], step.args[4:])[: write.width])
        step.transfers = [write]

    def _printf(self, step: ItemStep) -> None:
        types = [arg.type for arg in step.operation.instruction.args[1:]]
        args = (step.args[0], *self._translated(self.addresses.to_address, types, step.args[1:]))
        self.printed.extend((step.operation.site, len(args), *(bits & I64.mask for bits in args)))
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
        elif region.buffer and region.buffer.svm and region.buffer.svm.state == "freed":
            transfer.problem = "freed-svm"
        elif starts[0] < 0 or starts[-1] + width > len(region.data):
            transfer.problem = "out-of-bounds"
        else:
            transfer.region = region
            transfer.misaligned_for = access.align if offset % access.align else 0
        return transfer

    def _locate_lanes(
        self, step: ItemStep, action: Action, access: Access, types: Sequence[Type]
    ) -> Transfer:
        if len(types) == 1:
            return self._locate(step, action, step.args[0], access, types[0].size, access.offsets)
        lanes = zip(access.offsets, types, strict=True)
        each_byte = [offset + byte for offset, type in lanes for byte in range(type.size)]
        return self._locate(step, action, step.args[0], access, 1, each_byte)

    def _locate_elements(self, step: ItemStep, elements: AsyncElements) -> list[Transfer]:
        """Locate an async copy's source and its destination, for the group's first work-item."""
        to, source, count, to_stride, source_stride = step.args[:5]
        size = elements.element_size

        def side(action: Action, pointer: int, space: Space, stride: int) -> Transfer:
            # With no stride every element is at one place, so a huge count can be cut short.
            offsets = range(0, count * stride * size, stride * size) if stride else [0] * min(count, 1 << 20)
            transfer = self._locate(step, action, pointer, Access(space, size), size, offsets)
            transfer.work_item = step.item.group.items[0].global_id
            return transfer

        if not count:
            return []
        return [
            side("read", source, elements.source, source_stride),
            side("write", to, elements.to, to_stride),
        ]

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
