"""Gives each access through a generic pointer its address space, so that engines never meet a generic one.

It runs on the flat kernel, where each call of a helper has its own copy. There most pointers can only have
come from objects of one space, and their accesses cost no more than any other. The rest, such as those that
were loaded from memory, become a switch on `space_of` with one access for each space.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from clscope._ir.builder import Builder
from clscope._ir.code import Block, Instruction, SpaceOf, Switch
from clscope._ir.details import SPACE_NUMBERS
from clscope._ir.operations import memory_accesses
from clscope._ir.types import I32, PTR, Space
from clscope._ir.values import Constant, Operand, Variable

_UNKNOWN = Space.GENERIC  # the origin of a pointer that was loaded, or made from an integer
_KEEP_THE_OBJECT = ("move", "offset", "select")


def resolve_generic_accesses(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    if not any(_generic_pointers(instruction) for block in blocks for instruction in block):
        return blocks
    origins, builder = _Origins(blocks), Builder(len(blocks))
    for builder.current, block in enumerate(blocks):
        run: list[Instruction] = []  # an access's subscripts must stay just before it
        for instruction in block:
            run.append(instruction)
            if instruction.op != "subscript":
                pointers = dict.fromkeys(pointer for each in run for pointer in _generic_pointers(each))
                _write_for_each_space(builder, run, list(pointers), {}, origins)
                run = []
    return builder.finish()


class _Origins:
    """The address spaces of the objects from which each pointer may have been formed."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        code = [instruction for block in blocks for instruction in block]
        self._spaces: dict[Operand, set[Space]] = defaultdict(set)
        formed_from: dict[Operand, list[Operand]] = defaultdict(list)
        for instruction in code:
            for result in (result for result in instruction.results if result.type is PTR):
                if instruction.op not in _KEEP_THE_OBJECT:
                    self._spaces[result].add(_UNKNOWN)
                    continue
                for arg in (arg for arg in instruction.args if arg.type is PTR):
                    formed_from[arg].append(result)
        waiting = [*self._spaces, *formed_from]
        while waiting:
            spaces = self._of(source := waiting.pop())
            for formed in formed_from.get(source, ()):
                if not spaces <= self._spaces[formed]:
                    self._spaces[formed] |= spaces
                    waiting.append(formed)
        # A pointer of unknown origin is to global memory, unless the kernel has given another's bits away.
        given_away = (
            arg
            for each in code
            for arg in (each.args[1:] if each.op == "store" else each.args if each.op == "ptrtoint" else ())
            if arg.type is PTR
        )
        self._behind_unknown = {Space.GLOBAL}.union(*map(self._of, given_away))

    def candidates(self, pointer: Operand) -> list[Space]:
        """Return the spaces that an access may be in. The first also serves a pointer to no object."""
        spaces = self._of(pointer)
        if _UNKNOWN in spaces:
            spaces = spaces | self._behind_unknown
        return [space for space in SPACE_NUMBERS if space in spaces] or [Space.GLOBAL]

    def _of(self, pointer: Operand) -> set[Space]:
        if isinstance(pointer, Constant):
            return {_UNKNOWN} if pointer.bits else set()
        return {pointer.space} if isinstance(pointer, Variable) else self._spaces[pointer]


def _generic_pointers(instruction: Instruction) -> list[Operand]:
    if instruction.op == "subscript":
        return [instruction.args[0]] if instruction.detail.space is Space.GENERIC else []
    return [access.pointer for access in memory_accesses(instruction) if access.space is Space.GENERIC]


def _write_for_each_space(
    builder: Builder,
    run: Sequence[Instruction],
    undecided: Sequence[Operand],
    chosen: Mapping[Operand, Space],
    origins: _Origins,
) -> None:
    """Append some instructions once for each choice of spaces for their `undecided` pointers."""
    if not undecided:
        for instruction in run:
            builder.append(_in_spaces(instruction, chosen) if chosen else instruction)
        return
    pointer, *rest = undecided
    spaces = origins.candidates(pointer)
    if len(spaces) == 1:
        _write_for_each_space(builder, run, rest, {**chosen, pointer: spaces[0]}, origins)
        return
    builder.at = run[-1].at
    targets, after = tuple(builder.new_block() for _ in spaces), builder.new_block()
    cases = [Constant(I32, SPACE_NUMBERS[space]) for space in spaces[1:]]
    builder.emit(Switch, (), (builder.one(SpaceOf, I32, (pointer,), None), *cases), targets)
    for builder.current, space in zip(targets, spaces, strict=True):
        _write_for_each_space(builder, run, rest, {**chosen, pointer: space}, origins)
        builder.jump(after)
    builder.current = after


def _in_spaces(instruction: Instruction, chosen: Mapping[Operand, Space]) -> Instruction:
    """Return an instruction with the chosen space in place of each generic one."""
    if not _generic_pointers(instruction):
        return instruction
    if instruction.op != "copy":
        # Every other access has one pointer, which comes first, and a detail with a `space`.
        return instruction.with_detail(instruction.detail._replace(space=chosen[instruction.args[0]]))  # type: ignore[union-attr, call-arg, arg-type]
    to, source = (
        side._replace(space=chosen[pointer]) if side.space is Space.GENERIC else side
        for side, pointer in zip(instruction.detail[:2], instruction.args, strict=False)
    )
    padding = instruction.detail.padding if to.space is Space.GLOBAL else b""
    return instruction.with_detail(instruction.detail._replace(to=to, source=source, padding=padding))
