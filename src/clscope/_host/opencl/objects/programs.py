"""Programs, and their kernels."""

from __future__ import annotations

from clscope._base.constants import BuildStatus, Status
from clscope._compiler.frontend import build
from clscope._device import program as linked
from clscope._device.launch import LocalMemory
from clscope._device.launch_builder import LaunchBuilder
from clscope._host.opencl.errors import ApiError
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._host.opencl.objects.memory import MemoryObject, Storage
from clscope._ir.module import Parameter

# What a kernel's argument has been set to. None is a null buffer, and a sampler is its bytes.
ArgumentValue = MemoryObject | LocalMemory | bytes | None


class ProgramObject(ApiObject):
    """A `cl_program`.

    It is made from `source`, or from the binary `given`, or by linking. `built` is its binary now.
    """

    noun, invalid = "program", Status.INVALID_PROGRAM

    source: bytes | None = None
    il = b""
    given: build.BuiltProgram | None = None
    built: build.BuiltProgram | None = None
    executable: linked.LinkedProgram | None = None
    status = BuildStatus.BUILD_NONE
    options = log = ""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.specialisations: dict[int, bytes] = {}  # by `SpecId`

    def specialised(self) -> build.BuiltProgram:
        """Return what the program was made from, with the values that the host has given its constants."""
        assert self.given
        if not self.specialisations:
            return self.given
        from clscope._compiler.readers.spirv.specialisation import specialised

        return build.read_binary(specialised(self.il, self.specialisations))

    def need_executable(self) -> linked.LinkedProgram:
        if not self.executable:
            state = (
                "build has failed" if self.status == BuildStatus.BUILD_ERROR else "executable is not built"
            )
            raise ApiError(Status.INVALID_PROGRAM_EXECUTABLE, f"the program's {state}")
        return self.executable


class KernelObject(ApiObject):
    """A `cl_kernel`.

    `values` has the arguments that have been set, by their index. A kernel does not keep them alive.
    `declared_svm` has the allocations that `clSetKernelExecInfo` lets it reach through stored pointers.
    """

    noun, invalid = "kernel", Status.INVALID_KERNEL

    def __init__(self, program: ProgramObject, name: str) -> None:
        self.context, self.program = program.context, program
        self.executable = program.need_executable()
        self.signature = self.executable.module.kernels[name]
        self.values: dict[int, ArgumentValue] = {}
        self.builders: dict[bool, LaunchBuilder] = {}  # by whether the host gives a local size
        self.declared_svm: frozenset[Storage] = frozenset()

    def parents(self) -> tuple[ApiObject, ...]:
        return (self.program,)

    def parameter(self, index: int) -> Parameter:
        parameters = self.signature.parameters
        if index >= len(parameters):
            reason = f"`arg_index` is {index}, and `{self.signature.name}` has {len(parameters)} in all"
            raise ApiError(Status.INVALID_ARG_INDEX, reason)
        return parameters[index]

    def describe(self, index: int) -> str:
        parameter = self.signature.parameters[index]
        return f"argument {index} of `{self.signature.name}` (`{parameter.type_name} {parameter.name}`)"

    def local_memory(self) -> int:
        return self.executable.local_bytes(self.signature.name) + sum(
            v.size for v in self.values.values() if isinstance(v, LocalMemory)
        )
