"""The Chrome trace: a JSON array with a record on each line, which Perfetto opens."""

from __future__ import annotations

import heapq
import json
import time
from collections.abc import Sequence

from clscope._tools.trace.files import TRACE, TraceFiles

Track = int | float | str  # a host thread's id, a queue's number plus a fraction, or a kernel's name

_STAGES = (
    ("Queued", "thread_state_runnable"),
    ("Submitted", "cq_build_running"),
    ("Execution", "thread_state_iowait"),
)
_AFTER_QUEUES = 10000


class ChromeTrace:
    """The trace file, written record by record. Times are given in nanoseconds of the monotonic clock."""

    def __init__(self, files: TraceFiles, name: str, pid: int, start: int) -> None:
        self._files, self._pid, self._start = files, pid, start
        self._named: set[Track] = set()
        self._lanes: dict[Track, list[tuple[int, int]]] = {}  # a heap of when each is free, and its number
        files.append(TRACE, "[\n")
        self._record("M", 0, "process_name", args={"name": name})
        since_epoch = time.time_ns() - (time.monotonic_ns() - start)
        self._record("M", 0, "clintercept_start_time", args={"start_time": since_epoch // 1000})

    def name_thread(self, thread: int, number: int) -> None:
        self.name_track(thread, f"Host Thread {thread}", number + _AFTER_QUEUES)

    def name_track(self, track: Track, name: str, position: int) -> None:
        if track not in self._named:
            self._named.add(track)
            self._record("M", track, "thread_name", args={"name": name})
            self._record("M", track, "thread_sort_index", args={"sort_index": str(position)})

    def free_lane(self, track: Track, title: str, start: int, end: int) -> Track:
        """Return the track, or a further one of its title if it is busy: Perfetto drops overlaps."""
        lanes = self._lanes.setdefault(track, [])
        lane = heapq.heappop(lanes)[1] if lanes and lanes[0][0] <= start else len(lanes)
        heapq.heappush(lanes, (end, lane))
        return f"{title} ({lane + 1})" if lane else track

    def span(self, track: Track, name: str, start: int, end: int, enqueue: int | None, **more: str) -> None:
        extra = more if enqueue is None else {**more, "args": {"id": enqueue}}
        self._record("X", track, name, f',"ts":{self._at(start)},"dur":{(end - start) / 1000:.3f}', **extra)

    def stages(self, track: Track, name: str, stamps: Sequence[int], enqueue: int) -> None:
        """Draw a command's three stages from its four time stamps."""
        for (stage, colour), start, end in zip(_STAGES, stamps[:-1], stamps[1:], strict=True):
            self.span(track, f"{name} ({stage})", start, end, enqueue, cname=colour)

    def flow(self, phase: str, track: Track, moment: int, enqueue: int) -> None:
        """Start (phase `s`) or finish (`f`) an arrow, just inside the span that begins at this moment."""
        self._record(
            phase, track, "Command", f',"cat":"Commands","bp":"e","ts":{self._at(moment + 1)}', id=enqueue
        )

    def close(self) -> None:
        self._files.append(TRACE, f'{{"ph":"M","name":"clintercept_eof","pid":{self._pid},"tid":0}}\n]\n')

    def _at(self, moment: int) -> str:
        return f"{(moment - self._start) / 1000:.3f}"

    def _record(self, phase: str, track: Track, name: str, times: str = "", **fields: object) -> None:
        """Write a record. Times come ready-made, since they are given to exactly three decimals."""
        head = _members({"ph": phase, "pid": self._pid, "tid": track, "name": name})
        self._files.append(TRACE, f"{{{head}{times}{',' if fields else ''}{_members(fields)}}},\n")


def _members(fields: dict[str, object]) -> str:
    return json.dumps(fields, separators=(",", ":"))[1:-1]
