"""The values that a function's instructions name."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from clscope._compiler.readers.common.body import FunctionBuilder
from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.common.lanes import Lanes, TypedLanes, zeros
from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable
from clscope._compiler.readers.llvm import constants
from clscope._compiler.readers.llvm.metadata import Metadata
from clscope._compiler.readers.llvm.syntax import TypeTable
from clscope._ir.details import Access
from clscope._ir.types import I32, I64, Position
from clscope._ir.values import Constant, Register, Variable, constant, undefined


class ModuleScope:
    """What the functions of one module share. Most lines recur, so what they parse to is remembered."""

    def __init__(
        self,
        types: TypeTable,
        metadata: Metadata,
        variables: Mapping[str, Variable],
        defined: Collection[str],
        files: SourceFiles,
    ) -> None:
        self.types, self.metadata, self.variables, self.defined = types, metadata, variables, defined
        self.files = files
        self.literals: dict[str, TypedLanes] = {}
        self.loads: dict[tuple[str, str, str], tuple[TypeLayout, TypeLayout, str, Access]] = {}
        self.accesses: dict[tuple[TypeLayout, TypeLayout, str, bool], Access] = {}


class LlvmOperands:
    """Turns the text of operands into lanes."""

    def __init__(self, scope: ModuleScope, declared: Position) -> None:
        self.scope, self.types, self.declared = scope, scope.types, declared
        self.body = FunctionBuilder(0)
        self.body.at = declared
        self.values: dict[str, Lanes] = {}
        # The registers for values that are used in a block which stands before their definition.
        self.awaited: dict[str, tuple[Register, ...]] = {}

    def evaluate(self, op: str, operands: str) -> Lanes:
        """Append a constant expression as instructions."""
        raise NotImplementedError

    def typed(self, text: str, *, gaps: bool = False) -> TypedLanes:
        """Read a type and a value. With `gaps`, poison stands for lanes that nobody wants."""
        type, _, name = text.rpartition(" ")
        if name in self.values:
            return self.types[type], self.values[name]
        if text in self.scope.literals:
            return self.scope.literals[text]
        layout, rest = self.types.take(text)
        typed = layout, self.value(layout, rest, gaps=gaps)
        if name[0] != "%" and "poison" not in rest and all(isinstance(lane, Constant) for lane in typed[1]):
            self.scope.literals[text] = typed
        return typed

    def value(self, layout: TypeLayout, text: str, *, gaps: bool = False) -> Lanes:
        if text in self.values:
            return self.values[text]
        if text[0] == "%":
            self.values[text] = self.awaited[text] = tuple(map(Register, layout.types))
            return self.values[text]
        if text[0] == "@":
            if text not in self.scope.variables:
                raise Unreadable("pointers to functions are not supported")
            return (self.scope.variables[text],)
        if text == "poison" and not gaps and self.scope.files.compiled_here:
            return self._bad_division(layout)
        if text in ("undef", "poison") or layout.kind == "void":
            return tuple(map(undefined, layout.types))
        if text == "zeroinitializer":
            return zeros(layout)
        if text[-1] == ")" and not text.startswith("splat"):
            return self.evaluate(*constants.expression(text))
        if layout.kind in ("vector", "array", "struct"):
            parts = constants.elements(layout, text)
            return tuple(lane for part in parts for lane in self.typed(part, gaps=gaps)[1])
        return (constants.scalar(layout, text),)

    def _bad_division(self, layout: TypeLayout) -> Lanes:
        """clang folds `1 / 0` and `INT_MIN / -1` to poison. Put them back."""
        body, type = self.body, layout.scalar
        if not self.scope.files.divides_by_zero(body.at) and layout.kind == "integer" and type in (I32, I64):
            return (body.apply("sdiv", constant(type, 1 << (type.bits - 1)), -1),)
        body.apply("sdiv", constant(I32, 1), 0)
        return zeros(layout)
