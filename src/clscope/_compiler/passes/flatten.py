"""Flattens a kernel's calls into one body.

OpenCL C has no recursion, so every call can be inlined. Then a position knows its whole call stack, a
barrier reached by two calls is two barriers, and an engine needs no stack. Inlining can grow exponentially,
though. Where it would, a large function is laid down once as a subroutine, entered by a jump and left by a
switch on who called; positions inside it lose the calls that led there.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Container, Mapping, Sequence

from clscope._base.errors import BuildError
from clscope._ir.builder import Builder
from clscope._ir.code import Call, Return, Switch, Terminator
from clscope._ir.module import Function, callees
from clscope._ir.types import I32, Position
from clscope._ir.values import Constant, Operand, Register, Variable

MOST_INSTRUCTIONS = 2_000_000
_COMFORTABLE = 40_000  # instructions, past which a kernel is slow to compile
# The sizes from which a function becomes a subroutine, tried in turn until the kernel is small enough.
_SUBROUTINE_SIZES = (MOST_INSTRUCTIONS, 2000, 300, 30)


class _InlinedFunction:
    """One copy of a function in the flat body. One with no caller is the only one, and renames nothing."""

    def __init__(self, function: Function, builder: Builder, caller: Position | None) -> None:
        self.is_original = caller is None
        self.function, self.caller = function, caller
        self.blocks = [builder.new_block() for _ in function.blocks]
        self.exit = builder.new_block()
        self.results = tuple(map(Register, function.returns))
        self.return_to: list[int] = []
        self.called_from = Register(I32)
        self._registers: dict[Register, Register] = {}
        self._positions: dict[Position, Position] = {}
        self._variables = {
            v: Variable(v.name, v.space, v.size, v.align, v.source_type, self.position(v.declared))
            for v in (() if self.is_original else function.variables)
        }

    def register(self, register: Register) -> Register:
        if self.is_original:
            return register
        return self._registers.get(register) or self._registers.setdefault(register, Register(register.type))

    def operand(self, operand: Operand) -> Operand:
        if isinstance(operand, Register):
            return self.register(operand)
        return self._variables.get(operand, operand) if isinstance(operand, Variable) else operand

    def position(self, at: Position) -> Position:
        if self.caller is None:
            return at
        if at not in self._positions:
            caller = self.position(at.caller) if at.caller else self.caller
            self._positions[at] = Position(*at[:4], caller)
        return self._positions[at]


class Flattener:
    """Writes a kernel and all that it calls as one body.

    `functions` holds those, callees first, except the pure helpers. The `collective` ones are always inlined.
    """

    def __init__(
        self, builder: Builder, functions: Mapping[str, Function], collective: Container[str]
    ) -> None:
        self._builder, self._functions = builder, functions
        self._shared = _choose_subroutines(functions, collective)
        self._subroutines: dict[str, _InlinedFunction] = {}
        self._unwritten: deque[_InlinedFunction] = deque()

    def run(self, name: str, arguments: Sequence[Operand]) -> None:
        """Append the whole of a kernel, through to its end."""
        builder = self._builder
        self._call(name, arguments, (), None)
        builder.emit(Return, (), (), ())
        while self._unwritten:
            self._write(self._unwritten.popleft())
        for subroutine in self._subroutines.values():
            builder.current, builder.at = subroutine.exit, subroutine.function.declared
            cases = [Constant(I32, number) for number in range(1, len(subroutine.return_to))]
            builder.emit(Switch, (), (subroutine.called_from, *cases), tuple(subroutine.return_to))

    def _call(
        self, name: str, arguments: Sequence[Operand], results: Sequence[Register], at: Position | None
    ) -> None:
        builder = self._builder
        callee = self._subroutines.get(name)
        if callee is None:
            callee = _InlinedFunction(self._functions[name], builder, None if name in self._shared else at)
            self._unwritten.append(callee)
        for parameter, argument in zip(callee.function.parameters, arguments, strict=True):
            builder.assign(callee.register(parameter), argument)
        after = callee.exit
        if name in self._shared:
            self._subroutines[name] = callee
            builder.assign(callee.called_from, Constant(I32, len(callee.return_to)))
            after = builder.new_block()
            callee.return_to.append(after)
        builder.jump(callee.blocks[0])
        builder.current = after
        for result, returned in zip(results, callee.results, strict=False):
            builder.assign(result, returned)

    def _write(self, copy: _InlinedFunction) -> None:
        builder = self._builder
        for builder.current, block in zip(copy.blocks, copy.function.blocks, strict=True):
            for instruction in block:
                if copy.is_original and not isinstance(instruction, (Call, Terminator)):
                    builder.append(instruction)
                    continue
                results = tuple(map(copy.register, instruction.results))
                args = tuple(map(copy.operand, instruction.args))
                builder.at = copy.position(instruction.at)
                if instruction.op == "call" and instruction.detail in self._functions:
                    self._call(instruction.detail, args, results, builder.at)
                elif instruction.op == "return":
                    for result, value in zip(copy.results, args, strict=True):
                        builder.assign(result, value)
                    builder.jump(copy.exit)
                elif isinstance(instruction, Terminator):
                    targets = tuple(copy.blocks[target] for target in instruction.detail)
                    builder.emit(type(instruction), (), args, targets)
                else:
                    builder.append(instruction.rewritten(results, args, builder.at))


def _choose_subroutines(functions: Mapping[str, Function], collective: Container[str]) -> set[str]:
    calls = {name: [c for c in callees(function) if c in functions] for name, function in functions.items()}
    callers = Counter(callee for found in calls.values() for callee in found)
    for threshold in _SUBROUTINE_SIZES:
        sizes: dict[str, int] = {}
        shared: set[str] = set()
        for name, function in functions.items():
            inlined = sum(sizes[callee] for callee in calls[name] if callee not in shared)
            sizes[name] = sum(map(len, function.blocks)) + inlined
            if sizes[name] > threshold and callers[name] > 1 and name not in collective:
                shared.add(name)
        total = sizes[name] + sum(sizes[subroutine] for subroutine in shared)
        if total <= _COMFORTABLE:
            break
    if total > MOST_INSTRUCTIONS:
        raise BuildError(
            f"kernel `{name}` is too large: with its calls inlined it has {total:,} instructions, "
            f"and the limit is {MOST_INSTRUCTIONS:,}"
        )
    return shared
