"""Reads a function's body, one line at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from clscope._compiler.readers.common.body import access_to
from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import DAMAGE_ERRORS, TypeLayout, Unreadable
from clscope._compiler.readers.common.mangling import KERNEL_BODY, call_builtin
from clscope._compiler.readers.llvm import atomics, computing
from clscope._compiler.readers.llvm.intrinsics import call_intrinsic
from clscope._compiler.readers.llvm.operands import LlvmOperands, ModuleScope
from clscope._compiler.readers.llvm.syntax import closing, split, symbol_name, without_attributes
from clscope._ir.code import Begin, Call, End, Return, Switch, Unreachable
from clscope._ir.details import Access
from clscope._ir.module import Function, Signature
from clscope._ir.types import I64, PTR, Position
from clscope._ir.values import Register, Variable

_LABEL = re.compile(r"\n([\w.$-]+):")
# The result, the operation, its flags, its operands and its position. A label is an operation ending in `:`.
_LINE = re.compile(
    r"\n *(?:(%\S+) = )?(?:tail |notail |musttail )?([^ (,\n]+) ?"
    r"((?:(?:nsw|nuw|nusw|inbounds|exact|disjoint|nneg|samesign|volatile|atomic|weak|fast|nnan|ninf|nsz|arcp"
    r"|contract|afn|reassoc|spir_\w+|fastcc|coldcc) )*)((?:[^,\n]++|,(?! !))*+)(?:, !dbg (!\d+))?(.*)"
)
_DECLARE = re.compile(r"(!\d+), !DIExpression\(.*\), (!\d+)\)")
_LIFETIME = re.compile(r"void @llvm\.lifetime\.(?:(start)|end)\S*\(.* (\S+)\)")
_PLAIN_LOAD = re.compile(r"(.*) (%[\w.$]+), align (\d+)$")
_INCOMING = re.compile(r"\[ (.*), (%\S+) \]")


class FormalParameter(NamedTuple):
    """A parameter, and the struct that it points to if that is passed by value."""

    name: str
    layout: TypeLayout
    by_value: TypeLayout | None
    align: int


class LlvmFunctionReader(LlvmOperands):
    """Reads one function of LLVM's text.

    Each handler takes an instruction's operation, flags and operands, and returns its value.
    """

    def __init__(self, scope: ModuleScope, declared: Position) -> None:
        super().__init__(scope, declared)
        self._blocks: dict[str, int] = {}
        self._phis: list[tuple[TypeLayout, tuple[Register, ...], str]] = []

    def read(
        self,
        name: str,
        formals: Sequence[FormalParameter],
        returns: TypeLayout,
        text: str,
        kernel: Signature | None,
    ) -> Function:
        text = "\n" + text.replace("[\n    i", "[ i").replace("\n    i", ", i").replace("\n  ]", " ]")
        labels = _LABEL.findall(text)
        if text[1] == " ":  # the entry has the first number that no parameter has
            labels.insert(0, str(sum(formal.name[1:].isdigit() for formal in formals)))
        self._blocks = {f"%{label}": self.body.new_block() for label in labels}
        samplers = {n for n, p in enumerate(kernel.parameters if kernel else ()) if p.kind == "sampler"}
        parameters = [r for n, formal in enumerate(formals) for r in self._receive(formal, n in samplers)]
        try:
            self._read_lines(text)
            self._feed_phis()
        except Unreadable as error:
            raise Unreadable(error.args[0], self.body.at) from None
        except DAMAGE_ERRORS:
            raise Unreadable("the code is not valid LLVM IR for OpenCL", self.body.at) from None
        blocks, variables = self.body.finish(), tuple(self.body.variables)
        return Function(name, tuple(parameters), returns.types, blocks, variables, declared=self.declared)

    def evaluate(self, op: str, operands: str) -> Lanes:
        if op in computing.ARITHMETIC:  # in an expression both operands have their type
            left, right = split(operands)
            operands = f"{left}, {self.types.take(right)[1]}"
        return _HANDLERS.get(op, LlvmFunctionReader._unknown)(self, op, "", operands)

    def _receive(self, formal: FormalParameter, is_sampler: bool) -> tuple[Register, ...]:
        body, layout = self.body, formal.layout
        registers = (Register(I64),) if is_sampler else tuple(map(Register, layout.types))
        value: Lanes = registers
        if formal.by_value:
            value = (body.own_copy(registers[0], formal.by_value, formal.align),)
        elif is_sampler:  # older compilers made it a pointer or an int
            value = (body.convert("inttoptr" if layout.scalar is PTR else "trunc", value[0], layout.scalar),)
        self.values[formal.name] = value
        return registers

    def _read_lines(self, text: str) -> None:
        body, values, position = self.body, self.values, self.scope.metadata.position
        last = ""
        for result, op, flags, operands, at, rest in _LINE.findall(text):
            if at and at != last:
                body.at, last = position(at) or body.at, at
            if handler := _HANDLERS.get(op):
                value = handler(self, op, flags, operands)
                if result in values:
                    body.feed(self.awaited.pop(result), value)
                elif result:
                    values[result] = value
            elif op[-1] == ":":
                body.current = self._blocks[f"%{op[:-1]}"]
            elif op == "#dbg_declare":
                self._declare(operands, rest)
            elif op[0] != "#":
                self._unknown(op, flags, operands)

    def _feed_phis(self) -> None:
        for layout, inlets, incoming in self._phis:
            for label, value in {m[2]: m[1] for m in map(_INCOMING.match, split(incoming)) if m}.items():
                terminator = self.body.reopen(self._blocks[label])
                self.body.feed(inlets, self.value(layout, value))
                self.body.append(terminator)

    def _declare(self, operands: str, rest: str) -> None:
        target = self.values.get(operands.rpartition(" ")[2], (None,))[0]
        if not (nodes := _DECLARE.search(rest)) or "fragment" in rest:
            return
        metadata = self.scope.metadata
        describe = partial(metadata.describe, node=nodes[1], at=metadata.position(nodes[2]))
        if isinstance(target, Variable):
            describe(target)
        elif isinstance(target, Register) and target.type is PTR:
            self.body.name_result(target, describe)

    def _unknown(self, op: str, flags: str, text: str) -> Lanes:
        raise Unreadable(f"the LLVM instruction `{op}` is not supported")

    def _alloca(self, op: str, flags: str, text: str) -> Lanes:
        type, *details = split(text)
        if not details[0].startswith("align "):
            raise Unreadable("arrays of variable length are not supported")
        return (self.body.variable(self.types[type], int(details[0][6:])),)

    def _load(self, op: str, flags: str, text: str) -> Lanes:
        plain = _PLAIN_LOAD.match(text)
        form = (flags, plain[1], plain[3]) if plain else (flags, text, "")
        if (known := self.scope.loads.get(form)) is None:
            if "atomic" in flags:
                return atomics.read_load(self, text)
            type, source, align = split(text)
            layout, (pointer, name) = self.types[type], self.types.take(source)
            access = self._access(layout, pointer, align, flags)
            known = self.scope.loads[form] = layout, pointer, name, access
        layout, pointer, name, access = known
        return self.body.load(layout, self.value(pointer, plain[2] if plain else name)[0], access)

    def _store(self, op: str, flags: str, text: str) -> Lanes:
        if "atomic" in flags:
            return atomics.read_store(self, text)
        source, target, align = split(text)
        layout, value = self.typed(source, gaps=source[-1] == ">")
        pointer, (address,) = self.typed(target)
        if (access := self.scope.accesses.get(key := (layout, pointer, align, bool(flags)))) is None:
            access = self.scope.accesses[key] = self._access(layout, pointer, align, flags)
        self.body.store(layout, address, value, access)
        return ()

    def _access(self, layout: TypeLayout, pointer: TypeLayout, align: str, flags: str) -> Access:
        return access_to(layout, pointer, int(align[6:]), volatile=bool(flags))

    def _element_pointer(self, op: str, flags: str, text: str) -> Lanes:
        type, *parts = split(text)
        base, *indices = [lane for part in parts for lane in self.typed(part)[1]]
        if len(indices) >= len(parts):
            raise Unreadable("vectors of pointers are not supported")
        return (self.body.element_pointer(base, self.types[type], indices),)

    def _phi(self, op: str, flags: str, text: str) -> Lanes:
        layout, incoming = self.types.take(text)
        value, inlets = self.body.phi(layout)
        self._phis.append((layout, inlets, incoming))
        return value

    def _call(self, op: str, flags: str, text: str) -> Lanes:
        if lifetime := _LIFETIME.match(text):  # most calls are these
            if isinstance(variable := self.values.get(lifetime[2], (None,))[0], Variable):
                self.body.append((Begin if lifetime[1] else End)((), (variable,), None, self.body.at))
            return ()
        result, rest = self.types.take(without_attributes(text))
        if rest[0] == "(":  # the type of a function with variable arguments
            rest = rest[closing(rest, 0) + 1 :]
        if rest[0] != "@":
            raise Unreadable("inline assembly and calls through pointers are not supported")
        symbol, _, rest = rest.partition("(")
        texts, name = split(rest[: rest.rindex(")")]), symbol_name(symbol[1:])
        arguments = [self.typed(part) for part in texts if not part.startswith("metadata")]
        if name.startswith("llvm."):
            return call_intrinsic(self.body, name, result, arguments, texts)
        if name == "__translate_sampler_initializer":
            return self.body.cast(
                "inttoptr" if result.scalar is PTR else "zext", arguments[0][1], arguments[0][0], result
            )
        if (
            symbol not in self.scope.defined
            and (value := call_builtin(self.body, name, result, arguments)) is not None
        ):
            return value
        args = [lane for _, lanes in arguments for lane in lanes]
        return self.body.emit(Call, result.types, args, name.removeprefix(KERNEL_BODY))

    def _branch(self, op: str, flags: str, text: str) -> Lanes:
        if text.startswith("label"):
            self.body.jump(self._blocks[text[6:]])
        else:
            condition, then, otherwise = split(text)
            self.body.branch(self.typed(condition)[1][0], self._blocks[then[6:]], self._blocks[otherwise[6:]])
        return ()

    def _switch(self, op: str, flags: str, text: str) -> Lanes:
        head, _, table = text.rpartition(" [")
        (subject, default), cases = split(head), split(table[:-1].strip())
        args = [self.typed(value)[1][0] for value in (subject, *cases[::2])]
        return self.body.emit(Switch, (), args, tuple(self._blocks[to[6:]] for to in (default, *cases[1::2])))

    def _leave(self, op: str, flags: str, text: str) -> Lanes:
        value = () if text in ("", "void") else self.typed(text)[1]
        return self.body.emit(Return if op == "ret" else Unreachable, (), value, ())


_HANDLERS: dict[str, Callable[[LlvmFunctionReader, str, str, str], Lanes]] = {
    **computing.HANDLERS,
    **atomics.HANDLERS,
    **dict.fromkeys(("ret", "unreachable"), LlvmFunctionReader._leave),
    "alloca": LlvmFunctionReader._alloca,
    "br": LlvmFunctionReader._branch,
    "call": LlvmFunctionReader._call,
    "getelementptr": LlvmFunctionReader._element_pointer,
    "load": LlvmFunctionReader._load,
    "phi": LlvmFunctionReader._phi,
    "store": LlvmFunctionReader._store,
    "switch": LlvmFunctionReader._switch,
}
