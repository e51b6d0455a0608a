"""What work-items can see where they stand: their frames, their variables and memory."""

from __future__ import annotations

from math import prod
from typing import TypeVar

import numpy as np

from clscope._compiler.builtins.image_formats import DATA_TYPES
from clscope._debugger.expressions import types
from clscope._debugger.expressions.values import Array, ItemValues, Lvalue, from_numbers
from clscope._device.launch import BufferArgument, Image, unflatten
from clscope._engines.compiled.stepping.points import frames_of
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._ir.types import SourceType, Space
from clscope._ir.values import OFFSET_BITS, OFFSET_LIMIT, Variable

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
    variable = stepper.kernel.objects[number - 1]
    unnamed = f"object{number}" if variable.argument is None else f"argument{variable.argument}"
    given = None if variable.argument is None else stepper.launch.arguments[variable.argument]
    if isinstance(given, BufferArgument) and given.svm and not variable.declared.function:
        unnamed = f"svm{given.svm.number}"
    return variable.name or unnamed


def shared_objects(stepper: Stepper) -> list[int]:
    """Return the numbers of the buffers, images, local variables and named constants."""
    return [
        number
        for number, each in enumerate(stepper.kernel.objects, 1)
        if each.space is not Space.PRIVATE
        and (each.name if each.argument is None else each.size is None)
        and stepper.planes(number).data.size
    ]


class ItemScope:
    """The scope of some work-items of the present group, in one frame of the calls that lead to a point."""

    def __init__(self, stepper: Stepper, items: Array, point: int, frame: int = 0) -> None:
        self._stepper = stepper
        self.items = items
        frames = frames_of(stepper.points[point].at)
        self.at = frames[min(frame, len(frames) - 1)]
        self._live = stepper.points[point].live  # bit N is set while object N is in scope

    def __len__(self) -> int:
        return len(self.items)

    def variables(self) -> dict[str, int]:
        """Return the object number of each variable of this frame, by name, in the order of declaration."""
        objects = list(enumerate(self._stepper.kernel.objects, 1))
        own = sorted(((n, v) for n, v in objects if self._owns(n, v)), key=lambda pair: pair[1].declared[1:3])
        found = {variable.name: number for number, variable in own}  # an inner variable hides an outer one
        if self.at.caller is None:  # without debug information, the arguments are all that is known
            declared = len(self._stepper.kernel.signature.parameters)
            arguments = {name_of(self._stepper, n): n for n, v in objects[:declared]}
            return arguments | found
        return found

    def parameters(self) -> list[str]:
        """Return the names of this frame's parameters: the variables that its prologue gives a value."""
        kernel = self._stepper.kernel
        given = {i.args[0] for i in kernel.instructions() if i.op in ("store", "copy") and not i.at.column}
        variables = {name: kernel.objects[number - 1] for name, number in self.variables().items()}
        return [
            name
            for name, each in variables.items()
            if each.program_index is None and (each in given or each.argument is not None)
        ]

    def _owns(self, number: int, variable: Variable) -> bool:
        if (
            not variable.name
            or (variable.argument is not None and variable.program_index is None)
            or variable.declared.function != self.at.function
        ):
            return False
        if variable.space is not Space.PRIVATE:
            return True
        return variable.declared.caller == self.at.caller and bool(self._live >> number & 1)

    def lookup(self, name: str) -> Lvalue | ItemValues | None:
        stepper = self._stepper
        shared = (
            number
            for number, variable in enumerate(stepper.kernel.objects, 1)
            if variable.space is not Space.PRIVATE and name_of(stepper, number) == name
        )
        if not (number := self.variables().get(name) or next(shared, 0)):
            return None
        variable = stepper.kernel.objects[number - 1]
        if variable.size is not None or variable.program_index is not None:
            address = stepper.addresses.to_address(address_of(number))
            return Lvalue(type_of(stepper, number), np.full(len(self), address))
        assert variable.argument is not None
        address = stepper.addresses.to_address(stepper.launch.pointer_of(variable.argument))
        pointer = types.pointer_to(types.element_of(type_of(stepper, number)))
        return from_numbers(pointer, np.array(address), True, np.ones(len(self), bool))

    def load(self, place: Lvalue) -> ItemValues:
        size = place.type.size
        data, known = np.zeros((2, len(self), size), np.uint8)
        readable = np.zeros(len(self), bool)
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
                rows = self.items[inside, None] if len(planes.data) > 1 else 0
                columns = offsets[inside, None] + np.arange(size)
                data[inside] = planes.data[rows, columns]
                known[inside] = planes.known_at(rows, columns)
                readable |= inside
        return ItemValues(place.type, data, known, readable)

    def query(self, name: str, dimension: int) -> Array:
        extent = self._stepper.launch.range
        if name == "work_dim" or dimension > 2:
            beyond = int(name.endswith("_size") or name == "num_groups")
            return np.full(len(self), extent.dimensions if name == "work_dim" else beyond, np.uint64)
        size = extent.local_size[dimension]
        offset = extent.offset[dimension]
        local = (self.items // prod(extent.local_size[:dimension]) % size).astype(np.uint64)
        group = unflatten(self._stepper.group, extent.groups)[dimension]
        answers: dict[str, Array | int] = {
            "global_size": extent.global_size[dimension],
            "global_id": local + np.uint64(offset + group * size),
            "global_offset": offset,
            "local_size": size,
            "enqueued_local_size": extent.local_size[dimension],
            "local_id": local,
            "num_groups": extent.groups[dimension],
            "group_id": group,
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
