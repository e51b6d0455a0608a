"""The calls for optional features that the device lacks. Each fails as the specification says, by name."""

from __future__ import annotations

from clscope._base.constants import Status
from clscope._compiler.readers.common.absent import ENQUEUE, PIPES
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidOperation
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.programs import ProgramObject


@entry_point
def clCreatePipe(call: ApiCall, context: Context, *_: int) -> None:
    raise InvalidOperation(PIPES)


@entry_point
def clGetPipeInfo(call: ApiCall, pipe: MemoryObject, *_: int) -> None:
    raise ApiError(Status.INVALID_MEM_OBJECT, f"`pipe` is not a pipe: {PIPES}")


@entry_point
def clSetDefaultDeviceCommandQueue(call: ApiCall, context: Context, device: int, _: int) -> None:
    call.check_device(device)
    raise InvalidOperation(ENQUEUE)


@entry_point
def clSetProgramReleaseCallback(call: ApiCall, program: ProgramObject, *_: int) -> None:
    raise InvalidOperation("the device runs no destructors of program-scope variables, which are optional")
