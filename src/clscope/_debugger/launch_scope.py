"""What is known at a point of a kernel before it runs: the variables' types, and the arguments' values.

It checks a condition as it is typed, and rules out the launches in which a condition cannot be true.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from clscope._debugger.expressions import types
from clscope._debugger.expressions.values import Array, ItemValues, Lvalue, from_numbers
from clscope._debugger.names import FrameNames, is_reference
from clscope._debugger.scope import address_of, split_pointer
from clscope._device.launch import Argument
from clscope._device.program import LinkedProgram
from clscope._engines.compiled.stepping.points import Point
from clscope._ir.module import Kernel
from clscope._ir.types import SourceType
from clscope._ir.values import Operand


class LaunchScope(FrameNames):
    """The scope of any one work-item at a point. Only arguments that the kernel never changes are defined."""

    knows_ids = False

    def __init__(
        self, program: LinkedProgram, kernel: Kernel, point: Point, arguments: Sequence[Argument] = ()
    ) -> None:
        super().__init__(program, kernel, point, arguments)
        self._known = {
            number: value
            for number, index in _constant_arguments(program, kernel.signature.name).items()
            if arguments and isinstance(value := arguments[index], bytes)
        }

    def __len__(self) -> int:
        return 1

    def lookup(self, name: str) -> Lvalue | ItemValues | None:
        if not (number := self.object_named(name)):
            return None
        variable = self._kernel.objects[number - 1]
        if variable.size is None and variable.program_index is None:
            return from_numbers(types.pointer_to(variable.source_type), np.array(0), False, np.ones(1, bool))
        type = variable.source_type or types.array_of(types.UCHAR, variable.size or 0)
        if is_reference(variable):
            return Lvalue(types.element_of(type), np.array([0]), False)
        return Lvalue(type, np.array([address_of(number)]))

    def load(self, place: Lvalue) -> ItemValues:
        size = place.type.size
        data, known = np.zeros((2, 1, size), np.uint8)
        number, offset = split_pointer(int(place.address[0]))
        given = self._known.get(number, b"")
        if np.all(place.defined) and 0 <= offset <= len(given) - size:
            data[0] = np.frombuffer(given, np.uint8, size, offset)
            known[0] = 0xFF
        return ItemValues(place.type, data, known, np.ones(1, bool))

    def query(self, name: str, dimension: int) -> Array:
        return np.zeros(1, np.uint64)

    def name_pointer(self, address: int, type: SourceType) -> str:
        return f"{address:#x}"


@lru_cache(maxsize=64)
def _constant_arguments(program: LinkedProgram, name: str) -> dict[int, int]:
    """Return the objects that hold an argument's value from start to end, each with the argument's index."""
    kernel = program.kernel(name, debug=True)
    code = list(kernel.instructions())
    indices = {each.name: index for index, each in enumerate(kernel.signature.parameters)}
    prologue = [each for each in code if each.op in ("store", "copy") and not each.at.column]
    given = {each.args[0] for each in prologue if each.at.caller is None and each.at.function == name}
    found = {}
    for number, variable in enumerate(kernel.objects, 1):
        if variable.argument is not None:
            found[number] = variable.argument
        elif variable in given and variable.name in indices:
            pointers: set[Operand] = {variable}
            changes = 0
            for instruction in code:
                if instruction.op in ("offset", "subscript") and instruction.args[0] in pointers:
                    pointers.update(instruction.results)
                elif instruction.op not in ("load", "begin", "end"):
                    changes += not pointers.isdisjoint(instruction.args)
            if changes == 1:  # the prologue's
                found[number] = indices[variable.name]
    return found
