"""What is known of the traced program's objects.

An object is remembered after its last release, until its handle is used again: the driver may keep it alive
for others that need it, and if it does not, the program's mistake can be named.
"""

from __future__ import annotations

import itertools
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from clscope._base.constants import DeviceInfo
from clscope._tools.trace.driver import RealDriver

_RELEASED_EVENTS = 4096  # how many are remembered


@dataclass(eq=False)
class TracedObject:
    """An object of the traced program.

    `kind` is the handle's type in the table of signatures. `references` counts the program's own.
    """

    kind: str
    handle: int
    made_by: str
    context: int = 0
    references: int = 1

    def __str__(self) -> str:
        return f"{self.kind} {self.handle:#x}"


@dataclass(eq=False)
class TracedQueue(TracedObject):
    """A command queue. `number` counts the queues from 1, in the order in which they were made."""

    number: int = 0
    device: int = 0
    properties: int = 0


@dataclass(eq=False)
class TracedMemory(TracedObject):
    """A buffer, an image or shared virtual memory. A `parent` holds this one's bytes, from `origin`."""

    number: int = 0
    size: int = 0
    flags: int = 0
    is_image: bool = False
    parent: TracedMemory | None = None
    origin: int = 0
    maps: int = 0

    @property
    def root(self) -> TracedMemory:
        return self.parent.root if self.parent else self

    def __str__(self) -> str:
        return f"{'image' if self.is_image else 'buffer'} {self.handle:#x} ({self.size} bytes)"


@dataclass(eq=False)
class TracedProgram(TracedObject):
    """An OpenCL program. `hash` is of what the host gave; `code` is what the driver got, in `language`."""

    number: int = 0
    hash: int = 0
    language: str = "binary"
    code: bytes = b""
    builds: int = 0
    options: bytes = b""
    headers: dict[bytes, bytes] = field(default_factory=dict)
    specialisations: dict[int, bytes] = field(default_factory=dict)  # by `SpecId`, as the host has set them
    built_with: dict[int, bytes] = field(default_factory=dict)  # and as they were at the last build
    inputs: tuple[TracedProgram, ...] = ()

    def units(self) -> list[TracedProgram]:
        """Return the programs that were linked to make this one, or else itself."""
        return (
            [unit for each in self.inputs for unit in each.units()] if self.language == "linked" else [self]
        )


class TracedArgument(NamedTuple):
    """What a kernel's argument has been set to.

    `value` is None for local memory. `target` is the object that it names, or points `offset` into.
    """

    size: int
    value: bytes | None
    target: TracedObject | None = None
    offset: int = 0


@dataclass(eq=False)
class TracedKernel(TracedObject):
    """A kernel. `title` is its name as it is shown, which may be demangled."""

    name: str = ""
    title: str = ""
    program: TracedProgram | None = None
    arguments: dict[int, TracedArgument] = field(default_factory=dict)
    indirect_svm: tuple[TracedMemory, ...] = ()  # what clSetKernelExecInfo has declared
    reaches_system_memory: bool = False  # whether that is all of the host's memory

    def other_svm(self) -> list[TracedMemory]:
        """Return the living SVM that is declared to the kernel, and is not an argument."""
        given = [memory for _, memory in self.memory()]
        return [each for each in dict.fromkeys(self.indirect_svm) if each.references and each not in given]

    def memory(self) -> list[tuple[int, TracedMemory]]:
        """Return the living buffers and images among the arguments, with their indices."""
        targets = [(index, self.arguments[index].target) for index in sorted(self.arguments)]
        return [
            (index, each) for index, each in targets if isinstance(each, TracedMemory) and each.references > 0
        ]

    def __str__(self) -> str:
        return f"kernel `{self.title}`"


_Kind = TypeVar("_Kind", bound=TracedObject)


class TracedObjects:
    """The table of one traced process's objects."""

    def __init__(self) -> None:
        self.by_handle: dict[int, TracedObject] = {}
        self.shared_memory: dict[int, TracedMemory] = {}  # by address
        self.names: dict[int, str] = {}  # of platforms and devices
        self.open_user_events: set[int] = set()
        self.memory_numbers, self.program_numbers = itertools.count(), itertools.count()
        self.queue_numbers = itertools.count(1)
        self._released_events: deque[TracedObject] = deque()

    def add(self, made: _Kind) -> _Kind:
        self.by_handle[made.handle] = made
        return made

    def svm_at(self, address: int) -> TracedMemory | None:
        known = list(self.shared_memory.values())
        return next((each for each in known if 0 <= address - each.handle < each.size), None)

    def find(self, handle: int, kind: type[_Kind]) -> _Kind | None:
        found = self.by_handle.get(handle)
        return found if isinstance(found, kind) else None

    def release(self, released: TracedObject) -> None:
        released.references -= 1
        if released.kind == "event" and not released.references:
            self._released_events.append(released)
            if len(self._released_events) > _RELEASED_EVENTS:
                oldest = self._released_events.popleft()
                if self.by_handle.get(oldest.handle) is oldest and not oldest.references:
                    del self.by_handle[oldest.handle]

    def kernel_title(self, handle: int) -> str:
        kernel = self.find(handle, TracedKernel)
        return kernel.title if kernel else ""

    def device_name(self, driver: RealDriver, device: int) -> str:
        if device not in self.names:
            self.names[device] = driver.text(DeviceInfo.DEVICE_NAME, device)
        return self.names[device]
