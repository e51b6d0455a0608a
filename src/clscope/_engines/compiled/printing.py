"""Turns the calls of printf that a launch made, on either engine, into text.

`runtime/printing.c` goes through the calls. It comes back here only for a format or a string that is new.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

from clscope._device.launch import Launch, Run
from clscope._device.printf import Conversion, FormatReader
from clscope._device.printf_formats import FormatUse
from clscope._engines.compiled.runtime import library, text_structs
from clscope._engines.compiled.runtime.library import address_of_bytes
from clscope._engines.compiled.runtime.text_structs import (
    KnownFormat,
    PieceKind,
    Printer,
    RawFormat,
    RawPiece,
)

MOST_TEXT = 64 << 20
# A kernel that was stopped may have printed in an endless loop, and formatting must not undo the stop.
MOST_CALLS_IF_STOPPED = 100_000

library.require_built_with(text_structs.DEFINITIONS)
_print_calls, _free_printed = library.function("print_calls", 1), library.function("free_printed", 1)


class PrintedText(NamedTuple):
    """The text of a run's calls in order, their formats, and a notice if the text had to be cut short."""

    text: bytes
    formats: Sequence[FormatUse]
    notice: str | None


class _Format:
    """Some pieces as the runtime takes them. `raw` is valid for as long as this lives."""

    def __init__(self, pieces: Sequence[bytes | Conversion]) -> None:
        self.pieces, self.raw_pieces = pieces, (RawPiece * len(pieces))(*map(_raw_piece, pieces))
        self.raw = RawFormat(ctypes.addressof(self.raw_pieces), len(pieces))


def render(launch: Launch, run: Run) -> PrintedText:
    reader, start = FormatReader(launch), address_of_bytes(run.printed)
    most_calls = len(run.printed) if run.stopped is None else MOST_CALLS_IF_STOPPED
    printer = Printer(start, start + len(run.printed), most_calls=most_calls, most_bytes=MOST_TEXT)
    formats: dict[tuple[int, int], _Format] = {}  # by site and pointer
    strings: dict[tuple[int, int], _Format] = {}  # by piece and pointer
    conversions: dict[int, Conversion] = {}  # by the address of their piece
    try:
        while question := _print_calls(ctypes.addressof(printer)):
            wanted = KnownFormat.from_address(question)
            key, answers = (wanted.asker, wanted.pointer), strings if wanted.is_string else formats
            if key not in answers and wanted.is_string:
                strings[key] = _Format([reader.printed_string(conversions[wanted.asker], wanted.pointer)])
            elif key not in answers:
                formats[key] = new = _Format(list(reader.pieces(*key)))
                for piece, raw in zip(new.pieces, new.raw_pieces, strict=True):
                    if isinstance(piece, Conversion):
                        conversions[ctypes.addressof(raw)] = piece
            wanted.format = ctypes.addressof(answers[key].raw)
        if printer.is_out_of_memory:
            raise MemoryError
        text = ctypes.string_at(printer.text, printer.size)
    finally:
        _free_printed(ctypes.addressof(printer))
    uses = [use for key, each in formats.items() if (use := reader.use(*key, each.raw.calls))]
    return PrintedText(text, uses, _notice(printer))


def _raw_piece(piece: bytes | Conversion) -> RawPiece:
    if isinstance(piece, bytes):
        return RawPiece(PieceKind.TEXT, address_of_bytes(piece), len(piece))
    kind, text = PieceKind[piece.kind.upper()], address_of_bytes(piece.for_libc)
    return RawPiece(kind, text, first=piece.places.start, lanes=len(piece.places), bits=piece.bits)


def _notice(printer: Printer) -> str | None:
    if not printer.is_cut_short:
        return None
    if printer.size >= MOST_TEXT:
        return f"more than {MOST_TEXT >> 20} MiB was printed, and the rest was dropped"
    return f"only the first {printer.calls_printed:,} calls of printf before the stop are shown"
