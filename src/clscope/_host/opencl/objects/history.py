"""Which commands have touched a piece of memory, for as long as they could still race with a new one."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from clscope._device.launch import Footprint, Launch
from clscope._device.spans import Span
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.ordering import CommandChain
from clscope._host.opencl.regions import ByteRegion
from clscope._host.opencl.span_index import SpanIndex
from clscope._ir.module import Parameter

MOST_CHAINS = 1 << 16
_FEW = 16  # so many chains, or unordered accesses, are quicker to go through than to look up
MOST_UNRECORDED = 256


class CommandAccess(NamedTuple):
    """What a command did to one piece of memory. For a launch, `kernel` and `argument` name it."""

    event: Event
    read: Sequence[Span]
    written: Sequence[Span]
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

    def __init__(self, event: Event, launch: Launch, parameters: Sequence[Parameter]) -> None:
        self.event, self.kernel, self.parameters = event, launch.kernel, parameters
        self.launch: Launch | None = launch
        self.footprints: Mapping[int, Footprint] | None = None


class _Extent:
    """From the first to the last of the bytes that an access has read, or of those that it has written."""

    __slots__ = ("access", "end", "start")

    def __init__(self, access: CommandAccess, spans: Sequence[Span]) -> None:
        self.access, self.start, self.end = access, spans[0][0], spans[-1][1]


class AccessHistory:
    """The accesses to one piece of memory by commands that the host does not yet know to have ended.

    `unrecorded` has the last launches from before the context could run commands side by side, each with the
    index of the argument that the memory was. There is one more than is kept whole, so that a loss shows.
    """

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self._chains: dict[CommandChain, OrderedDict[object, CommandAccess]] = {}
        self._extents: dict[int, list[tuple[SpanIndex[_Extent], _Extent]]] = {}  # by the access's `id`
        self._reads, self._writes = SpanIndex[_Extent](), SpanIndex[_Extent]()
        self._sweep_at = _FEW
        self.unrecorded = deque[tuple[UnrecordedLaunch, int]](maxlen=MOST_UNRECORDED + 1)

    def add(self, new: CommandAccess) -> bool:
        """Remember an access. Return False if the oldest chain of commands was forgotten to make room."""
        if (accesses := self._chains.get(chain := new.event.clock.chain)) is None:
            accesses = self._chains[chain] = OrderedDict()
        # Whatever races with the same access earlier on the chain races with this one too, so keep the later.
        same_access = (new.read, new.written, new.kernel, new.argument)
        if earlier := accesses.pop(same_access, None):
            self._remove_extents(earlier)
        accesses[same_access] = new
        extents = self._extents[id(new)] = []
        for index, spans in ((self._reads, new.read), (self._writes, new.written)):
            if spans:
                index.add(extent := _Extent(new, spans))
                extents.append((index, extent))
        if len(self._chains) <= MOST_CHAINS:
            return True
        for oldest in self._chains.pop(next(iter(self._chains))).values():
            self._remove_extents(oldest)
        return False

    def events(self) -> list[Event]:
        """Return the last command of each chain that has touched the memory."""
        latest = [next(reversed(each.values())).event for each in self._chains.values()]
        return [*latest, self.unrecorded[-1][0].event] if self.unrecorded else latest

    def unordered_with(self, new: CommandAccess) -> Iterable[CommandAccess]:
        """Return the accesses that are not certain to end before `new`. Those far from it may be left out."""
        if len(self._chains) <= _FEW or len(self._chains) > self._sweep_at:
            self._forget_ended()
            self._sweep_at = 2 * len(self._chains)
        conflicts = ((self._writes, new.written), (self._writes, new.read), (self._reads, new.written))
        for index, spans in conflicts:
            if spans and index.has_overlapping(spans[0][0], spans[-1][1]):
                break
        else:
            return ()
        if len(self._chains) <= _FEW and len(few := list(islice(self._by_chain(new), _FEW))) < _FEW:
            return few
        near = (
            each
            for index, spans in conflicts
            if spans
            for each in index.overlapping(spans[0][0], spans[-1][1])
        )
        accesses = {id(each.access): each.access for each in near}.values()
        return [each for each in accesses if not new.event.clock.follows(each.event.clock)]

    def _by_chain(self, new: CommandAccess) -> Iterator[CommandAccess]:
        for accesses in self._chains.values():
            for earlier in reversed(accesses.values()):
                if new.event.clock.follows(earlier.event.clock):
                    break
                yield earlier

    def _forget_ended(self) -> None:
        for chain in [each for each in self._chains if each.known]:
            accesses = self._chains[chain]
            while accesses and accesses[oldest := next(iter(accesses))].event.clock.host_knows_ended():
                self._remove_extents(accesses.pop(oldest))
            if not accesses:
                del self._chains[chain]

    def _remove_extents(self, access: CommandAccess) -> None:
        for index, extent in self._extents.pop(id(access)):
            index.remove(extent)
