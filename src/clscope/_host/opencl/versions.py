"""The calls and queries that came after OpenCL 1.2. A profile of an earlier version does not have them."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.capabilities import Version
from clscope._base.constants import (
    BuildInfo,
    DeviceInfo,
    MemInfo,
    PlatformInfo,
    ProgramInfo,
    QueueInfo,
    SamplerInfo,
)
from clscope._base.settings import Settings
from clscope._device.profiles import profile_of, support_of


class Since(NamedTuple):
    """The version that made something core, and the extension that gives it to an earlier device."""

    version: Version
    extension: str = ""

    def why_absent(self, settings: Settings) -> str | None:
        profile = profile_of(settings)
        if profile.opencl_version >= self.version or self.extension in support_of(profile).extensions:
            return None
        return "it came with OpenCL {}.{}, and the device is {}.{}".format(
            *self.version, *profile.opencl_version
        )


# fmt: off
_CALLS = {
    Since((2, 0)): """clCreatePipe clGetPipeInfo clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy
        clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap clSetKernelArgSVMPointer clSetKernelExecInfo""",
    Since((2, 0), "cl_khr_create_command_queue"): "clCreateCommandQueueWithProperties",
    Since((2, 1)): """clCloneKernel clEnqueueSVMMigrateMem clGetDeviceAndHostTimer clGetHostTimer
        clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue""",
    Since((2, 1), "cl_khr_il_program"): "clCreateProgramWithIL",
    Since((2, 2)): "clSetProgramReleaseCallback clSetProgramSpecializationConstant",
    Since((3, 0)): "clCreateBufferWithProperties clCreateImageWithProperties clSetContextDestructorCallback",
    Since((3, 1), "cl_khr_suggested_local_work_size"): "clGetKernelSuggestedLocalWorkSize",
}
_QUERIES = {
    Since((2, 0)): (
        *range(DeviceInfo.DEVICE_MAX_READ_WRITE_IMAGE_ARGS, DeviceInfo.DEVICE_IL_VERSION),
        QueueInfo.QUEUE_SIZE, MemInfo.MEM_USES_SVM_POINTER,
        BuildInfo.PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
    ),
    Since((2, 1)): (
        DeviceInfo.DEVICE_MAX_NUM_SUB_GROUPS, DeviceInfo.DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
        PlatformInfo.PLATFORM_HOST_TIMER_RESOLUTION, QueueInfo.QUEUE_DEVICE_DEFAULT,
    ),
    Since((2, 1), "cl_khr_il_program"): (DeviceInfo.DEVICE_IL_VERSION, ProgramInfo.PROGRAM_IL),
    Since((2, 2)): (
        ProgramInfo.PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, ProgramInfo.PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT,
    ),
    Since((3, 0)): (
        *range(DeviceInfo.DEVICE_NUMERIC_VERSION, DeviceInfo.DEVICE_UUID),
        *range(DeviceInfo.DEVICE_OPENCL_C_FEATURES, DeviceInfo.DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES),
        PlatformInfo.PLATFORM_NUMERIC_VERSION, PlatformInfo.PLATFORM_EXTENSIONS_WITH_VERSION,
        QueueInfo.QUEUE_PROPERTIES_ARRAY, MemInfo.MEM_PROPERTIES, SamplerInfo.SAMPLER_PROPERTIES,
    ),
    Since((3, 1), "cl_khr_device_uuid"): range(DeviceInfo.DEVICE_UUID, DeviceInfo.DEVICE_OPENCL_C_FEATURES),
    Since((3, 1), "cl_khr_integer_dot_product"): (
        DeviceInfo.DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES,
        DeviceInfo.DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT,
        DeviceInfo.DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED,
    ),
    Since((3, 1), "cl_khr_spirv_queries"): (
        DeviceInfo.DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS, DeviceInfo.DEVICE_SPIRV_EXTENSIONS,
        DeviceInfo.DEVICE_SPIRV_CAPABILITIES,
    ),
}
# fmt: on
LATER_CALLS = {name: since for since, names in _CALLS.items() for name in names.split()}
LATER_QUERIES = {int(query): since for since, queries in _QUERIES.items() for query in queries}
