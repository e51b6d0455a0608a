"""A launch, and the interface of the engines that run one."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from clscope._base.indices import Index
from clscope._device.faults import Fault, Party
from clscope._device.memory import Allocation
from clscope._device.program import LinkedProgram
from clscope._device.spans import Span
from clscope._ir.ordering import Ordering
from clscope._ir.values import OFFSET_BITS


class Mapped(NamedTuple):
    """Bytes of an allocation that the host holds mapped."""

    start: int
    end: int
    for_writing: bool


class Image(NamedTuple):
    """How an image's pixels lie in its buffer. Layers count as `depth`; an unused extent is 1."""

    width: int
    height: int
    depth: int
    order: int
    data_type: int
    pixel_size: int
    row_pitch: int
    slice_pitch: int


class SvmUse(NamedTuple):
    """An SVM allocation, as one launch finds it. `history` gives notes on where it was made and freed."""

    number: int  # which allocation of its context it is, counting from 1
    size: int
    state: Literal["declared", "undeclared", "freed"] = "declared"
    history: Callable[[], tuple[str, ...]] = tuple


class BufferArgument(NamedTuple):
    """A buffer, sub-buffer, image, SVM allocation or variable of the program, as a kernel's argument.

    The last two have an `address`, which pointers to them keep outside the launch. An SVM argument is its
    whole allocation, and the kernel's pointer is `lead` bytes into that. One that is freed has no bytes.
    """

    allocation: Allocation
    offset: int
    size: int
    readable: bool = True
    writable: bool = True
    mapped: tuple[Mapped, ...] = ()
    image: Image | None = None
    address: int = 0
    lead: int = 0
    svm: SvmUse | None = None

    def is_same_buffer(self, other: Argument) -> bool:
        return isinstance(other, BufferArgument) and other._replace(lead=self.lead) == self


class LocalMemory(NamedTuple):
    """The bytes of local memory that a `local` pointer argument gives each group."""

    size: int


# None is a null pointer. Bytes are a value, a struct or, as a little-endian I64, a sampler.
Argument = BufferArgument | LocalMemory | bytes | None


class Range(NamedTuple):
    """An ND-range. Unused dimensions have size 1.

    `local_size` is the size that was enqueued. Where it does not divide the global size, the last group
    along that dimension is *short*. Work-items are numbered within the size that their group really has.
    """

    dimensions: int
    global_size: Index
    local_size: Index
    offset: Index = (0, 0, 0)

    @property
    def groups(self) -> Index:
        (gx, gy, gz), (lx, ly, lz) = self.global_size, self.local_size
        return -(-gx // lx), -(-gy // ly), -(-gz // lz)

    def size_of(self, group_id: Index) -> Index:
        """Return the local size of one group."""
        parts = zip(group_id, self.local_size, self.global_size, strict=True)
        x, y, z = (min(size, whole - index * size) for index, size, whole in parts)
        return x, y, z

    def global_id(self, group: int, item: int) -> Index:
        """Return a work-item's global id from its group's number and its own. Numbers count x fastest."""
        group_id = unflatten(group, self.groups)
        parts = zip(self.offset, group_id, unflatten(item, self.size_of(group_id)), strict=True)
        x, y, z = (start + g * size + i for (start, g, i), size in zip(parts, self.local_size, strict=True))
        return x, y, z

    def group_id(self, global_id: Index) -> Index:
        x, y, z = ((i - o) // n for i, o, n in zip(global_id, self.offset, self.local_size, strict=True))
        return x, y, z

    def numbers_of(self, global_id: Index) -> tuple[int, int]:
        """Return the number of a work-item's group, and its own number in that group."""
        group_id = self.group_id(global_id)
        return flatten(group_id, self.groups), flatten(self.local_id(global_id), self.size_of(group_id))

    def local_id(self, global_id: Index) -> Index:
        x, y, z = ((i - o) % n for i, o, n in zip(global_id, self.offset, self.local_size, strict=True))
        return x, y, z


def flatten(index: Index, size: Index) -> int:
    """Return the number of a three-dimensional index, counting x fastest."""
    return index[0] + size[0] * (index[1] + size[1] * index[2])


def unflatten(number: int, size: Index) -> Index:
    """Return the three-dimensional index that has this number, counting x fastest."""
    return number % size[0], number // size[0] % size[1], number // (size[0] * size[1])


class Launch(NamedTuple):
    """One run of a kernel. With `footprints`, the engine records which bytes it reads and writes."""

    program: LinkedProgram
    kernel: str
    range: Range
    arguments: tuple[Argument, ...]
    footprints: bool = False
    sub_group_size: int = 32
    is_local_size_free: bool = False  # whether the host left it to the driver
    seed: int = 0  # of the order in which it runs; see `schedule.py`

    def object_of(self, index: int) -> int:
        """Return the number of the memory object that a pointer argument points to.

        Null is 0. Otherwise it is one more than the index of the first argument that is the same buffer.
        """
        argument, parameters = self.arguments[index], self.program.module.kernels[self.kernel].parameters
        if isinstance(argument, BufferArgument) and index < len(parameters):
            return next(
                number
                for number, (other, parameter) in enumerate(zip(self.arguments, parameters, strict=False), 1)
                if argument.is_same_buffer(other) and parameter.space is parameters[index].space
            )
        return 0 if argument is None else index + 1

    def pointer_of(self, index: int) -> int:
        """Return the pointer that an argument gives the kernel."""
        argument = self.arguments[index]
        lead = argument.lead if isinstance(argument, BufferArgument) else 0
        return (self.object_of(index) << OFFSET_BITS) + lead


class Footprint(NamedTuple):
    """Exactly the bytes of an argument's allocation that a launch touched, in ascending order."""

    read: Sequence[Span]
    written: Sequence[Span]


class Switch(NamedTuple):
    """A work-item being switched out after the atomic or volatile load at `site`. It has numbers, not ids."""

    group: int
    item: int
    site: int
    pointer: int  # in its integer form


MOST_SWITCHES = 1 << 18  # how many of its first switches a run keeps


class Run(NamedTuple):
    """What an engine reports of a launch.

    `stopped` is None if the launch ran to its end, and otherwise says where the unfinished work-items of the
    running groups were. `unchecked` names anything that the engine had to leave unchecked.
    """

    faults: tuple[Fault, ...] = ()
    # The calls of printf, as 64-bit words. Each is its site, the number of its arguments, and their bit
    # patterns, of which the format is the first. A pointer is in its integer form.
    printed: bytes = b""
    stopped: tuple[Party, ...] | None = None
    footprints: Mapping[int, Footprint] = {}  # by argument index
    counts: Mapping[int, int] = {}  # how often each site ran, if instructions are counted
    unchecked: tuple[str, ...] = ()
    ordering: Ordering = Ordering()
    # These two are known only for a seeded order.
    switches: Iterable[Switch] = ()
    is_stuck: bool = False  # whether it was stopped while all that could run had long only been waiting

    @property
    def has_news(self) -> bool:
        """Whether there is anything to report or to print."""
        return bool(self.faults or self.printed or self.counts or self.unchecked) or self.stopped is not None


class Control:
    """A handle with which other threads watch and stop a running launch. Native code shares its counters."""

    def __init__(self, number: int = 1) -> None:
        self.number = number  # which launch this is, counting from 1
        self.stop = ctypes.c_int32(0)
        self.groups_started = ctypes.c_int64(0)
        self.addresses = ctypes.addressof(self.stop), ctypes.addressof(self.groups_started)


class EngineOptions(NamedTuple):
    """What an engine is asked to do.

    `checks` names each check singly: it never has `all`, and it has `races` if it has `uniform-writes`.
    """

    checks: frozenset[str]
    threads: int = 1
    quick: bool = False  # run only the first and the last group
    count_instructions: bool = False


class Engine(Protocol):
    """Something that runs launches: the compiled engine, the interpreter, or a debugger around one."""

    def run(self, launch: Launch, control: Control) -> Run:
        """Run the launch, changing its buffers and their definedness."""

    def for_each_thread(self) -> Sequence[Engine]:
        """Return engines that can run launches side by side, unseen by any debugger or plugin."""
