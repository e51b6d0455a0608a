"""Functions, modules and flat kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Literal, NamedTuple

from clscope._ir.code import Block, Instruction
from clscope._ir.details import IMAGE_FENCE
from clscope._ir.types import NOWHERE, Position, SourceType, Space, Type
from clscope._ir.values import Constant, Register, Variable


class Function(NamedTuple):
    """A function, entered at block 0. `variables` are its private ones.

    A struct passed by value arrives as a pointer, and the function's own code copies it. A `pure` function
    is part of a builtin: it computes on registers alone, calls only pure functions and always returns. No
    check looks inside one, and its results are undefined if any bit of an argument is.
    """

    name: str
    parameters: tuple[Register, ...]
    returns: tuple[Type, ...]
    blocks: tuple[Block, ...]
    variables: tuple[Variable, ...] = ()
    pure: bool = False
    declared: Position = NOWHERE


class Parameter(NamedTuple):
    """A kernel's parameter, as the host sees it.

    A `value` takes one register of the function for each of its `lanes`, which lie side by side in the
    `size` bytes that the host gives. Every other kind takes one: a sampler its I64, the rest a pointer (a
    `struct` to `size` bytes of private memory). For a buffer or local memory, `source_type` is one element.
    """

    name: str
    kind: Literal["buffer", "local", "value", "struct", "image", "sampler"]
    space: Space
    type_name: str  # as clGetKernelArgInfo spells it: `float4*`, `image2d_t`
    size: int = 8
    lanes: int = 1
    source_type: SourceType | None = None
    access: Literal["none", "read_only", "write_only", "read_write"] = "none"
    qualifiers: frozenset[str] = frozenset()  # of const, restrict and volatile


class Signature(NamedTuple):
    """What the host can learn about a kernel. Its code is the module's function of the same name."""

    name: str
    parameters: tuple[Parameter, ...]
    required_group_size: tuple[int, int, int] | None = None
    attributes: str = ""  # as CL_KERNEL_ATTRIBUTES spells them
    required_sub_group_size: int | None = None


class ProgramVariable(NamedTuple):
    """A variable that a program owns, and that keeps its value between launches.

    It starts as `initial`, then zeros. `pointers` has (offset, another one's index, addend) for each address.
    """

    name: str
    space: Space
    size: int
    source_type: SourceType | None
    declared: Position
    initial: bytes
    pointers: tuple[tuple[int, int, int], ...]


class Definition(NamedTuple):
    """A macro, an enumerator or a typedef of a number, with the `text` that its name stands for.

    Only a macro that is called like a function has `parameters`. `header` is empty for the main source.
    """

    name: str
    text: str
    parameters: tuple[str, ...] | None = None
    header: str = ""
    line: int = 0


class Module(NamedTuple):
    """A compiled or linked program.

    Local and constant variables belong to the instructions that name them. `exports` holds the variables
    that other modules may link to, and `internal` the functions that they may not. `sources` has the text of
    each file that a position names, where it is known. `definitions` are for the debugger's expressions.
    """

    functions: Mapping[str, Function]
    kernels: Mapping[str, Signature]
    sources: Mapping[str, str]
    exports: Mapping[str, Variable] = {}
    internal: frozenset[str] = frozenset()
    variables: tuple[ProgramVariable, ...] = ()  # only in an executable
    needs_uniform_groups: bool = True  # whether the local size of a launch must divide its global size
    definitions: Mapping[str, list[Definition]] = {}


class Kernel(NamedTuple):
    """A kernel as an engine runs it: one body, with no parameters, whose only calls are to `helpers`.

    `objects` holds every variable that the body names; the object number of `objects[i]` is i + 1. The
    arguments come first, in order. One that is passed by value is constant memory that holds its bytes.
    The program's variables follow as arguments too, and then any SVM that stored pointers may lead to.
    """

    signature: Signature
    blocks: tuple[Block, ...]
    objects: tuple[Variable, ...]
    helpers: Mapping[str, Function]

    def instructions(self) -> Iterator[Instruction]:
        """Yield every instruction, block by block. An instruction's place in this order is its *site*."""
        for block in self.blocks:
            yield from block

    def images_with_own_fence(self) -> set[int]:
        """Return the numbers of the objects that CLK_IMAGE_MEM_FENCE orders, and no other flag.

        They are all the images, if one is `read_write` or a barrier has that flag. In any other kernel, as in
        OpenCL 1.2, images are ordered with global memory.
        """
        parameters = self.signature.parameters
        images = {number for number, each in enumerate(parameters, 1) if each.kind == "image"}
        flags = (
            each.args[0]
            for each in self.instructions()
            if each.op == "barrier" or (each.op == "collective" and each.detail.name == "sub_group_barrier")
        )
        if images and (
            any(each.access == "read_write" for each in parameters)
            or any(isinstance(each, Constant) and each.bits & IMAGE_FENCE for each in flags)
        ):
            return images
        return set()


def callees(function: Function) -> Iterator[str]:
    """Yield the name in each of a function's calls."""
    return (
        instruction.detail for block in function.blocks for instruction in block if instruction.op == "call"
    )


def callees_first(module: Module, name: str) -> list[Function]:
    """Return a function of an executable, after all that it leads to."""
    calls: dict[str, list[str]] = {}
    waiting = [name]
    while waiting:
        if (caller := waiting.pop()) not in calls:
            calls[caller] = list(callees(module.functions[caller]))
            waiting += calls[caller]
    return [module.functions[name] for name in TopologicalSorter(calls).static_order()]
