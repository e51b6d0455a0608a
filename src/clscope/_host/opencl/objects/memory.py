"""Memory objects, which are buffers and images: their storage and their flags."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.constants import MemFlag, MemType, Status, names_of
from clscope._device.launch import Image, Mapped
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._host.opencl.objects.history import AccessHistory
from clscope._host.opencl.regions import ByteRegion
from clscope._ir.module import Parameter
from clscope._session.device import Device

# Plain integers, as every transfer and launch tests them.
READ_WRITE = int(MemFlag.MEM_READ_WRITE)
WRITE_ONLY = int(MemFlag.MEM_WRITE_ONLY)
READ_ONLY = int(MemFlag.MEM_READ_ONLY)
USE_HOST_PTR = int(MemFlag.MEM_USE_HOST_PTR)
ALLOC_HOST_PTR = int(MemFlag.MEM_ALLOC_HOST_PTR)
COPY_HOST_PTR = int(MemFlag.MEM_COPY_HOST_PTR)
HOST_WRITE_ONLY = int(MemFlag.MEM_HOST_WRITE_ONLY)
HOST_READ_ONLY = int(MemFlag.MEM_HOST_READ_ONLY)
HOST_NO_ACCESS = int(MemFlag.MEM_HOST_NO_ACCESS)

_KERNEL_ACCESS = READ_WRITE | WRITE_ONLY | READ_ONLY
_HOST_POINTER = USE_HOST_PTR | ALLOC_HOST_PTR | COPY_HOST_PTR
_HOST_ACCESS = HOST_WRITE_ONLY | HOST_READ_ONLY | HOST_NO_ACCESS


class KernelUse(NamedTuple):
    """A kernel, and the parameter as which it was given some memory."""

    kernel: str
    parameter: Parameter


class Storage:
    """The bytes of a memory object, which its sub-buffers share.

    `host_address` is where the host sees them when they are mapped: in its own memory if that `is_lent` with
    CL_MEM_USE_HOST_PTR, and otherwise in pages that are made at the first map that gets none of its own.
    `last_use` is kept while some bytes are undefined. If a launch with them `had_faults`, those explain why.
    """

    is_lent = had_faults = False
    is_svm = is_fine_grained = False
    last_use: KernelUse | None = None

    def __init__(self, device: Device, size: int, noun: str) -> None:
        try:
            self.allocation = device.allocate(size)
        except OSError as error:
            raise ApiError(
                Status.MEM_OBJECT_ALLOCATION_FAILURE, f"{size:,} bytes: {error.strerror}"
            ) from None
        self.history = AccessHistory(noun)
        self.host_address = 0
        self.mapped: list[Mapped] = []


class MappedRegion(NamedTuple):
    """A region that the host holds mapped, as it lies in the storage and in the host."""

    inside: ByteRegion
    outside: ByteRegion
    flags: int


class MemoryObject(ApiObject):
    """A `cl_mem`, which is a buffer or an image: `size` bytes of its storage, from `offset`.

    An image has a `layout`, and `host_pitches` for its rows and slices where the host sees it.
    """

    noun, invalid = "memory object", Status.INVALID_MEM_OBJECT

    type = MemType.MEM_OBJECT_BUFFER
    layout: Image | None = None
    host_pitches = (0, 0)
    parent: MemoryObject | None = None
    offset = 0

    def __init__(self, context: Context, flags: int, size: int, storage: Storage) -> None:
        self.context, self.flags, self.size, self.storage = context, flags, size, storage
        self.in_use = size  # a pool may have handed out fewer bytes than there are
        self.mappings: list[MappedRegion] = []
        self.destructors: list[tuple[int, int]] = []  # each a function and its `user_data`

    def parents(self) -> tuple[ApiObject, ...]:
        return (self.parent or self.context,)

    def check_host_may(self, *, read: bool = False, write: bool = False) -> None:
        forbidding = HOST_WRITE_ONLY | HOST_NO_ACCESS if read else 0
        if write:
            forbidding |= HOST_READ_ONLY | HOST_NO_ACCESS
        if flag := self.flags & forbidding:
            raise InvalidOperation(f"the memory object was made with {names_of(flag, MemFlag)}")


def check_flags(flags: int) -> None:
    if unknown := flags & ~(_KERNEL_ACCESS | _HOST_POINTER | _HOST_ACCESS):
        raise InvalidValue(f"`flags` has {names_of(unknown, MemFlag)}, which OpenCL 1.2 does not")
    for exclusive in (
        _KERNEL_ACCESS,
        _HOST_ACCESS,
        USE_HOST_PTR | ALLOC_HOST_PTR,
        USE_HOST_PTR | COPY_HOST_PTR,
    ):
        if (flags & exclusive).bit_count() > 1:
            raise InvalidValue(f"the flags {names_of(flags & exclusive, MemFlag)} exclude each other")


def check_host_pointer(flags: int, pointer: int) -> None:
    wanted = flags & (USE_HOST_PTR | COPY_HOST_PTR)
    if wanted and not pointer:
        raise ApiError(Status.INVALID_HOST_PTR, f"`host_ptr` is NULL, with {names_of(wanted, MemFlag)}")
    if pointer and not wanted:
        reason = "`host_ptr` is given, with neither CL_MEM_USE_HOST_PTR nor CL_MEM_COPY_HOST_PTR"
        raise ApiError(Status.INVALID_HOST_PTR, reason)


def part_of_buffer(buffer: MemoryObject, flags: int, start: int, size: int) -> MemoryObject:
    """Return a memory object for part of a buffer. It inherits the flags that it is not given."""
    check_flags(flags)
    if flags & _HOST_POINTER:
        raise InvalidValue(
            f"{names_of(flags & _HOST_POINTER, MemFlag)} can only be inherited from the buffer"
        )
    for group, restricting in ((_KERNEL_ACCESS, WRITE_ONLY | READ_ONLY), (_HOST_ACCESS, _HOST_ACCESS)):
        inherited, given = buffer.flags & group, flags & group
        if inherited & restricting and given not in (0, inherited, HOST_NO_ACCESS):
            raise InvalidValue(
                f"{names_of(given, MemFlag)} goes against the buffer's {names_of(inherited, MemFlag)}"
            )
        flags |= given or inherited
    view = MemoryObject(buffer.context, flags | buffer.flags & _HOST_POINTER, size, buffer.storage)
    view.parent, view.offset = buffer, buffer.offset + start
    return view
