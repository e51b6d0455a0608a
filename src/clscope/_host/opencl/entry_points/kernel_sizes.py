"""What a host can ask about the sizes of a kernel's groups and sub-groups."""

from __future__ import annotations

from math import prod

from clscope._base.constants import Status, SubGroupInfo, WorkGroupInfo
from clscope._device.launch_builder import LaunchBuilder, LaunchRefused
from clscope._device.limits import limits_of
from clscope._device.profiles import profile_of, support_of
from clscope._host.opencl.answers import words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.registry import ENTRY_POINTS, entry_point
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.objects.programs import KernelObject
from clscope._host.opencl.objects.queues import CommandQueue

_FOR_A_LOCAL_SIZE = (
    SubGroupInfo.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
    SubGroupInfo.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
)
_SIZES_OF_A_RANGE = (8, 16, 24)  # in bytes


def _builder(call: ApiCall, kernel: KernelObject) -> LaunchBuilder:
    return LaunchBuilder(kernel.executable, kernel.signature.name, limits_of(call.settings))


@entry_point
def clGetKernelWorkGroupInfo(
    call: ApiCall, kernel: KernelObject, device: int, name: int, *answer: int
) -> None:
    call.check_device(device or call.process.device_handle)
    profile = profile_of(call.settings)
    answers: dict[int, bytes] = {
        WorkGroupInfo.KERNEL_WORK_GROUP_SIZE: words(profile.max_work_group_size),
        WorkGroupInfo.KERNEL_COMPILE_WORK_GROUP_SIZE: words(
            *kernel.signature.required_group_size or (0, 0, 0)
        ),
        WorkGroupInfo.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: words(
            profile.preferred_work_group_size_multiple
        ),
    }
    if name == WorkGroupInfo.KERNEL_LOCAL_MEM_SIZE:  # these two read the kernel's code
        answers[name] = words(kernel.local_memory())
    elif name == WorkGroupInfo.KERNEL_PRIVATE_MEM_SIZE:
        answers[name] = words(kernel.executable.private_bytes(kernel.signature.name))
    call.answer(answers, name, *answer)


@entry_point
def clGetKernelSubGroupInfo(call: ApiCall, kernel: KernelObject, device: int, name: int, *args: int) -> None:
    input_size, input_value, size, value, size_ret = args
    call.check_device(device or call.process.device_handle)
    if not support_of(profile_of(call.settings)).has_sub_groups:
        raise InvalidOperation("the device has no sub-groups")
    builder = _builder(call, kernel)
    lanes, limits = builder.sub_group_size, builder.limits
    required = kernel.signature.required_group_size
    answers: dict[int, bytes] = {
        SubGroupInfo.KERNEL_MAX_NUM_SUB_GROUPS: words(-(-limits.group_size // lanes)),
        SubGroupInfo.KERNEL_COMPILE_NUM_SUB_GROUPS: words(0),
        SubGroupInfo.KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL: words(
            kernel.signature.required_sub_group_size or 0
        ),
    }
    if name in _FOR_A_LOCAL_SIZE:
        if not input_value or input_size not in _SIZES_OF_A_RANGE:
            raise InvalidValue("`input_value` must be a local size, of one, two or three `size_t`s")
        count = -(-prod(call.host.words(input_value, input_size // 8)) // lanes)
        answers |= dict(zip(_FOR_A_LOCAL_SIZE, (words(lanes), words(count % (1 << 64))), strict=True))
    elif name == SubGroupInfo.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
        if not input_value or input_size != 8:
            raise InvalidValue("`input_value` must be a number of sub-groups, as one `size_t`")
        if value and size not in _SIZES_OF_A_RANGE:
            raise InvalidValue(f"`param_value_size` is {size}, which is not that of one to three `size_t`s")
        items = lanes * call.host.words(input_value, 1)[0]
        fits = 0 < items <= min(limits.group_size, limits.group_sides[0]) and required in (
            None,
            (items, 1, 1),
        )
        answers[name] = words(*((items, 1, 1) if fits else (0, 0, 0))[: size // 8 or 3])
    call.answer(answers, name, size, value, size_ret)


ENTRY_POINTS["clGetKernelSubGroupInfoKHR"] = clGetKernelSubGroupInfo


@entry_point
def clGetKernelSuggestedLocalWorkSize(
    call: ApiCall,
    queue: CommandQueue,
    kernel: KernelObject,
    dimensions: int,
    offset: int,
    whole: int,
    group: int,
) -> None:
    queue.context.check_owns(kernel, "kernel")
    if not 1 <= dimensions <= 3:
        raise ApiError(Status.INVALID_WORK_DIMENSION, f"`work_dim` is {dimensions}, not 1, 2 or 3")
    if not whole:
        raise ApiError(Status.INVALID_GLOBAL_WORK_SIZE, "`global_work_size` is NULL")
    if not group:
        raise InvalidValue("`suggested_local_work_size` is NULL")
    for index in range(len(kernel.signature.parameters)):
        if index not in kernel.values:
            raise ApiError(Status.INVALID_KERNEL_ARGS, f"{kernel.describe(index)} has not been set")
    size, start = (call.host.words(address, dimensions) if address else () for address in (whole, offset))
    try:
        chosen = _builder(call, kernel).choose_range(size, (), start)
    except LaunchRefused as refusal:
        raise ApiError(refusal.status, str(refusal)) from None
    call.put(group, words(*chosen.local_size[:dimensions]))
