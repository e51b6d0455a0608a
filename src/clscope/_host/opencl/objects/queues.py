"""Command queues, and the events that stand for their commands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import monotonic_ns
from typing import NamedTuple

from clscope._base.constants import CommandType, ExecutionStatus, QueueFlag, Status
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._host.opencl.ordering import VectorClock
from clscope._host.shim.protocol import HostThread

# Plain integers, as every command tests them. A status counts down to COMPLETE, and an error is below that.
QUEUED = int(ExecutionStatus.QUEUED)
SUBMITTED = int(ExecutionStatus.SUBMITTED)
RUNNING = int(ExecutionStatus.RUNNING)
COMPLETE = int(ExecutionStatus.COMPLETE)
OUT_OF_ORDER = int(QueueFlag.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
PROFILING = int(QueueFlag.QUEUE_PROFILING_ENABLE)

# With no wait list, these wait for every earlier command of their queue.
_WAIT_FOR_ALL = (CommandType.COMMAND_MARKER, CommandType.COMMAND_BARRIER)
_LEAST_TO_PRUNE = 64

# What a command does. It returns an error code if it fails. It must reach the host through the caller that it
# is given, since the call that enqueued the command may have returned long ago.
Work = Callable[[Caller, "Event"], Status | None]
Wording = Callable[[CallSite], FindingRecord]  # makes a finding, given where its command was enqueued


class EventCallback(NamedTuple):
    """A function of the host's, to be called once an event has reached `status`."""

    status: int
    function: int
    user_data: int


class CrossQueueWait(NamedTuple):
    """A command's wait for command `number` of another `queue`. `thread` enqueued the one that waits."""

    queue: CommandQueue
    number: int
    awaited: CallSite
    waiter: CallSite
    thread: HostThread


class Event(ApiObject):
    """A `cl_event`: a command, or a user event.

    It has a handle only if the host asks for one, and a `clock` once it begins.
    """

    noun, invalid = "event", Status.INVALID_EVENT

    clock: VectorClock
    origin = CallSite("")
    status = SUBMITTED
    work: Work | None = None
    uses: Sequence[ApiObject] = ()
    after: Sequence[Event] = ()  # what must end first
    wait_list: Sequence[Event] = ()  # those of them whose failure is this command's too
    blockers = 0  # how many of `after` have not ended
    has_waited = False  # whether there were any at its enqueue
    callbacks: tuple[EventCallback, ...] = ()
    began = ended = 0
    number = 0  # its place among the commands of its queue, from 1
    needs_flush: tuple[CrossQueueWait, ...] = ()
    unplaced: list[Wording] | None = None  # findings that await `origin`, while the enqueue runs the command

    def __init__(self, context: Context, queue: CommandQueue | None, command: CommandType) -> None:
        self.context, self.queue, self.command = context, queue, command
        self.dependents: list[Event] = []
        self.queued = monotonic_ns()

    def parents(self) -> tuple[ApiObject, ...]:
        return (self.queue or self.context,)

    def report(self, caller: Caller, wording: Wording) -> None:
        """Report a finding about a running command.

        Finding a Python host's line takes its interpreter's lock, which another thread may hold while it
        waits for this command. So if the enqueue has not found the line yet, it does so afterwards.
        """
        if self.unplaced is None:
            caller.report(self.context.callback, wording(self.origin))
        else:
            self.unplaced.append(wording)

    def host_knows_ended(self) -> bool:
        """Say whether the host has learnt that the event has ended."""
        return self.status <= COMPLETE and self.clock.host_knows_ended()


class CommandQueue(ApiObject):
    """A `cl_command_queue`.

    Every new command waits for `barrier`, which in an in-order queue is the last command. `since_barrier`
    holds the commands of an out-of-order queue that no later one waits for. The first `flushed` of the
    `enqueued` commands are sure to have been submitted, and `thread` enqueued the last.
    """

    noun, invalid = "command queue", Status.INVALID_COMMAND_QUEUE

    def __init__(self, context: Context, properties: int) -> None:
        self.context, self.properties = context, properties
        self.barrier: list[Event] = []
        self.since_barrier: list[Event] = []
        self._prune_at = _LEAST_TO_PRUNE
        self.enqueued = self.flushed = 0
        self.thread: HostThread | None = None
        self.promises = b""  # those for the time after any of its commands, once they have been packed

    def flush(self) -> None:
        self.flushed = self.enqueued

    def is_retired(self) -> bool:
        """Say whether the host has released the queue, and knows that all its commands have ended."""
        return not self.references and all(
            each.host_knows_ended() for each in self.barrier + self.since_barrier
        )

    def place(self, event: Event) -> None:
        """Work out what a new command comes after. Hold the scheduler's lock."""
        self.enqueued = event.number = self.enqueued + 1
        event.after = after = [*self.barrier, *event.wait_list]
        if not self.properties & OUT_OF_ORDER:
            self.barrier = [event]
            return
        if event.command in _WAIT_FOR_ALL and not event.wait_list:
            after += self.since_barrier
            self.since_barrier = []
        if event.command == CommandType.COMMAND_BARRIER:
            self.barrier = [event]
        else:
            self.since_barrier.append(event)
        if len(self.since_barrier) > self._prune_at:
            self.since_barrier = [each for each in self.since_barrier if not each.host_knows_ended()]
            self._prune_at = _LEAST_TO_PRUNE + 2 * len(self.since_barrier)
