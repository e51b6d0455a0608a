"""Splits a module into its instructions, and names the one at which a damaged module stops making sense."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Literal, NamedTuple

from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.spirv.grammar import OPCODES

_MAGIC = 0x07230203
_HEADER_WORDS = 5
_NEWEST = 1, 6  # nothing after 1.4 adds an instruction that a kernel for this device can use


class Statement(NamedTuple):
    """An instruction's name without `Op`, its operands, and the byte at which it starts."""

    op: str
    words: tuple[int, ...]
    place: int

    def damaged(self, error: Exception) -> Unreadable:
        cause = "its operands do not fit"
        if isinstance(error, KeyError) and isinstance(error.args[0], int):
            cause = f"{error.args[0]} is not a valid operand there"
        return Unreadable(f"the SPIR-V module is damaged at byte {self.place}, in `Op{self.op}`: {cause}")

    def unsupported(self) -> Unreadable:
        name = f"with opcode {self.op}" if self.op.isdigit() else f"`Op{self.op}`"
        return Unreadable(f"the SPIR-V instruction {name}, at byte {self.place}, is not supported there")


def byte_order(code: bytes) -> Literal["little", "big"]:
    return "little" if code.startswith(_MAGIC.to_bytes(4, "little")) else "big"


def version_of(code: bytes) -> tuple[int, int]:
    word = int.from_bytes(code[4:8], byte_order(code))
    return word >> 16, word >> 8 & 0xFF  # its two middle bytes


def statements(code: bytes) -> list[Statement]:
    if len(code) % 4 or len(code) <= 4 * _HEADER_WORDS:
        raise Unreadable("the SPIR-V module is cut short")
    order = "<" if byte_order(code) == "little" else ">"
    words = struct.unpack(f"{order}{len(code) // 4}I", code)
    if words[0] != _MAGIC:
        raise Unreadable("the module does not start as SPIR-V does")
    major, minor = version_of(code)
    if not (1, 0) <= (major, minor) <= _NEWEST:
        raise Unreadable(f"SPIR-V {major}.{minor} is not supported")
    found, start = [], _HEADER_WORDS
    while start < len(words):
        count, opcode = divmod(words[start], 1 << 16)  # the two halves of an instruction's first word
        if count == 0:
            raise Unreadable(
                f"the SPIR-V module is damaged at byte {4 * start}: an instruction has no length"
            )
        if start + count > len(words):
            raise Unreadable(f"the SPIR-V module is cut short, in the instruction at byte {4 * start}")
        found.append(
            Statement(OPCODES.get(opcode) or str(opcode), words[start + 1 : start + count], 4 * start)
        )
        start += count
    return found


def string(words: Sequence[int]) -> str:
    """Return the string that some operands start with."""
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")


def literal(words: Sequence[int]) -> int:
    """Return a number that is spread over words, the lowest first."""
    return sum(word << 32 * place for place, word in enumerate(words))
