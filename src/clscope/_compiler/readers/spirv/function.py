"""Reads a function's body: its control flow, its calls and its positions.

Blocks are read in an order in which they can be reached, so that a value is known before it is used.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from heapq import heappop, heappush

from clscope._compiler.readers.common import layouts
from clscope._compiler.readers.common.lanes import Lanes, TypedLanes
from clscope._compiler.readers.common.layouts import DAMAGE_ERRORS, TypeLayout, Unreadable
from clscope._compiler.readers.common.mangling import call_builtin, plain_name
from clscope._compiler.readers.spirv import arithmetic, atomics, collectives, groups, images, integers, memory
from clscope._compiler.readers.spirv.debug import UNREADABLE, DebugInfo
from clscope._compiler.readers.spirv.declarations import Declarations, Words
from clscope._compiler.readers.spirv.grammar import WITHOUT_RESULT, Decoration
from clscope._compiler.readers.spirv.library import call_library
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, pointee
from clscope._compiler.readers.spirv.words import Statement, literal
from clscope._ir.code import Call, Return, Switch, Unreachable
from clscope._ir.module import Function
from clscope._ir.types import NOWHERE, PTR, Position
from clscope._ir.values import Constant, Register, Variable

_HANDLERS = (
    arithmetic.HANDLERS
    | atomics.HANDLERS
    | memory.HANDLERS
    | groups.HANDLERS
    | collectives.HANDLERS
    | images.HANDLERS
    | integers.HANDLERS
)
_TERMINATORS = frozenset(("Branch", "BranchConditional", "Switch", "Return", "ReturnValue", "Unreachable"))
_HINTS = frozenset(("Nop", "NoLine", "LoopMerge", "SelectionMerge", "AssumeTrueKHR"))
_BY_VALUE = (2,)


def passed_by_value(declared: Declarations, parameter: Statement) -> TypeLayout | None:
    """Return the struct that a parameter points to, if it is passed by value."""
    type, id = parameter.words
    attributes = declared.decorations(id, Decoration.PARAMETER_ATTRIBUTE)
    return pointee(declared.types[type]) if _BY_VALUE in attributes else None


class SpirvFunctionReader(SpirvOperands):
    """Reads one function of a SPIR-V module. `callees` names each function by its id."""

    def __init__(self, declared: Declarations, debug: DebugInfo, callees: Mapping[int, str], id: int) -> None:
        super().__init__(declared, debug.files)
        self._callees = callees
        self._debug, self._routine, self._name = debug, declared.routines[id], callees[id]
        self._origin = debug.declared(id)
        if not self._origin.line:
            self._origin = NOWHERE._replace(function=plain_name(self._name.partition(" ")[0]))
        self._function, self._caller = self._origin.function, self._origin.caller
        self._blocks = {label: self.body.new_block() for label in self._routine.blocks}
        self._reached: dict[int, Position] = {0: self._origin}  # where the code was on its way to each block
        self._waiting = [0]
        self._phis: list[tuple[Statement, tuple[Register, ...]]] = []

    def read(self) -> Function:
        body, (head, formals, blocks) = self.body, self._routine
        body.at, statement = self._origin, head
        try:
            returns = self.declared.types[head.words[0]].types
            parameters = tuple(register for formal in formals for register in self._receive(formal))
            code = list(blocks.values())
            while self._waiting:
                body.current = heappop(self._waiting)
                body.at = self._reached[body.current]
                for statement in code[body.current]:
                    self._read(statement)
                    if statement.op in _TERMINATORS:
                        break
                else:
                    raise ValueError
            for statement, inlets in self._phis:
                self._feed(statement.words[2:], inlets)
        except DAMAGE_ERRORS as error:
            raise statement.damaged(error) from None
        except Unreadable as error:
            raise Unreadable(error.args[0], body.at) from None
        for body.current in set(self._blocks.values()) - self._reached.keys():
            body.emit(Unreachable, (), (), ())
        return Function(
            self._name, parameters, returns, body.finish(), tuple(body.variables), False, self._origin
        )

    def evaluate(self, step: BodyStatement) -> TypedLanes:
        type = step.type
        if step.op == "FunctionCall":
            lanes = self._call(step)
        elif step.op == "ExtInst":
            lanes = call_library(self, step)
        else:
            lanes = _HANDLERS[step.op](self, step)
        if tuple([lane.type for lane in lanes]) != type.types:
            raise ValueError
        return type, lanes

    def _receive(self, formal: Statement) -> tuple[Register, ...]:
        type, id = formal.words
        layout = self.declared.types[type]
        registers = tuple(map(Register, layout.types))
        self.values[id] = layout, registers
        if struct := passed_by_value(self.declared, formal):
            self.values[id] = layout, (self.body.own_copy(registers[0], struct, self.declared.alignment(id)),)
        return registers

    def _read(self, statement: Statement) -> None:
        op, words, _ = statement
        if op == "Line":
            with suppress(*UNREADABLE):
                self._move_to(words[0], words[1], words[2])
        elif op == "ExtInst" and (name := self.declared.sets[words[2]]) != "OpenCL.std":
            if not name.startswith("NonSemantic.") and "debug" not in name.lower():
                raise Unreadable(f"the SPIR-V instruction set `{name}` is not supported")
            with suppress(*UNREADABLE):
                self._follow_debug_record(words[1])
        elif op == "Phi":
            layout = self.declared.types[words[0]]
            value, inlets = self.body.phi(layout)
            self.values[words[1]] = layout, value
            self._phis.append((statement, inlets))
        elif op in _TERMINATORS:
            self._leave(op, words)
        elif op not in _HANDLERS and op not in ("FunctionCall", "ExtInst"):
            if op not in _HINTS:
                raise statement.unsupported()
        elif op in WITHOUT_RESULT:
            self.evaluate(BodyStatement(op, layouts.VOID, 0, words))
        else:
            self.values[words[1]] = self.evaluate(
                BodyStatement(op, self.declared.types[words[0]], words[1], words[2:])
            )

    def _move_to(self, file: int, line: int, column: int) -> None:
        if line:
            at = self._debug.position(file, line, column, self._function)
            self.body.at = at._replace(caller=self._caller) if self._caller else at

    def _follow_debug_record(self, id: int) -> None:
        debug = self._debug
        kind, words, _ = record = debug.record(id)
        if kind == "Line":
            self._move_to(words[0], debug.number(record, 1), debug.number(record, 3))
        elif kind == "Scope":
            self._function, self._caller = debug.function_of(words[0]) or self._origin.function, None
            self._caller = debug.call_site(words[1]) if len(words) > 1 else None
            self.body.at = self.body.at._replace(function=self._function, caller=self._caller)
        elif kind == "Declare" and isinstance(variable := self.values[words[1]][1][0], Variable):
            debug.describe(variable, words[0], self.body.at)
        elif kind == "Declare" and isinstance(variable, Register) and variable.type is PTR:
            self.body.name_result(variable, lambda named: debug.describe(named, words[0], self.body.at))

    def _call(self, step: BodyStatement) -> Lanes:
        callee, arguments = step.words[0], list(map(self.typed, step.words[1:]))
        name, imported = self._callees[callee], not self.declared.routines[callee].blocks
        if imported and (value := call_builtin(self.body, name, step.type, arguments)) is not None:
            return value
        return self.body.emit(Call, step.type.types, [lane for _, lanes in arguments for lane in lanes], name)

    def _leave(self, op: str, words: Words) -> None:
        body = self.body
        if op == "Branch":
            body.jump(self._reach(words[0]))
        elif op == "BranchConditional":
            body.branch(self.scalar(words[0]), self._reach(words[1]), self._reach(words[2]))
        elif op == "Switch":
            subject = self.scalar(words[0])
            width = 2 if subject.type.bits > 32 else 1
            cases = {
                Constant(subject.type, literal(words[n : n + width]) & subject.type.mask): words[n + width]
                for n in range(2, len(words), width + 1)
            }
            body.emit(Switch, (), (subject, *cases), tuple(map(self._reach, (words[1], *cases.values()))))
        else:
            value = self.lanes(words[0]) if op == "ReturnValue" else ()
            body.emit(Unreachable if op == "Unreachable" else Return, (), value, ())

    def _reach(self, label: int) -> int:
        block = self._blocks[label]
        if block not in self._reached:
            self._reached[block] = self.body.at
            heappush(self._waiting, block)
        return block

    def _feed(self, incoming: Words, inlets: tuple[Register, ...]) -> None:
        for label, value in dict(zip(incoming[1::2], incoming[::2], strict=True)).items():
            if self._blocks[label] in self._reached:
                terminator = self.body.reopen(self._blocks[label])
                self.body.feed(inlets, self.lanes(value))
                self.body.append(terminator)
