"""The objects that pointers point to, and accesses to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clscope._base.indices import Index
from clscope._device.faults import Party
from clscope._device.launch import BufferArgument, Launch, LocalMemory
from clscope._device.memory import Allocation
from clscope._ir.module import Kernel
from clscope._ir.operations import Action
from clscope._ir.types import I64, Space
from clscope._ir.values import OFFSET_BITS, Variable


@dataclass(eq=False, slots=True, weakref_slot=True)
class ObjectRegion:
    """One object's bytes. A local object has a region in each group, and a private one in each lifetime."""

    space: Space
    data: memoryview
    buffer: BufferArgument | None = None

    @property
    def storage(self) -> Allocation | ObjectRegion:
        """What holds the bytes. Aliased arguments and sub-buffers have the same storage."""
        return self.buffer.allocation if self.buffer else self

    @property
    def start(self) -> int:
        """Where the region begins in its storage."""
        return self.buffer.offset if self.buffer else 0


@dataclass(eq=False, slots=True)
class Transfer:
    """One access: pieces of memory, each `width` bytes long, that are checked as a whole.

    `region` is None if the access is not made: it has a `problem`, or it is a misaligned atomic.
    """

    site: int
    work_item: Index
    action: Action
    space: Space
    object: int
    starts: Sequence[int]  # of the pieces, ascending, in bytes from the object's start
    width: int
    region: ObjectRegion | None = None
    problem: str | None = None
    misaligned_for: int = 0  # the alignment that the pointer needs, if it lacks it
    texel: tuple[int, ...] = ()  # the coordinates, if they lie outside an image
    read: bytes | None = None
    written: bytes | None = None
    is_read_only: bool = False  # an atomic load
    is_write_only: bool = False  # an atomic store
    undefined_address: bool = False  # set by the `uninit` check, which has then reported the access

    @property
    def size(self) -> int:
        """The distance from the first byte to the end of the last."""
        return self.starts[-1] + self.width - self.starts[0]

    @property
    def party(self) -> Party:
        return Party(self.site, self.work_item, self.action, self.object, self.starts[0], self.size)

    @property
    def changes_memory(self) -> bool:
        return self.region is not None and self.region.space is not Space.CONSTANT

    def gather(self, memory: memoryview) -> bytes:
        """Return the pieces of a region's data, or of its shadow, joined together."""
        return b"".join([memory[start : start + self.width] for start in self.starts])

    def scatter(self, memory: memoryview, content: bytes) -> None:
        """Write content to the pieces: the reverse of `gather`."""
        for index, start in enumerate(self.starts):
            memory[start : start + self.width] = content[index * self.width : (index + 1) * self.width]

    def load(self) -> bytes:
        """Read the pieces. A read that cannot be made gives no bytes, which stand for zeros."""
        self.read = self.gather(self.region.data) if self.region else b""
        return self.read

    def store(self, content: bytes) -> None:
        """Write the pieces, if that can be done, with zeros where the content runs out."""
        self.written = content
        if self.region and self.changes_memory:
            self.written = content.ljust(len(self.starts) * self.width, b"\0")
            self.scatter(self.region.data, self.written)


def zeroed(space: Space, size: int) -> ObjectRegion:
    return ObjectRegion(space, memoryview(bytearray(size)))


def addresses_of(kernel: Kernel, launch: Launch) -> dict[Variable, int]:
    """Return the pointer that each variable stands for."""
    return {
        variable: number << OFFSET_BITS if variable.argument is None else launch.pointer_of(variable.argument)
        for number, variable in enumerate(kernel.objects, 1)
    }


def launch_regions(
    kernel: Kernel, launch: Launch, addresses: Mapping[Variable, int]
) -> dict[int, ObjectRegion]:
    """Return the regions that all groups share, by object number."""
    regions = {}
    for number, variable in enumerate(kernel.objects, 1):
        content = variable.initial if variable.argument is None else launch.arguments[variable.argument]
        if isinstance(content, BufferArgument):
            data = content.allocation.data.view(content.offset, content.size)
            regions[number] = ObjectRegion(variable.space, data, content)
        elif isinstance(content, bytes):
            data = memoryview(bytearray(content.ljust(variable.size or 0, b"\0")))
            for offset, target, addend in variable.pointers:
                data[offset : offset + 8] = ((addresses[target] + addend) & I64.mask).to_bytes(8, "little")
            regions[number] = ObjectRegion(variable.space, data)
    return regions


def group_regions(kernel: Kernel, launch: Launch) -> dict[int, ObjectRegion]:
    """Return fresh local memory, by object number."""
    regions = {}
    for number, variable in enumerate(kernel.objects, 1):
        if variable.space is Space.LOCAL:
            argument = None if variable.argument is None else launch.arguments[variable.argument]
            size = argument.size if isinstance(argument, LocalMemory) else variable.size
            regions[number] = zeroed(Space.LOCAL, size or 0)
    return regions
