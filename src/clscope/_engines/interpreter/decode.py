"""Prepares a kernel to be run: each operand gets a number, so that a work-item's registers are a list."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from clscope._device.addresses import AddressMap
from clscope._engines.interpreter.arithmetic import function_of
from clscope._ir.code import Block, Instruction
from clscope._ir.types import I64
from clscope._ir.values import Constant, Operand, Register, Variable


class DecodedOperation(NamedTuple):
    """An instruction, with its arguments and results as places in the list of registers."""

    site: int
    instruction: Instruction
    args: tuple[int, ...]
    results: tuple[int, ...]
    function: Callable[..., int] | None


class DecodedBody:
    """A function's instructions, ready to run.

    `registers` has each register's initial value. Parameters come first; constants and addresses get one too.
    """

    def __init__(
        self, blocks: Sequence[Block], addresses: Mapping[Variable, int], parameters: Sequence[Register] = ()
    ) -> None:
        self.operands: dict[Operand, int] = {}
        self._places(parameters)
        sites = count()
        self.blocks = [[self._decode(next(sites), instruction) for instruction in block] for block in blocks]
        self.registers = [_initial_value(operand, addresses) for operand in self.operands]

    def translate_conversions(self, addresses: AddressMap) -> None:
        """Make `ptrtoint` give addresses, and `inttoptr` take them."""
        functions: dict[str, Callable[..., int]] = {
            "ptrtoint": lambda pointer: addresses.to_address(pointer & I64.mask),
            "inttoptr": addresses.to_pointer,
        }
        for block in self.blocks:
            block[:] = [
                each._replace(function=functions.get(each.instruction.op, each.function)) for each in block
            ]

    def _decode(self, site: int, instruction: Instruction) -> DecodedOperation:
        args, results = self._places(instruction.args), self._places(instruction.results)
        return DecodedOperation(site, instruction, args, results, function_of(instruction))

    def _places(self, operands: Sequence[Operand]) -> tuple[int, ...]:
        return tuple(self.operands.setdefault(operand, len(self.operands)) for operand in operands)


def _initial_value(operand: Operand, addresses: Mapping[Variable, int]) -> int:
    if isinstance(operand, Variable):
        return addresses[operand]
    return operand.bits if isinstance(operand, Constant) and operand.defined else 0
