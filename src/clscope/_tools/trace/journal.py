"""The journal: the ring of records in which the layer tells of each call. The shim's `layer.h` writes it.

A round trip to this process costs more than most OpenCL calls do. So the layer writes a record as a call is
entered and another as it is left, in memory that both processes share, and goes on. The records of all
threads are in one order, and they outlive a crash. When the tracer has to change a call or use the driver,
the thread rings after writing its record, and waits.
"""

from __future__ import annotations

import mmap
import struct
import tempfile
from collections.abc import Iterator
from enum import IntFlag
from typing import NamedTuple

from clscope._host.shim.protocol import Host
from clscope._host.shim.signatures import SIGNATURES

ENTER, LEAVE, STAMPS, MESSAGE = range(4)
SKIP, TRAP, EXIT = 1, 2, 4  # orders to a waiting thread

_RECORDS, _RECORD_SIZE, _TABLE = 4096, 512, 256
_BEGUN, _WRITTEN, _READ = range(3)
_MODES = 24
_EVENT_PARAMETERS = _MODES + _TABLE
_FIRST_RECORD = _EVENT_PARAMETERS + _TABLE
_RECORD = struct.Struct("=10Qq14Q")

# The parts of a waiting thread's frame.
FRAME_RESULT, FRAME_ARGS, FRAME_SCRATCH, SCRATCH_SIZE = 72, 88, _RECORD_SIZE, 2048


class Mode(IntFlag):
    """What the layer does about a function. With none of these, it only passes the call on."""

    WATCH = 1
    WAIT = 2
    TIME = 4  # hold the command's event, and report its time stamps
    SWEEP = 8  # afterwards, look at every event that is held
    CONDITIONAL = 16


class Record(NamedTuple):
    """`frame` is 0 unless the thread is waiting. Times are nanoseconds of the monotonic clock."""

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
    def __init__(self, host: Host, map_journal: int, path_buffer: int, modes: list[Mode]) -> None:
        """Make a journal, and have the host map it. Raises OSError if either cannot be done."""
        with tempfile.NamedTemporaryFile(prefix="clscope-journal-") as file:
            file.write(bytes(_FIRST_RECORD + _RECORDS * _RECORD_SIZE))
            file.flush()
            self._memory = mmap.mmap(file.fileno(), 0)
            for signature, mode in zip(SIGNATURES, modes, strict=True):
                event = next(
                    (i for i, p in enumerate(signature.parameters) if p[1:3] == ("event", "out")), -1
                )
                self._memory[_MODES + signature.slot] = mode
                self._memory[_EVENT_PARAMETERS + signature.slot] = event & 0xFF
            host.post(path_buffer, file.name.encode(errors="surrogateescape") + b"\0")
            if not host.invoke(map_journal, path_buffer):
                raise OSError(f"it cannot open {file.name}")
        self._counters = memoryview(self._memory)[:_MODES].cast("Q")

    def take(self, *, ended: bool = False) -> Iterator[Record]:
        """Yield the new records. If the process has `ended`, they include one that it died writing."""
        counters, memory = self._counters, self._memory
        for number in range(counters[_READ], counters[_BEGUN if ended else _WRITTEN]):
            start = _FIRST_RECORD + number % _RECORDS * _RECORD_SIZE
            words = _RECORD.unpack_from(memory, start)
            attached = memory[start + _RECORD.size : start + _RECORD.size + words[8]]
            counters[_READ] = number + 1
            yield Record._make((*words[:8], words[9], words[10], words[11:], attached))
