"""What work-items can see where they stand: their frames, their variables and memory."""

from __future__ import annotations

from math import prod
from typing import TypeVar

import numpy as np

from clscope._compiler.builtins.image_formats import DATA_TYPES
from clscope._debugger.expressions import types
from clscope._debugger.expressions.values import Array, ItemValues, Lvalue, from_numbers
from clscope._debugger.names import FrameNames, is_reference, name_in
from clscope._device.launch import BufferArgument, Image, unflatten
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._ir.types import SourceType, Space
from clscope._ir.values import OFFSET_BITS, OFFSET_LIMIT

_Address = TypeVar("_Address", int, Array)


def split_pointer(address: _Address) -> tuple[_Address, _Address]:
    """Return a pointer's object number and offset."""
    # The offset is signed, so it is made positive first, or it would borrow from the number above it.
    number = (address + OFFSET_LIMIT) >> OFFSET_BITS
    return number, address - (number << OFFSET_BITS)


def address_of(number: int) -> int:
    """Return a pointer to the start of an object. Its number is in the bits above the offset."""
    return number << OFFSET_BITS


def type_of(stepper: Stepper, number: int) -> SourceType:
    """Return the type of a whole object. A buffer is an array of as many elements as fit."""
    variable = stepper.kernel.objects[number - 1]
    declared = variable.source_type
    size = stepper.planes(number).data.shape[1]
    if declared is not None and (variable.size is not None or variable.program_index is not None):
        return declared
    given = None if variable.argument is None else stepper.launch.arguments[variable.argument]
    if isinstance(given, BufferArgument) and given.image:
        return _pixels(given.image, size)
    element = (
        declared if declared is not None and declared.size and declared.kind != "opaque" else types.UCHAR
    )
    return types.array_of(element, size // element.size)


def _pixels(image: Image, size: int) -> SourceType:
    """Return an image's type as rows of pixels, which hold their channels as they are stored."""
    stored = DATA_TYPES[image.data_type]
    kind = {"snorm": "signed", "unorm": "unsigned"}.get(stored.kind, stored.kind)
    channel = next(each for each in types.SCALARS.values() if (each.kind, each.size) == (kind, stored.size))
    pixel = types.vector_of(channel, image.pixel_size // stored.size)
    pitch = image.row_pitch
    if not pitch or pitch % pixel.size or size % pitch:
        return types.array_of(pixel, size // pixel.size)
    return types.array_of(types.array_of(pixel, pitch // pixel.size), size // pitch)


def name_of(stepper: Stepper, number: int) -> str:
    return name_in(stepper.kernel, number, stepper.launch.arguments)


def shared_objects(stepper: Stepper) -> list[int]:
    """Return the numbers of the buffers, images, local variables and named constants."""
    return [
        number
        for number, each in enumerate(stepper.kernel.objects, 1)
        if each.space is not Space.PRIVATE
        and (each.name if each.argument is None else each.size is None)
        and stepper.planes(number).data.size
    ]


class ItemScope(FrameNames):
    """The scope of some work-items of the present group, in one frame of the calls that lead to a point."""

    knows_ids = True

    def __init__(self, stepper: Stepper, items: Array, point: int, frame: int = 0) -> None:
        launch = stepper.launch
        super().__init__(launch.program, stepper.kernel, stepper.points[point], launch.arguments, frame)
        self._stepper = stepper
        self.items = items

    def __len__(self) -> int:
        return len(self.items)

    def lookup(self, name: str) -> Lvalue | ItemValues | None:
        stepper = self._stepper
        if not (number := self.object_named(name)):
            return None
        variable = stepper.kernel.objects[number - 1]
        if variable.size is not None or variable.program_index is not None:
            address = stepper.addresses.to_address(address_of(number))
            place = Lvalue(type_of(stepper, number), np.full(len(self), address))
            return self._referred_to(place) if is_reference(variable) else place
        assert variable.argument is not None
        address = stepper.addresses.to_address(stepper.launch.pointer_of(variable.argument))
        pointer = types.pointer_to(types.element_of(type_of(stepper, number)))
        return from_numbers(pointer, np.array(address), True, np.ones(len(self), bool))

    def _referred_to(self, reference: Lvalue) -> Lvalue:
        address = self.load(reference._replace(type=types.LONG))
        return Lvalue(types.element_of(reference.type), address.numbers[:, 0], address.defined[:, 0])

    def load(self, place: Lvalue) -> ItemValues:
        size = place.type.size
        data, known = np.zeros((2, len(self), size), np.uint8)
        has_address = np.ones(len(self), bool) & place.defined
        readable = ~has_address  # what an undefined address leads to is undefined, and not out of bounds
        pointers = place.address
        if self._stepper.addresses.ranges:
            pointers = np.array(
                list(map(self._stepper.addresses.to_pointer, pointers.tolist())), pointers.dtype
            )
        numbers, offsets = split_pointer(pointers)
        for number in set(numbers.tolist()):
            if 0 < number <= len(self._stepper.kernel.objects):
                planes = self._stepper.planes(number)
                inside = (numbers == number) & (offsets >= 0) & (offsets + size <= planes.data.shape[1])
                if (inside := inside & has_address).any():
                    rows = self.items[inside] if len(planes.data) > 1 else 0
                    for target, plane in ((data, planes.data), (known, planes.known)):
                        target[inside] = 0xFF if plane is None else _spans(plane, size)[rows, offsets[inside]]
                    readable |= inside
        return ItemValues(place.type, data, known, readable)

    def bytes_from(self, address: int) -> int:
        """Return how many bytes lie between an address and the end of its object."""
        number, offset = split_pointer(self._stepper.addresses.to_pointer(address))
        if not 0 < number <= len(self._stepper.kernel.objects) or offset < 0:
            return 0
        return max(int(self._stepper.planes(number).data.shape[1]) - offset, 0)

    def query(self, name: str, dimension: int) -> Array:
        extent = self._stepper.launch.range
        if "sub_group" in name:
            return self._sub_group_query(name)
        if name == "work_dim" or dimension > 2:
            beyond = int(name.endswith("_size") or name == "num_groups")
            return np.full(len(self), extent.dimensions if name == "work_dim" else beyond, np.uint64)
        size = self._stepper.local_size[dimension]
        offset = extent.offset[dimension]
        local = (self.items // prod(self._stepper.local_size[:dimension]) % size).astype(np.uint64)
        group = unflatten(self._stepper.group, extent.groups)[dimension]
        answers: dict[str, Array | int] = {
            "global_size": extent.global_size[dimension],
            "global_id": local + np.uint64(offset + group * extent.local_size[dimension]),
            "global_offset": offset,
            "local_size": size,
            "enqueued_local_size": extent.local_size[dimension],
            "local_id": local,
            "num_groups": extent.groups[dimension],
            "group_id": group,
        }
        return np.full(len(self), answers[name], np.uint64)

    def _sub_group_query(self, name: str) -> Array:
        size, item_count = self._stepper.launch.sub_group_size, self._stepper.item_count
        answers: dict[str, Array | int] = {
            "max_sub_group_size": size,
            "num_sub_groups": -(-item_count // size),
            "sub_group_id": self.items // size,
            "sub_group_local_id": self.items % size,
            "sub_group_size": np.minimum(size, item_count - self.items // size * size),
        }
        return np.full(len(self), answers[name], np.uint64)

    def name_pointer(self, address: int, type: SourceType) -> str:
        number, offset = split_pointer(self._stepper.addresses.to_pointer(address))
        if not 0 < number <= len(self._stepper.kernel.objects):
            return f"{address % (1 << 64):#x}" if address else "NULL"
        name = name_of(self._stepper, number)
        whole = type_of(self._stepper, number)
        if type.kind == "opaque" and not offset:
            return name
        path, rest = path_to(whole, offset, type.size)
        return f"(char *)&{name}{path} + {rest}" if rest else f"&{name}{path}"


def _spans(plane: Array, size: int) -> Array:
    """Return a view in which `[row, offset]` is the `size` bytes from there on."""
    return np.lib.stride_tricks.sliding_window_view(plane, size, axis=1)


def path_to(type: SourceType, offset: int, size: int) -> tuple[str, int]:
    """Return the subscripts and members that lead to `size` bytes at an offset, and the bytes left over."""
    if type.kind == "array" and (offset or type.size != size or types.element_of(type).size == size):
        element = types.element_of(type)
        index, rest = divmod(offset, element.size)
        path, rest = path_to(element, rest, size)
        return f"[{index}]{path}", rest
    for name, start, member in type.members if offset or type.size > size else ():
        if start <= offset < start + member.size:
            path, rest = path_to(member, offset - start, size)
            return f".{name}{path}" if name else path, rest
    return "", offset
