"""Shared virtual memory. A coarse-grained allocation is a buffer that is always mapped to one address."""

from __future__ import annotations

import mmap
from collections.abc import Sequence

from clscope._base.constants import CommandType, KernelExecInfo, MemFlag, MigrationFlag, Status
from clscope._device.limits import limits_of
from clscope._device.profiles import profile_of
from clscope._device.profiles.support import support_of
from clscope._host.opencl.answers import words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks import svm_use
from clscope._host.opencl.entry_points import maps, transfers
from clscope._host.opencl.entry_points.buffers import fill_pattern, stretch
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.memory import READ_ONLY, READ_WRITE, WRITE_ONLY, MemoryObject
from clscope._host.opencl.objects.programs import KernelObject
from clscope._host.opencl.objects.queues import CommandQueue, Event
from clscope._host.opencl.objects.svm import SvmStorage
from clscope._host.opencl.regions import ByteRegion

_ACCESS = READ_WRITE | READ_ONLY | WRITE_ONLY
# The kind of SVM that each further flag of an allocation needs.
_KINDS = {MemFlag.MEM_SVM_FINE_GRAIN_BUFFER: "fine_grain_buffer", MemFlag.MEM_SVM_ATOMICS: "atomics"}


def _kinds(call: ApiCall) -> Sequence[str]:
    if not (kinds := support_of(profile_of(call.settings)).svm):
        raise InvalidOperation("the device has no shared virtual memory")
    return kinds


def _find(call: ApiCall, context: Context, name: str, pointer: int, size: int = 0) -> SvmStorage | None:
    """Return the allocation that some bytes lie in, or None if they are other memory of the host's."""
    _kinds(call)
    if not pointer:
        raise InvalidValue(f"`{name}` is NULL")
    if storage := call.process.svm.at(pointer):
        if storage.context is not context:
            raise InvalidValue(f"`{name}` points to SVM of another context")
        svm_use.check_alive(call, storage, name)
        svm_use.check_inside(call, storage, name, pointer, size)
    return storage


def _require(call: ApiCall, context: Context, name: str, pointer: int, size: int = 0) -> SvmStorage:
    if storage := _find(call, context, name, pointer, size):
        return storage
    raise InvalidValue(f"`{name}` is not from clSVMAlloc, and the device has no system SVM")


def _bytes_at(storage: SvmStorage, pointer: int, size: int) -> tuple[MemoryObject, ByteRegion]:
    memory = storage.from_address(pointer)
    return memory, ByteRegion(memory.offset, size)


@entry_point
def clSVMAlloc(call: ApiCall, context: Context, flags: int, size: int, alignment: int) -> int:
    kinds, limit = _kinds(call), limits_of(call.settings).global_memory
    if flags & ~(_ACCESS | sum(_KINDS)) or (flags & _ACCESS).bit_count() > 1:
        raise InvalidValue(f"`flags` is {flags:#x}, which is no valid choice")
    for flag, kind in _KINDS.items():
        if flags & flag and kind not in kinds:
            raise InvalidValue(f"`flags` has CL_{flag.name}, which the device lacks")
    if not 0 < size <= limit:
        raise InvalidValue(f"`size` is {size:,}, not from 1 to {limit:,}")
    if alignment.bit_count() > 1 or alignment > mmap.PAGESIZE:
        raise InvalidValue(f"`alignment` is {alignment:,}, not a power of two up to {mmap.PAGESIZE:,}")
    storage = SvmStorage(call.device, context, flags, size, _origin(call))
    storage.host_address = call.host.allocate(size)
    if not storage.host_address:
        raise MemoryError
    if storage.is_fine_grained and storage.allocation.known is not None:  # the host starts with the marks
        whole = ByteRegion(0, size)
        call.process.host_memory.copy_to_host(call, storage, whole, whole.moved(storage.host_address))
    call.process.svm.add(storage)
    return storage.host_address


def _origin(call: ApiCall) -> CallSite:
    return call.origin() if call.checks_memory else CallSite(call.name)


def _to_free(call: ApiCall, context: Context, name: str, pointer: int) -> SvmStorage:
    storage = _require(call, context, name, pointer)
    if pointer != storage.host_address:
        raise InvalidValue(f"`{name}` is {pointer - storage.host_address:,} bytes into its allocation")
    return storage


def _free(call: ApiCall, caller: Caller, storage: SvmStorage, origin: CallSite) -> None:
    if not storage.freed_at:
        for forgotten in call.process.svm.free(storage, origin, remembers=caller.checks_memory):
            call.process.host_memory.free(caller, forgotten.host_address, forgotten.size)


@entry_point
def clSVMFree(call: ApiCall, context: Context, pointer: int) -> None:
    if pointer:
        storage = _to_free(call, context, "svm_pointer", pointer)
        svm_use.check_unused(call, storage)
        _free(call, call, storage, _origin(call))


@entry_point
def clEnqueueSVMFree(
    call: ApiCall, queue: CommandQueue, count: int, address: int, function: int, user_data: int, *events: int
) -> None:
    """With a function, the host frees the memory itself."""
    _kinds(call)
    pointers, origin = call.array(count, address, "svm_pointers"), _origin(call)
    command = NewCommand(call, queue, CommandType.COMMAND_SVM_FREE, events)
    ours = () if function else [(f"svm_pointers[{n}]", each) for n, each in enumerate(pointers) if each]
    storages = [_to_free(call, queue.context, *each) for each in ours]

    def work(caller: Caller, event: Event) -> None:
        for storage in storages:
            _free(call, caller, storage, origin)
        if function:
            copy = count and caller.host.allocate(8 * count)
            if copy:
                caller.host.post(copy, words(*pointers))
            with call.process.scheduler.running_host_code(caller, event):
                caller.host.invoke(function, queue.handle, count, copy, user_data)
            caller.host.free(copy, 8 * count)

    command.submit(work)


@entry_point
def clEnqueueSVMMemcpy(
    call: ApiCall, queue: CommandQueue, blocking: int, to: int, source: int, size: int, *events: int
) -> None:
    target = _find(call, queue.context, "dst_ptr", to, size)
    origin = _find(call, queue.context, "src_ptr", source, size)
    command = NewCommand(call, queue, CommandType.COMMAND_SVM_MEMCPY, events)
    if abs(to - source) < size:
        raise ApiError(Status.MEM_COPY_OVERLAP, "the source and the destination share some bytes")
    if not size:
        command.submit(blocking=blocking)
    elif origin and target:
        transfers.copy(command, *_bytes_at(origin, source, size), *_bytes_at(target, to, size), blocking)
    elif origin:
        transfers.read(command, *_bytes_at(origin, source, size), to, ByteRegion(0, size), blocking)
    elif target:
        transfers.write(command, *_bytes_at(target, to, size), source, ByteRegion(0, size), blocking)
    else:
        transfers.copy_in_host(command, ByteRegion(source, size), ByteRegion(to, size), blocking)


@entry_point
def clEnqueueSVMMemFill(
    call: ApiCall, queue: CommandQueue, pointer: int, pattern: int, length: int, size: int, *events: int
) -> None:
    storage = _require(call, queue.context, "svm_ptr", pointer, size)
    memory, region = _bytes_at(storage, pointer, size)
    content = fill_pattern(call, pattern, length, region.start, size)
    transfers.fill(NewCommand(call, queue, CommandType.COMMAND_SVM_MEMFILL, events), memory, region, content)


@entry_point
def clEnqueueSVMMap(
    call: ApiCall, queue: CommandQueue, blocking: int, flags: int, pointer: int, size: int, *events: int
) -> None:
    """The host can always use a fine-grained allocation, so there this only orders commands."""
    storage = _require(call, queue.context, "svm_ptr", pointer, stretch(0, size).size)
    command = NewCommand(call, queue, CommandType.COMMAND_SVM_MAP, events)
    if storage.is_fine_grained:
        maps.check_flags(flags)
        command.submit(blocking=blocking)
    else:
        memory, region = _bytes_at(storage, pointer, size)
        maps.map_region(command, memory, region, region, flags, blocking)


@entry_point
def clEnqueueSVMUnmap(call: ApiCall, queue: CommandQueue, pointer: int, *events: int) -> None:
    storage = _require(call, queue.context, "svm_ptr", pointer)
    command = NewCommand(call, queue, CommandType.COMMAND_SVM_UNMAP, events)
    if storage.is_fine_grained:
        command.submit()
    else:
        maps.unmap(command, storage.from_address(pointer), pointer)


@entry_point
def clEnqueueSVMMigrateMem(
    call: ApiCall, queue: CommandQueue, count: int, address: int, sizes: int, flags: int, *events: int
) -> None:
    _kinds(call)
    if not (count and address):
        raise InvalidValue("`svm_pointers` is NULL or empty")
    lengths = call.host.words(sizes, count) if sizes else (0,) * count
    for index, (pointer, size) in enumerate(zip(call.host.words(address, count), lengths, strict=True)):
        _require(call, queue.context, f"svm_pointers[{index}]", pointer, size)
    if flags & ~sum(MigrationFlag):
        raise InvalidValue(f"`flags` is {flags:#x}, which has a bit that is no flag")
    NewCommand(call, queue, CommandType.COMMAND_SVM_MIGRATE_MEM, events).submit()


@entry_point
def clSetKernelArgSVMPointer(call: ApiCall, kernel: KernelObject, index: int, pointer: int) -> None:
    """A pointer to freed memory is taken, so that the kernel's use of it is reported."""
    _kinds(call)
    if kernel.parameter(index).kind != "buffer":
        raise ApiError(Status.INVALID_ARG_VALUE, f"{kernel.describe(index)} takes no pointer to SVM")
    storage = call.process.svm.at(pointer, or_at_end=True)
    if pointer and not (storage and storage.context is kernel.context):
        reason = f"{kernel.describe(index)} is given a pointer that is not from clSVMAlloc in its context"
        raise ApiError(Status.INVALID_ARG_VALUE, f"{reason}, and the device has no system SVM")
    kernel.values[index] = storage.from_address(pointer) if storage else None
    call.process.shared_kernels.argument_set(call, kernel, index)


@entry_point
def clSetKernelExecInfo(call: ApiCall, kernel: KernelObject, name: int, size: int, value: int) -> None:
    _kinds(call)
    if name == KernelExecInfo.KERNEL_EXEC_INFO_SVM_PTRS:
        if size % 8 or bool(size) != bool(value):
            raise InvalidValue("`param_value` must be an array of pointers, of `param_value_size` bytes")
        found = (
            call.process.svm.at(each, or_at_end=True) for each in call.array(size // 8, value, "param_value")
        )
        kernel.declared_svm = frozenset(filter(None, found))
    elif name == KernelExecInfo.KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
        if size != 4 or not value:
            raise InvalidValue("`param_value` must be one `cl_bool`")
        if any(call.host.read(value, size)):
            raise InvalidOperation("the device has no system SVM")
    else:
        raise InvalidValue(f"`param_name` is {name:#x}, which is nothing that this call sets")
