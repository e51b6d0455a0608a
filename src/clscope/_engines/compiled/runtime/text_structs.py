"""The one definition of the data that Python shares with the C that writes and reads numbers as text."""

from __future__ import annotations

from enum import IntEnum

from clscope._base.c_declarations import CFields, SharedDefinitions, SharedStruct

KNOWN_FORMAT_BITS = 12


class PieceKind(IntEnum):
    """What one piece of a format of printf prints."""

    TEXT = 0
    SIGNED = 1
    UNSIGNED = 2
    FLOAT = 3
    CHARACTER = 4
    POINTER = 5
    STRING = 6


class RawPiece(SharedStruct):
    """Fixed text, or else a conversion, whose `text` is its specifier for the C library."""

    _fields_ = CFields(
        "u64 kind",
        "const char *text",
        "u64 length",
        "u64 first, lanes",  # the places of its lanes among the call's arguments
        "u64 bits",  # how many bits of each lane count
    )


class RawFormat(SharedStruct):
    """What a call of printf prints, or one `%s` of it. `calls` counts the former."""

    _fields_ = CFields("const RawPiece *pieces", "u64 piece_count, calls")


class KnownFormat(SharedStruct):
    """What a pointer means to `asker`, which is a site or the address of a `%s` piece."""

    _fields_ = CFields("u64 asker, pointer, is_string", "RawFormat *format")


class Printer(SharedStruct):
    """The state of printing.c, which can stop to ask for a format and then go on."""

    _fields_ = CFields(
        "const u64 *call, *end",
        "RawFormat *format",  # of the call that is being printed, if any
        "u64 piece",
        "u64 calls_printed, most_calls, most_bytes, is_cut_short",
        "char *text",
        "u64 size, capacity, is_out_of_memory",
        f"KnownFormat known[{1 << KNOWN_FORMAT_BITS}]",
    )


class NumberList(SharedStruct):
    """Room for `count` values of one type, of which `filled` have been read from `text` up to `place`."""

    _fields_ = CFields(
        "u8 *values",
        "u64 size, is_float, base",
        "u64 most_negative, most_positive",  # the magnitudes that an integer may have
        "u64 count, filled",
        "const char *text",  # it ends with a zero byte
        "u64 place",
    )


DEFINITIONS = SharedDefinitions(
    "text_structs",
    constants={"KNOWN_FORMAT_BITS": KNOWN_FORMAT_BITS},
    enums={PieceKind: "PIECE_"},
    structs=(RawPiece, RawFormat, KnownFormat, Printer, NumberList),
)
