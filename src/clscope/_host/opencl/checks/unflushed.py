"""Finds a wait for a command that itself waits for another queue's command, which nobody has flushed.

A driver may hold commands back until their queue is flushed, and a wait flushes only the queue that it waits
on. The flush may come at any time before the host blocks, so that is when this is judged.
"""

from __future__ import annotations

from collections.abc import Sequence

from clscope._findings.record import FindingRecord
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.queues import CrossQueueWait, Event


def note_waits(caller: Caller, event: Event) -> None:
    """Give a new command the flushes that it needs, on account of its own wait list or earlier commands."""
    waits = [wait for earlier in event.after for wait in earlier.needs_flush]
    waits += [
        CrossQueueWait(earlier.queue, earlier.number, earlier.origin, event.origin, caller.host)
        for earlier in event.wait_list
        if earlier.queue and earlier.queue is not event.queue
    ]
    if waits:
        # A flush submits a whole queue, so the latest of its commands stands for them all.
        latest = {wait.queue: wait for wait in sorted(waits, key=lambda wait: wait.number)}
        event.needs_flush = tuple(wait for wait in latest.values() if wait.number > wait.queue.flushed)


def check_flushed(caller: Caller, events: Sequence[Event]) -> None:
    """Flush the queues of the events that the host blocks on, and report any other that needs it."""
    for event in events:
        if event.queue:
            event.queue.flush()
    for event in events:
        for wait in event.needs_flush:
            # Where several threads take part, another may be about to flush.
            if wait.number > wait.queue.flushed and wait.thread is caller.host is wait.queue.thread:
                caller.report(None, _hazard(caller, wait))
                wait.queue.flush()  # or every later wait repeats it


def _hazard(caller: Caller, wait: CrossQueueWait) -> FindingRecord:
    message = (
        f"{wait.waiter.function} waits for the event of {wait.awaited.function} on another queue,"
        " which nobody has flushed"
    )
    places = (
        *wait.waiter.locations("this command waits"),
        *wait.awaited.locations("for this one, which may never be submitted"),
    )
    notes = (
        f"on a driver that holds commands until a flush, {caller.name} never returns",
        f"help: call clFlush on the queue of {wait.awaited.function} before {caller.name}",
        *wait.waiter.notes(),
    )
    return FindingRecord("hazards", "unflushed-queue", message, locations=places, notes=notes)
