"""The commands that run kernels."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from clscope._base.constants import CommandType, Status
from clscope._device.launch import Argument, BufferArgument, Launch
from clscope._device.launch_builder import MOST_SVM_ALLOCATIONS, LaunchBuilder, LaunchRefused
from clscope._device.limits import limits_of
from clscope._device.profiles import profile_of
from clscope._host.opencl.answers import words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.launch_memory import Arguments
from clscope._host.opencl.checks.zero_sizes import check_zero_size
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.entry_points.memory import find_memories
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.memory import READ_ONLY, WRITE_ONLY, MemoryObject, Storage
from clscope._host.opencl.objects.programs import KernelObject
from clscope._host.opencl.objects.queues import CommandQueue, Event
from clscope._host.opencl.objects.svm import SvmStorage
from clscope._host.opencl.regions import ByteRegion
from clscope._ir.types import Space

_NATIVE_KERNELS = 1 << 1  # CL_EXEC_NATIVE_KERNEL


def _arguments(call: ApiCall, kernel: KernelObject) -> tuple[list[Argument], list[tuple[int, MemoryObject]]]:
    """Return a kernel's arguments, and the memory objects among them, each with its index."""
    arguments: list[Argument] = []
    memories, values = [], kernel.values
    for index in range(len(kernel.signature.parameters)):
        if index not in values:
            raise ApiError(Status.INVALID_KERNEL_ARGS, f"{kernel.describe(index)} has not been set")
        if not isinstance(value := values[index], MemoryObject):
            arguments.append(value)
            continue
        if value.handle and not call.process.objects.is_live(value):
            reason = f"{kernel.describe(index)} has been released"
            advice = "help: a kernel does not keep its arguments alive, so hold a reference until the enqueue"
            raise ApiError(Status.INVALID_KERNEL_ARGS, reason, notes=(advice,))
        arguments.append(_as_argument(value))
        memories.append((index, value))
    return arguments, memories


def _as_argument(value: MemoryObject) -> BufferArgument:
    storage, flags = value.storage, value.flags
    if isinstance(storage, SvmStorage):
        return storage.as_argument(value.offset)
    readable, writable, mapped = not flags & WRITE_ONLY, not flags & READ_ONLY, tuple(storage.mapped)
    return BufferArgument(
        storage.allocation, value.offset, value.in_use, readable, writable, mapped, value.layout
    )


def _other_svm(call: ApiCall, kernel: KernelObject, memories: Arguments) -> list[SvmStorage]:
    """Return the allocations that are no `global` argument, if stored pointers may lead to them."""
    allocations = call.process.svm.of_context(kernel.context)
    if not (allocations and kernel.executable.makes_pointers(kernel.signature.name)):
        return []
    parameters = kernel.signature.parameters
    given = {memory.storage for index, memory in memories if parameters[index].space is Space.GLOBAL}
    others = [each for each in allocations if each not in given]
    if len(others) > MOST_SVM_ALLOCATIONS:
        raise LaunchRefused(f"its context has over {MOST_SVM_ALLOCATIONS:,} SVM allocations")
    return others


def _launch(
    call: ApiCall,
    queue: CommandQueue,
    kernel: KernelObject,
    sizes: Sequence[Sequence[int]],
    kind: CommandType,
    events: Sequence[int],
) -> None:
    """`sizes` has the global size, the local size and the offset. One that the host leaves out is empty."""
    process = call.process
    # A builder remembers whether it was given a local size, and other threads may launch the same kernel.
    if not (builder := kernel.builders.get(has_local_size := bool(sizes[1]))):
        builder = LaunchBuilder(kernel.executable, kernel.signature.name, limits_of(call.settings))
        kernel.builders[has_local_size] = builder
    declared: Collection[Storage] = ()
    try:
        range = builder.choose_range(*sizes)
        queue.context.check_owns(kernel, "kernel")
        arguments, memories = _arguments(call, kernel)
        if process.svm.has_been_used:
            declared = {*kernel.declared_svm, *(memory.storage for _, memory in memories)}
            others = _other_svm(call, kernel, memories)
            slots = [each.as_argument(is_declared=each in declared) for each in others]
            enqueued = builder.build(range, arguments, slots)
            first_slot = len(enqueued.arguments) - enqueued.program.svm_slots
            memories += enumerate((each.from_address(each.host_address) for each in others), first_slot)
        else:
            enqueued = builder.build(range, arguments)
    except LaunchRefused as refusal:
        if refusal.status is Status.OUT_OF_RESOURCES:
            # A program that fits its real device would otherwise fail here with no word of why.
            call.device.notice(f"a launch is refused: {refusal}")
        raise ApiError(refusal.status, str(refusal)) from None
    process.shared_kernels.launching(call, kernel)

    def work(caller: Caller, event: Event) -> Status | None:
        footprints = process.launch_memory.before(caller, event, memories)
        launch = _as_it_is_now(enqueued, memories) if event.has_waited else enqueued
        if footprints:
            launch = launch._replace(footprints=True)
        outcome = process.launcher.run(launch, process.ended)
        if outcome.output:
            caller.host.print(outcome.output)
        for finding in outcome.findings:
            caller.tell(event.context.callback, finding)
        process.launch_memory.after(caller, event, memories, launch, outcome)
        return None if outcome.failure is None else Status.OUT_OF_RESOURCES

    command = NewCommand(call, queue, kind, events)
    for storage in declared:
        if isinstance(storage, SvmStorage):
            storage.last_launch = command.event, kernel.signature.name
    command.submit(work, [memory for _, memory in memories])


def _as_it_is_now(launch: Launch, memories: Arguments) -> Launch:
    """Return a launch with what the host has mapped or freed by now, which may differ from its enqueue."""
    changed: dict[int, Argument] = {}
    for index, memory in memories:
        argument, storage = launch.arguments[index], memory.storage
        assert isinstance(argument, BufferArgument)
        if isinstance(storage, SvmStorage) and storage.freed_at:
            changed[index] = storage.as_argument(argument.lead)
        elif argument.mapped or storage.mapped:
            changed[index] = argument._replace(mapped=tuple(storage.mapped))
    if not changed:
        return launch
    return launch._replace(arguments=tuple(changed.get(*each) for each in enumerate(launch.arguments)))


@entry_point
def clEnqueueNDRangeKernel(
    call: ApiCall,
    queue: CommandQueue,
    kernel: KernelObject,
    dimensions: int,
    offset: int,
    whole: int,
    group: int,
    *events: int,
) -> None:
    if not 1 <= dimensions <= 3:
        raise ApiError(Status.INVALID_WORK_DIMENSION, f"`work_dim` is {dimensions}, not 1, 2 or 3")
    read = call.host.words
    sizes = (
        read(whole, dimensions) if whole else (),
        read(group, dimensions) if group else (),
        read(offset, dimensions) if offset else (),
    )
    if whole and 0 not in sizes[0]:
        _launch(call, queue, kernel, sizes, CommandType.COMMAND_NDRANGE_KERNEL, events)
        return
    queue.context.check_owns(kernel, "kernel")
    what = f"`{kernel.signature.name}` is launched with a global size of {'0' if whole else 'NULL'}"
    check_zero_size(call, what, (2, 1), Status.INVALID_GLOBAL_WORK_SIZE)
    _arguments(call, kernel)
    NewCommand(call, queue, CommandType.COMMAND_NDRANGE_KERNEL, events).submit()


@entry_point
def clEnqueueTask(call: ApiCall, queue: CommandQueue, kernel: KernelObject, *events: int) -> None:
    _launch(call, queue, kernel, [(1,), (1,), ()], CommandType.COMMAND_TASK, events)


@entry_point
def clEnqueueNativeKernel(
    call: ApiCall, queue: CommandQueue, function: int, address: int, size: int, *args: int
) -> None:
    """The function gets a copy of each buffer, which is copied back when it returns."""
    count, buffer_list, place_list, *events = args
    if not profile_of(call.settings).execution_capabilities & _NATIVE_KERNELS:
        raise ApiError(Status.INVALID_OPERATION, "the device does not run native kernels")
    if not function:
        raise InvalidValue("`user_func` is NULL")
    if bool(address) != bool(size) or (count and not address):
        raise InvalidValue("`args`, `cb_args` and `num_mem_objects` do not agree")
    places = [place - address for place in call.array(count, place_list, "args_mem_loc")]
    buffers = find_memories(call, queue, count, buffer_list, "mem_list")
    if not all(0 <= place <= size - 8 for place in places):
        raise InvalidValue("`args_mem_loc` points outside `args`")
    block = bytearray(call.host.read(address, size))
    host_memory, scheduler = call.process.host_memory, call.process.scheduler
    call.process.promises.end(call)

    def work(caller: Caller, event: Event) -> None:
        copies = {
            each: ByteRegion(caller.host.allocate(each.size), each.size) for each in dict.fromkeys(buffers)
        }
        for buffer, place in zip(buffers, places, strict=True):
            block[place : place + 8] = words(copies[buffer].start)
        for buffer, copy in copies.items():
            host_memory.copy_to_host(caller, buffer.storage, ByteRegion(buffer.offset, buffer.size), copy)
        if own := size and caller.host.allocate(size):
            caller.host.post(own, block)
        with scheduler.running_host_code(caller, event):
            caller.host.invoke(function, own)
        caller.host.free(own, size)
        for buffer, copy in copies.items():
            host_memory.copy_to_device(caller, buffer.storage, ByteRegion(buffer.offset, buffer.size), copy)
            caller.host.free(copy.start, copy.size)

    NewCommand(call, queue, CommandType.COMMAND_NATIVE_KERNEL, events).submit(work, buffers)
