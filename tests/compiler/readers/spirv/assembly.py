"""Assembles small modules for what no compiler at hand writes."""

import subprocess

from clscope._compiler.frontend.build import link, read_binary

_MODULE = """
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpCapability Int8
    %std = OpExtInstImport "OpenCL.std"
    {imports}
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %k "k"
    {notes}
    OpName %out "out"
    %void = OpTypeVoid
    %bool = OpTypeBool
    %char = OpTypeInt 8 0
    %int = OpTypeInt 32 0
    %long = OpTypeInt 64 0
    %float = OpTypeFloat 32
    %int2 = OpTypeVector %int 2
    %global = OpTypePointer CrossWorkgroup %int
    %private = OpTypePointer Function %int
    %signature = OpTypeFunction %void %global
    {numbers}
    {declarations}
    %k = OpFunction %void None %signature
    %out = OpFunctionParameter %global
    %entry = OpLabel
    {body}
    OpReturn
    OpFunctionEnd
"""
_NUMBERS = "\n".join(f"%{name} = OpConstant %int {value}" for name, value in (
    *((f"n{n}", n) for n in range(9)), ("minus1", 2**32 - 1), ("minus7", 2**32 - 7), ("most", 2**31 - 1),
))  # fmt: skip


def assemble(body, declarations="", notes="", imports="", version="1.4"):
    """Return a kernel `k(global int *out)`. Statements may also be parted by `;`."""
    text = _MODULE.format(
        body=body, declarations=declarations, notes=notes, imports=imports, numbers=_NUMBERS
    )
    command = ["spirv-as", "--target-env", f"spv{version}", "-o", "-", "-"]
    return subprocess.run(
        command, input=text.replace("; ", "\n").encode(), stdout=subprocess.PIPE, check=True
    ).stdout


def build(code):
    return link([read_binary(code)])
