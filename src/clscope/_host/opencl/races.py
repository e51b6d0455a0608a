"""Races between commands, and between a command and the host.

Each piece of memory remembers the bytes that commands have touched, until the host knows they have ended.
A new command is compared with those that it is not ordered after. The order in which they happen to run
plays no part, so a race is found although commands run one at a time.
"""

from __future__ import annotations

import threading
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from clscope._device.launch import Span
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call import Call
from clscope._host.opencl.ordering import Chain
from clscope._host.opencl.regions import Region, overlap
from clscope._host.opencl.scheduler import Event
from clscope._host.shim.protocol import BadPointer

_MOST_CHAINS = 1024
_CHUNK = 1 << 20


class Access(NamedTuple):
    """What a command did to one piece of memory. For a launch, `kernel` and `argument` name it."""

    event: Event
    read: tuple[Span, ...]
    written: tuple[Span, ...]
    kernel: str = ""
    argument: str = ""

    @classmethod
    def to(cls, region: Region, event: Event, *, writes: bool) -> Access:
        return cls(event, (), region.spans()) if writes else cls(event, region.spans(), ())

    @property
    def who(self) -> str:
        return f"kernel `{self.kernel}`" if self.kernel else self.event.origin.call


class History:
    """`unrecorded` is the last launch from before the context could run commands side by side."""

    def __init__(self, noun: str = "host memory") -> None:
        self._noun = noun
        self._chains: dict[Chain, dict[object, Access]] = {}
        self.unrecorded: Access | None = None

    def add(self, call: Call, new: Access) -> None:
        stamp = new.event.stamp
        if self.unrecorded and not stamp.follows(self.unrecorded.event.stamp):
            call.process.device.notice(
                f"{self.unrecorded.who} and {new.who} use one {self._noun}, and nothing orders them."
                " They were not checked for a race, as the second queue was made after the launch."
            )
        for earlier in self._unordered(new):
            self._compare(call, earlier, new)
        own = self._chains.setdefault(stamp.chain, {})
        own.pop(
            key := new[1:], None
        )  # whatever races with the same access earlier on the chain, races with this
        own[key] = new
        if len(self._chains) > _MOST_CHAINS:
            del self._chains[next(iter(self._chains))]
            call.process.device.notice(
                f"only the last {_MOST_CHAINS:,} unordered commands are checked for races"
            )

    def events(self) -> list[Event]:
        """Return the last command of each chain that has touched the memory."""
        latest = [self.unrecorded, *(next(reversed(each.values())) for each in self._chains.values())]
        return [access.event for access in latest if access]

    def _unordered(self, new: Access) -> Iterator[Access]:
        for chain, accesses in list(self._chains.items()):
            while accesses and accesses[oldest := next(iter(accesses))].event.stamp.is_known():
                del accesses[oldest]
            if not accesses:
                del self._chains[chain]
            for earlier in reversed(accesses.values()):
                if new.event.stamp.follows(earlier.event.stamp):
                    break
                yield earlier

    def _compare(self, call: Call, earlier: Access, new: Access) -> None:
        for first, second, shared in (
            ("written", "written", overlap(earlier.written, new.written)),
            ("written", "read", overlap(earlier.written, new.read)),
            ("read", "written", overlap(earlier.read, new.written)),
        ):
            if shared:
                call.report(new.event.context, self._finding(earlier, first, new, second, shared))
                return

    def _finding(self, earlier: Access, first: str, new: Access, second: str, shared: Span) -> FindingRecord:
        name = new.argument or earlier.argument
        subject = f"the {self._noun} `{name}`" if name else f"the same {self._noun}"
        message = (
            f"{subject} is {first} by {earlier.who} and {second} by {new.who}, and nothing orders the two"
        )
        style = "#x" if self._noun == "host memory" else ","
        queues = "one out-of-order queue" if earlier.event.queue is new.event.queue else "different queues"
        notes = (
            f"both touch bytes {shared[0]:{style}} to {shared[1] - 1:{style}}",
            *(
                f"it is the argument `{each.argument}` of {each.who}"
                for each in (earlier, new)
                if each.argument
            ),
            f"the commands are on {queues}",
            "help: put the first one's event in the second one's wait list",
            *earlier.event.origin.notes(),
            *new.event.origin.notes(),
        )
        places = (
            *new.event.origin.locations(f"{second} by this command"),
            *earlier.event.origin.locations(f"{first} by this command"),
        )
        kernel = new.kernel or earlier.kernel or None
        return FindingRecord(
            "races", "between-commands", message, kernel, 1, places, tuple(dict.fromkeys(notes))
        )


class _Upload(NamedTuple):
    event: Event
    source: Region
    checksum: int


class Uploads:
    """The host memory of non-blocking writes, which must stay as it is until the host knows of their end."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # held during a check, so that no other thread's wait returns before it
        self._pending: list[_Upload] = []

    def watch(self, call: Call, event: Event, source: Region) -> None:
        with self._lock:
            self._pending.append(_Upload(event, source, _checksum(call, source)))

    def check_ended(self, call: Call) -> None:
        """Check the writes whose end the host has just learnt of."""
        if self._pending:
            with self._lock:
                self._check(call, [each for each in self._pending if each.event.is_known()])

    def check_within(self, call: Call, start: int, end: int) -> None:
        """Check the writes from host memory that the driver itself is about to change or free."""
        if self._pending:
            with self._lock:
                self._check(
                    call, [up for up in self._pending if up.source.start < end and start < up.source.end]
                )

    def _check(self, call: Call, due: list[_Upload]) -> None:
        for upload in due:
            try:
                if _checksum(call, upload.source) != upload.checksum:
                    call.report(upload.event.context, _changed(call, upload, "changed"))
            except BadPointer:
                call.report(upload.event.context, _changed(call, upload, "freed"))
        checked = set(map(id, due))
        self._pending = [each for each in self._pending if id(each) not in checked]


def _checksum(call: Call, region: Region) -> int:
    total, scratch = 0, memoryview(bytearray(min(region.size, _CHUNK)))
    for start, end in region.spans():
        for address in range(start, end, _CHUNK):
            call.host.read_into(address, part := scratch[: end - address])
            total = zlib.crc32(part, total)
    return total


def _changed(call: Call, upload: _Upload, fate: str) -> FindingRecord:
    origin = upload.event.origin
    message = f"host memory is {fate} while a non-blocking {origin.call} may still be reading it"
    notes = (
        f"the {upload.source.size:,} bytes were {fate} between that call and {call.name}",
        "help: wait for the write's event first, or make the write blocking",
        *origin.notes(),
    )
    places = origin.locations("the memory is this command's until it ends")
    return FindingRecord("races", "host-memory", message, locations=places, notes=notes)
