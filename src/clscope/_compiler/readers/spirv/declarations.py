"""Everything in a module that stands outside its functions' bodies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from clscope._compiler.readers.common import layouts
from clscope._compiler.readers.common.lanes import TypedLanes
from clscope._compiler.readers.common.layouts import DAMAGE_ERRORS, TypeLayout, Unreadable
from clscope._compiler.readers.spirv.grammar import CAPABILITIES, MISSING_CAPABILITIES, Decoration
from clscope._compiler.readers.spirv.specialisation import folded
from clscope._compiler.readers.spirv.words import Statement, literal, string
from clscope._ir.details import SAMPLER_FILTERS
from clscope._ir.types import I64, Space
from clscope._ir.values import Constant, Variable

Words = tuple[int, ...]

# By storage class. A work-item's ids (1) are copied to private memory.
_SPACES = {
    0: Space.CONSTANT,
    1: Space.PRIVATE,
    4: Space.LOCAL,
    5: Space.GLOBAL,
    7: Space.PRIVATE,
    8: Space.GENERIC,
}
_INPUT = 1
_IMAGE_DIMENSIONS = {0: "1d", 1: "2d", 2: "3d", 5: "1d_buffer"}
_ACCESSES = {0: "read_only", 1: "write_only", 2: "read_write"}
_FILTERS = {0: SAMPLER_FILTERS["nearest"], 1: SAMPLER_FILTERS["linear"]}
_KERNEL_MODEL = 6  # an execution model
_PHYSICAL_64 = 2  # an addressing model
_OPENCL_MEMORY = 2  # a memory model
_WITHOUT_EFFECT = frozenset((
    "Nop", "Line", "NoLine", "SourceExtension", "MemberName", "Extension", "ModuleProcessed",
    "MemberDecorate", "DecorationGroup", "GroupMemberDecorate", "DecorateString", "MemberDecorateString",
))  # fmt: skip


class DeclaredFunction(NamedTuple):
    """A function's `OpFunction`, its parameters, and its blocks by their labels. An import has no blocks."""

    head: Statement
    parameters: list[Statement]
    blocks: dict[int, list[Statement]]


class Declarations:
    """A module's names, types, constants, variables and unread functions, by their ids.

    `values` has the scalar constants and the variables; `composites` has the other constants.
    """

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.names: dict[int, str] = {}
        self.strings: dict[int, str] = {}
        self.sets: dict[int, str] = {}
        self.sources: dict[int, str] = {}  # a file's text, by the string that names it
        self.entries: dict[str, int] = {}
        self.modes: defaultdict[int, dict[int, Words]] = defaultdict(dict)
        self.types: dict[int, TypeLayout] = {}
        self.image_accesses: dict[TypeLayout, str] = {}
        self.values: dict[int, TypedLanes] = {}
        self.composites: dict[int, Statement] = {}
        self.variables: list[tuple[Statement, Variable]] = []
        # The pointer type and the BuiltIn number of each variable that holds a work-item's ids or sizes.
        self.inputs: dict[int, tuple[TypeLayout, int]] = {}
        self.extended: list[Statement] = []
        self.routines: dict[int, DeclaredFunction] = {}
        self._decorations: defaultdict[int, list[Words]] = defaultdict(list)
        self._ids: set[int] = set()
        self._open: DeclaredFunction | None = None
        self._block: list[Statement] | None = None
        for statement in statements:
            try:
                self._add(statement)
            except DAMAGE_ERRORS as error:
                raise statement.damaged(error) from None
        if self._open or not self.routines.keys() >= set(self.entries.values()):
            raise Unreadable("the SPIR-V module is cut short: a function is unfinished or missing")

    def decorations(self, id: int, kind: Decoration) -> list[Words]:
        """Return the operands of each decoration of one kind."""
        return [words[1:] for words in self._decorations.get(id, ()) if words[0] == kind]

    def decoration(self, id: int, kind: Decoration) -> Words | None:
        return next(iter(self.decorations(id, kind)), None) if id in self._decorations else None

    def alignment(self, id: int) -> int:
        """Return the alignment that an id is decorated with, or 0."""
        if given := self.decoration(id, Decoration.ALIGNMENT_ID):
            return self.number(given[0])
        return (self.decoration(id, Decoration.ALIGNMENT) or (0,))[0]

    def linkage(self, id: int) -> tuple[str, bool]:
        """Return the name under which an id takes part in linking, if any, and whether it is exported."""
        words = self.decoration(id, Decoration.LINKAGE)
        return (string(words[:-1]), words[-1] == 0) if words else ("", False)

    def number(self, id: int) -> int:
        """Return the value of an integer constant."""
        if id in self.composites and self.composites[id].op == "SpecConstantOp":
            raise Unreadable("a size that is computed from anything but integer constants is not supported")
        layout, (lane,) = self.values[id]
        if layout.kind != "integer" or not isinstance(lane, Constant):
            raise KeyError(id)
        return lane.bits

    def _add(self, statement: Statement) -> None:
        op, words, _ = statement
        if self._open:
            self._add_to_function(self._open, statement)
        elif op.startswith("Type"):
            self._add_type(statement)
        elif op.startswith(("Constant", "SpecConstant", "Undef")):
            self._add_constant(statement)
        elif op == "Variable":
            self._add_variable(statement)
        elif op == "Function":
            self._open = self.routines[self._fresh(words[1])] = DeclaredFunction(statement, [], {})
        elif op == "ExtInst":
            self.extended.append(statement)
        elif op not in _WITHOUT_EFFECT:
            self._add_fact(statement)

    def _fresh(self, id: int) -> int:
        if id in self._ids:
            raise KeyError(id)
        self._ids.add(id)
        return id

    def _add_to_function(self, routine: DeclaredFunction, statement: Statement) -> None:
        if statement.op == "FunctionEnd":
            self._open = self._block = None
        elif statement.op == "Label":
            self._block = routine.blocks[self._fresh(statement.words[0])] = []
        elif self._block is not None:
            self._block.append(statement)
        elif statement.op == "FunctionParameter":
            routine.parameters.append(statement)
        elif statement.op not in ("Line", "NoLine", "Nop", "ExtInst"):
            raise statement.unsupported()

    def _add_fact(self, statement: Statement) -> None:
        op, words, _ = statement
        match op:
            case "Name" | "String" | "ExtInstImport":
                table = self.names if op == "Name" else self.strings if op == "String" else self.sets
                table[words[0]] = string(words[1:])
            case "Decorate" | "DecorateId":
                self._decorations[words[0]].append((words[1], *words[2:]))
            case "GroupDecorate":
                for target in set(words[1:]):
                    merged = self._decorations[target] + self._decorations[words[0]]
                    self._decorations[target] = list(dict.fromkeys(merged))
            case "Source":
                if len(words) > 3:
                    self.sources[words[2]] = string(words[3:])
            case "SourceContinued":
                self.sources[list(self.sources)[-1]] += string(words)
            case "Capability":
                if words[0] not in CAPABILITIES:
                    name = MISSING_CAPABILITIES.get(words[0], f"number {words[0]}")
                    raise Unreadable(
                        f"the module needs the SPIR-V capability `{name}`, which the device lacks"
                    )
            case "MemoryModel":
                if words != (_PHYSICAL_64, _OPENCL_MEMORY):
                    raise Unreadable("the module is not for a 64-bit OpenCL device (`Physical64 OpenCL`)")
            case "EntryPoint":
                if words[0] != _KERNEL_MODEL:
                    raise Unreadable(f"the entry point `{string(words[2:])}` is a shader, and not a kernel")
                self.entries[string(words[2:])] = words[1]
            case "ExecutionMode" | "ExecutionModeId":
                self.modes[words[0]][words[1]] = words[2:]
            case _:
                raise statement.unsupported()

    def _add_type(self, statement: Statement) -> None:
        op, (id, *words), _ = statement
        types = self.types
        match op:
            case "TypeVoid" | "TypeFunction":
                layout = layouts.VOID
            case "TypeBool" | "TypeInt":
                layout = layouts.integer(words[0] if op == "TypeInt" else 1)
            case "TypeFloat":
                (bits,) = words
                layout = layouts.floating(bits)
            case "TypeVector":
                layout = layouts.vector(types[words[0]], words[1])
            case "TypeArray":
                layout = layouts.array(types[words[0]], self.number(words[1]))
            case "TypeStruct" | "TypeOpaque":
                members = [types[member] for member in words] if op == "TypeStruct" else []
                packed = self.decoration(id, Decoration.PACKED) is not None
                layout = layouts.structure(members, self.names.get(id, ""), packed=packed)
            case "TypeForwardPointer":
                types.setdefault(id, layouts.pointer(_SPACES[words[0]]))
                return
            case "TypePointer":
                layout = types.get(id) or layouts.pointer(_SPACES[words[0]])
                self._fresh(id)
                layout.element, types[id] = types[words[1]], layout
                return
            case "TypeImage":
                _, dimensions, depth, arrayed, multisampled, _, _, access = words
                if multisampled:
                    raise Unreadable("multisampled images are not supported")
                qualities = "_array" * bool(arrayed) + "_depth" * (depth == 1)
                layout = layouts.handle(f"image{_IMAGE_DIMENSIONS[dimensions]}{qualities}_t")
                self.image_accesses[layout] = _ACCESSES[access]
            case "TypeSampler" | "TypeEvent":
                layout = layouts.handle(f"{op[4:].lower()}_t")
            case "TypeSampledImage":
                layout = layouts.structure([types[words[0]], layouts.handle("sampler_t")])
            case _:
                raise statement.unsupported()
        types[self._fresh(id)] = layout

    def _add_constant(self, statement: Statement) -> None:
        op, (type, id, *words), _ = statement
        layout, op = self.types[type], op.removeprefix("Spec")
        self._fresh(id)
        if op == "ConstantSampler":
            addressing, normalized, filter = words
            # SPIR-V counts the addressing modes from 0, and a sampler keeps them above its lowest bit.
            self.values[id] = layout, (Constant(I64, addressing << 1 | normalized | _FILTERS[filter]),)
        elif layout.kind in ("integer", "float") and op not in ("ConstantOp", "Undef"):
            bits = literal(words) & (1 << layout.bits) - 1 if op == "Constant" else int(op == "ConstantTrue")
            self.values[id] = layout, (Constant(layout.scalar, bits),)
        elif op == "ConstantOp" and layout.kind == "integer" and (result := self._folded(words)) is not None:
            self.values[id] = layout, (Constant(layout.scalar, result & (1 << layout.bits) - 1),)
        elif op in ("ConstantComposite", "ConstantNull", "ConstantOp", "Undef"):
            self.composites[id] = statement
        else:
            raise KeyError(type)

    def _folded(self, words: list[int]) -> int | None:
        """Return the value of an operation on integer constants, so that it can be the length of an array."""
        operands = [self.values.get(id) for id in words[1:]]
        known = [each[1][0] for each in operands if each and each[0].kind == "integer"]
        constants = [lane for lane in known if isinstance(lane, Constant)]
        return folded(words[0], constants) if len(constants) == len(operands) else None

    def _add_variable(self, statement: Statement) -> None:
        type, id, storage, *_ = statement.words
        pointer, name = self.types[type], self.names.get(self._fresh(id), "")
        if pointer.kind != "pointer" or pointer.element is None:
            raise KeyError(type)
        # Early translators put the built-in variables in constant memory.
        if storage == _INPUT or self.decoration(id, Decoration.BUILT_IN):
            self.inputs[id] = pointer, (self.decoration(id, Decoration.BUILT_IN) or ())[0]
            return
        if pointer.space is None or pointer.space in (Space.PRIVATE, Space.GENERIC):
            raise Unreadable(f"`{name or id}` is a program-scope variable outside global and constant memory")
        shown = "" if name.startswith((".str", "__const.")) else name.rpartition(".")[2]
        align = self.alignment(id) or pointer.element.align
        variable = Variable(shown, pointer.space, pointer.element.size, align)
        self.values[id] = pointer, (variable,)
        self.variables.append((statement, variable))
