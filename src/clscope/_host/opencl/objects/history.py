"""Which commands have touched a piece of memory, for as long as they could still race with a new one."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clscope._device.launch import Footprint, Launch, Span
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.ordering import CommandChain
from clscope._host.opencl.regions import ByteRegion
from clscope._ir.module import Parameter

MOST_CHAINS = 1024
MOST_UNRECORDED = 256


class CommandAccess(NamedTuple):
    """What a command did to one piece of memory. For a launch, `kernel` and `argument` name it."""

    event: Event
    read: tuple[Span, ...]
    written: tuple[Span, ...]
    kernel: str = ""
    argument: str = ""

    @classmethod
    def to(cls, region: ByteRegion, event: Event, *, writes: bool) -> CommandAccess:
        return cls(event, (), region.spans()) if writes else cls(event, region.spans(), ())

    @property
    def who(self) -> str:
        return f"kernel `{self.kernel}`" if self.kernel else self.event.origin.function


def name_of_argument(parameters: Sequence[Parameter], index: int) -> str:
    """Return an argument's name. Those after a kernel's own are the SVM that stored pointers lead to."""
    return parameters[index].name if index < len(parameters) else "a stored pointer"


class UnrecordedLaunch:
    """A launch that has not recorded which bytes it touched, as nothing could race with it at the time.

    `launch` is None once it has been let go, to free its buffers. `footprints` come from running it again.
    """

    __slots__ = ("event", "footprints", "kernel", "launch", "parameters")

    def __init__(self, event: Event, launch: Launch) -> None:
        self.event, self.kernel = event, launch.kernel
        self.parameters = launch.program.module.kernels[launch.kernel].parameters
        self.launch: Launch | None = launch
        self.footprints: Mapping[int, Footprint] | None = None


class AccessHistory:
    """The accesses to one piece of memory by commands that the host does not yet know to have ended.

    `unrecorded` has the last launches from before the context could run commands side by side, each with the
    index of the argument that the memory was. There is one more than is kept whole, so that a loss shows.
    """

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self._chains: dict[CommandChain, OrderedDict[object, CommandAccess]] = {}
        self.unrecorded = deque[tuple[UnrecordedLaunch, int]](maxlen=MOST_UNRECORDED + 1)

    def add(self, new: CommandAccess) -> bool:
        """Remember an access. Return False if the oldest chain of commands was forgotten to make room."""
        if (accesses := self._chains.get(chain := new.event.clock.chain)) is None:
            accesses = self._chains[chain] = OrderedDict()
        # Whatever races with the same access earlier on the chain races with this one too, so keep the later.
        same_access = (new.read, new.written, new.kernel, new.argument)
        accesses.pop(same_access, None)
        accesses[same_access] = new
        if len(self._chains) <= MOST_CHAINS:
            return True
        del self._chains[next(iter(self._chains))]
        return False

    def events(self) -> list[Event]:
        """Return the last command of each chain that has touched the memory."""
        latest = [next(reversed(each.values())).event for each in self._chains.values()]
        return [*latest, self.unrecorded[-1][0].event] if self.unrecorded else latest

    def unordered_with(self, new: CommandAccess) -> Iterator[CommandAccess]:
        """Yield the accesses that are not certain to end before `new`, and forget those known to be over."""
        for chain, accesses in list(self._chains.items()):
            while accesses and accesses[oldest := next(iter(accesses))].event.clock.host_knows_ended():
                del accesses[oldest]
            if not accesses:
                del self._chains[chain]
            for earlier in reversed(accesses.values()):
                if new.event.clock.follows(earlier.event.clock):
                    break
                yield earlier
