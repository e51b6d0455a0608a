"""The journal: the ring buffer in which the layer (`_host/shim/layer_journal.c`) records each call.

A round trip to this process costs more than most OpenCL calls do. So the layer writes a record as a call is
entered and another as it is left, in memory that both processes share, and goes on. The records of all
threads are in one order, and they outlive a crash. When the tracer has to change a call or use the driver,
the thread wakes the tracer after writing its record, and waits.
"""

from __future__ import annotations

import ctypes
import mmap
import struct
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from clscope._base.c_declarations import packer
from clscope._host.shim.protocol import HostThread
from clscope._host.shim.signatures import SIGNATURES, ApiSignature
from clscope._host.shim.wire import (
    JOURNAL_RECORDS,
    LayerFrame,
    LayerMode,
    LayerRecord,
    SharedJournal,
)

# Where things are in a waiting thread's frame, which begins with its record.
FRAME_RESULT = LayerRecord.result.offset
FRAME_STATUS = LayerRecord.status.offset
FRAME_ARGS = LayerRecord.args.offset
FRAME_SCRATCH = LayerFrame.scratch.offset

_WORD_BYTES = 8
_RECORD_WORDS = packer(LayerRecord, before="attached")
_FIRST_ARG = FRAME_ARGS // _WORD_BYTES
_BEGUN = SharedJournal.begun.offset // _WORD_BYTES
_WRITTEN = SharedJournal.written.offset // _WORD_BYTES
_READ = SharedJournal.read.offset // _WORD_BYTES


class JournalRecord(NamedTuple):
    """A record of the journal, with the fields of `wire.LayerRecord`. Times are monotonic nanoseconds."""

    kind: int
    slot: int
    thread: int
    frame: int
    timed: int
    start: int
    end: int
    event: int
    result: int
    status: int
    args: tuple[int, ...]
    attached: bytes


class Journal:
    """The tracer's end of one process's journal."""

    def __init__(self, host: HostThread, map_journal: int, path_buffer: int, modes: list[LayerMode]) -> None:
        """Make a journal, and have the host map it. Raises OSError if either cannot be done."""
        with tempfile.NamedTemporaryFile(prefix="clscope-journal-") as file:
            file.write(bytes(ctypes.sizeof(SharedJournal)))
            file.flush()
            self._memory = mmap.mmap(file.fileno(), 0)
            for signature, mode in zip(SIGNATURES, modes, strict=True):
                self._memory[SharedJournal.modes.offset + signature.slot] = mode
                place = SharedJournal.event_parameters.offset + signature.slot
                struct.pack_into("b", self._memory, place, _event_position(signature))
            host.post(path_buffer, file.name.encode(errors="surrogateescape") + b"\0")
            if not host.invoke(map_journal, path_buffer):
                raise OSError(f"it cannot open {file.name}")
        self._counters = memoryview(self._memory).cast("Q")

    def take(self, *, ended: bool = False) -> Iterator[JournalRecord]:
        """Yield the new records. If the process has `ended`, they include one that it died writing."""
        counters, memory = self._counters, self._memory
        for number in range(counters[_READ], counters[_BEGUN if ended else _WRITTEN]):
            start = SharedJournal.records.offset + number % JOURNAL_RECORDS * ctypes.sizeof(LayerRecord)
            words = _RECORD_WORDS.unpack_from(memory, start)
            args, attached_size = words[_FIRST_ARG:-1], words[-1]
            attached_at = start + _RECORD_WORDS.size
            attached = memory[attached_at : attached_at + attached_size]
            counters[_READ] = number + 1
            yield JournalRecord._make((*words[:_FIRST_ARG], args, attached))


def _event_position(signature: ApiSignature) -> int:
    """Return the position of the parameter through which a function gives an event, or -1."""
    parameters = enumerate(signature.parameters)
    return next((i for i, each in parameters if each.type == "event" and each.direction == "out"), -1)
