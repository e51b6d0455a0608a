"""Shares a host's few hardware watchpoints between the bytes that it must not touch for a while."""

from __future__ import annotations

import errno
import os
import threading
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from clscope._findings.record import LocationRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.shim.protocol import HostThread
from clscope._host.shim.watchpoints import PER_THREAD, WIDEST, Watchpoint, code_at

# The C library's string functions load whole vectors, and so touch bytes this far from those that they use.
_OVERREACH = 256
_C_LIBRARY = ("libc.so", "libc-", "ld-", "ld.so")
_ALWAYS_WATCHED = 16  # times for each call site; after that, only each power of two
_FAIR_SHARE = 2


class Touch(NamedTuple):
    """An instruction of the host's that has touched forbidden bytes at `address`."""

    address: int
    site: CallSite

    def locations(self, label: str) -> tuple[LocationRecord, ...]:
        return self.site.locations(label) if self.site.file else ()

    def notes(self) -> tuple[str, ...]:
        if not self.site.file or self.locations(""):
            return ()
        return (f"the code that uses it is at {os.path.basename(self.site.file)}+{self.site.address:#x}",)


class Watch:
    """The watchpoints on the bytes from `start` to `end`, with the first touch that they have seen."""

    def __init__(self, thread: HostThread, start: int, end: int) -> None:
        self.thread, self._start, self._end = thread, start, end
        self.points: list[Watchpoint] = []
        self.touch: Touch | None = None

    def give_up_point(self) -> None:
        point = self.points.pop()
        is_far_inside = self._start + _OVERREACH <= point.address < self._end - _OVERREACH
        for instruction in point.close():
            file, address = code_at(self.thread.thread_id, instruction)
            if is_far_inside or not os.path.basename(file).startswith(_C_LIBRARY):
                self.touch = self.touch or Touch(point.address, CallSite("", file, address))
                break


class Watches:
    """The watches of one host process. Each is on the thread that made the call, where most uses are."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._active: list[Watch] = []  # oldest first
        self._times = Counter[CallSite]()
        self._refused = False

    def are_active(self) -> bool:
        return bool(self._active)

    def begin(self, caller: Caller, site: CallSite, start: int, end: int) -> Watch | None:
        """Watch the likeliest bytes of a span, unless a sanitizer in the host watches them all."""
        thread = caller.host
        with self._lock:
            self._times[site] = times = self._times[site] + 1
            if self._refused or thread.has_sanitizer or (times > _ALWAYS_WATCHED and times & (times - 1)):
                return None
            watch, places = Watch(thread, start, end), _likeliest(start, end)
            room = self._make_room(thread, min(len(places), _FAIR_SHARE))
            try:
                for address, size in list(places.items())[:room]:
                    watch.points.append(Watchpoint(thread.thread_id, address, size))
            except OSError as error:
                self._note_refusal(caller, error)
            if watch.points:
                self._active.append(watch)
                thread.revoke_promises()  # or the shim itself may read these bytes, as an argument
            return watch

    def end(self, watch: Watch | None) -> Touch | None:
        if not watch:
            return None
        with self._lock:
            if watch.points:
                self._active.remove(watch)
            while watch.points:
                watch.give_up_point()
        return watch.touch

    def close(self) -> None:
        for watch in list(self._active):
            self.end(watch)

    def _make_room(self, thread: HostThread, wanted: int) -> int:
        """Take watchpoints from the oldest of those that have most, and return how many are free."""
        rivals = [each for each in self._active if each.thread is thread]
        while (room := PER_THREAD - sum(len(each.points) for each in rivals)) < wanted:
            (richest := max(rivals, key=lambda each: len(each.points))).give_up_point()
            if not richest.points:
                self._active.remove(richest)
        return room

    def _note_refusal(self, caller: Caller, error: OSError) -> None:
        if error.errno in (errno.ENOSPC, errno.ESRCH):  # a debugger has them, or the thread has ended
            return
        self._refused = True
        if not caller.settings.quiet:
            caller.device.notice(
                f"this system gives no hardware watchpoints ({error.strerror}), so if the host loads from the"
                " target of an unfinished read, or from just past a mapped region, it gets poison and no"
                " finding; a host under AddressSanitizer or Valgrind has both reported"
            )


def _likeliest(start: int, end: int) -> Mapping[int, int]:
    """Return the addresses and the sizes of the pieces that a wrong host is likeliest to touch, in order."""
    last = max((end - 1) // WIDEST * WIDEST, start)
    middle = max((start + end) // 2 // WIDEST * WIDEST, start)
    second = min(start // WIDEST * WIDEST + WIDEST, last)
    return {address: end - address for address in (start, last, middle, second)}
