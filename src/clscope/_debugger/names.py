"""The names that can be used at one place in a kernel: its variables, macros and enumerators."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from clscope._device.launch import Argument, BufferArgument
from clscope._device.program import LinkedProgram
from clscope._engines.compiled.stepping.points import Point, frames_of
from clscope._ir.module import Definition, Kernel
from clscope._ir.types import Space
from clscope._ir.values import Variable


def name_in(kernel: Kernel, number: int, arguments: Sequence[Argument]) -> str:
    """Return the name of one of a kernel's objects, or a made-up one if it has none."""
    variable = kernel.objects[number - 1]
    unnamed = f"object{number}" if variable.argument is None else f"argument{variable.argument}"
    given = arguments[variable.argument] if arguments and variable.argument is not None else None
    if isinstance(given, BufferArgument) and given.svm and not variable.declared.function:
        unnamed = f"svm{given.svm.number}"
    return variable.name or unnamed


class FrameNames:
    """What names mean in one frame of the calls that lead to a point. Frame 0 is the innermost.

    `arguments` are a launch's, or empty for a kernel that has not been launched.
    """

    def __init__(
        self,
        program: LinkedProgram,
        kernel: Kernel,
        point: Point,
        arguments: Sequence[Argument],
        frame: int = 0,
    ) -> None:
        self._program = program
        self._kernel = kernel
        self._arguments = arguments
        frames = frames_of(point.at)
        self.at = frames[min(frame, len(frames) - 1)]
        self._live = point.live  # bit N is set while object N is in scope

    @cached_property
    def variables(self) -> dict[str, int]:
        """The object number of each variable of this frame, by name, in the order of declaration."""
        objects = list(enumerate(self._kernel.objects, 1))
        own = sorted(((n, v) for n, v in objects if self._owns(n, v)), key=lambda pair: pair[1].declared[1:3])
        found = {variable.name: number for number, variable in own}  # an inner variable hides an outer one
        if self.at.caller is None:  # without debug information, the arguments are all that is known
            declared = range(1, len(self._kernel.signature.parameters) + 1)
            arguments = {name_in(self._kernel, n, self._arguments): n for n in declared}
            return arguments | found
        return found

    def parameters(self) -> list[str]:
        """Return the names of this frame's parameters: the variables that its prologue gives a value."""
        kernel = self._kernel
        given = {i.args[0] for i in kernel.instructions() if i.op in ("store", "copy") and not i.at.column}
        variables = {name: kernel.objects[number - 1] for name, number in self.variables.items()}
        return [
            name
            for name, each in variables.items()
            if each.program_index is None
            and not is_reference(each)
            and (each in given or each.argument is not None)
        ]

    def object_named(self, name: str) -> int:
        """Return the number of one of this frame's variables or of a shared object, or else 0."""
        shared = (
            number
            for number, variable in enumerate(self._kernel.objects, 1)
            if variable.space is not Space.PRIVATE and name_in(self._kernel, number, self._arguments) == name
        )
        return self.variables.get(name) or next(shared, 0)

    def definition(self, name: str) -> Definition | None:
        """Return what a name stands for. Of a macro that is defined again, that is the latest so far."""
        if self.object_named(name) or not (found := self._program.module.definitions.get(name)):
            return None
        header = self.at.file if any(each.header == self.at.file for each in found) else ""
        earlier = [each for each in found if each.header != header or each.line <= self.at.line]
        return earlier[-1] if earlier else found[0]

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


def is_reference(variable: Variable) -> bool:
    """Say whether a variable only holds the address of the one that the author declared."""
    return variable.source_type is not None and variable.source_type.kind == "reference"
