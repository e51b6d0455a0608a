"""A linked program, ready to launch."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from clscope._base import disk_cache
from clscope._compiler.frontend.recipes import Recipe
from clscope._device.memory import Allocation
from clscope._device.program_memory import allocate_variables
from clscope._ir.module import Kernel, Module, callees_first
from clscope._ir.operations import memory_accesses
from clscope._ir.ordering import ordering_of
from clscope._ir.types import PTR, Space
from clscope._ir.uses import computed_from, roots_of_pointers
from clscope._ir.values import Variable


class LinkedProgram:
    """A linked module. Equal digests mean equal modules, so the digest keys the caches and the findings.

    Its kernels take `svm_slots` more buffers than they declare: the SVM that stored pointers may lead to.
    With `lockstep`, they keep the work-items of each sub-group in step.
    """

    svm_slots = 0

    def __init__(
        self, module: Module, digest: str, recipes: tuple[Recipe, ...] = (), *, lockstep: bool = False
    ) -> None:
        self.module, self.digest, self.lockstep = module, digest, lockstep
        self.recipes = recipes
        self._flat: dict[tuple[str, bool], Kernel] = {}
        self._measures: dict[tuple[str, str], int] = {}
        self._with_slots: dict[int, LinkedProgram] = {}

    @cached_property
    def memory(self) -> tuple[Allocation, ...]:
        """The storage of each of the module's `variables`."""
        return allocate_variables(self.module.variables)

    def kernel(self, name: str, *, debug: bool = False) -> Kernel:
        """Return a kernel in the form that engines run. With `debug`, every variable stays in memory."""
        if (name, debug) not in self._flat:
            from clscope._compiler.passes.prepare import (
                prepare,  # a launch whose code is cached never needs this
            )

            self._flat[name, debug] = prepare(self.module, name, debug=debug, lockstep=self.lockstep)
        return self._flat[name, debug]

    @cached_property
    def in_lockstep(self) -> LinkedProgram:
        """The same program, for launches in lockstep."""
        return LinkedProgram(self.module, self.digest, self.recipes, lockstep=True)

    def with_svm_slots(self, count: int) -> LinkedProgram:
        """Return the same program, for launches that are given this many more buffers."""
        if count not in self._with_slots:
            self._with_slots[count] = _ProgramWithSlots(self, count)
        return self._with_slots[count]

    def local_bytes(self, name: str) -> int:
        """Return the size of a kernel's own local variables."""

        def measure() -> int:
            named = {
                operand
                for function in callees_first(self.module, name)
                for block in function.blocks
                for instruction in block
                for operand in instruction.args
                if isinstance(operand, Variable) and operand.space is Space.LOCAL
            }
            return sum(variable.size or 0 for variable in named)

        return self._measured("local", name, measure)

    def makes_pointers(self, name: str) -> bool:
        """Say whether a kernel loads pointers or makes them from integers, and so may reach any SVM."""

        def measure() -> int:
            code = self.kernel(name).instructions()
            sources = (each for each in code if each.op in ("load", "inttoptr"))
            return any(result.type is PTR for each in sources for result in each.results)

        return bool(self._measured("pointers", name, measure))

    def computed_from_local(self, name: str) -> int:
        """Return how many of a kernel's registers get their values from loads of local memory."""

        def measure() -> int:
            code = list(self.kernel(name).instructions())
            loads = (each for each in code if each.op == "load" and each.detail.space is Space.LOCAL)
            return len(computed_from(code, (result for each in loads for result in each.results)))

        return self._measured("from-local", name, measure)

    def instruction_count(self, name: str) -> int:
        return self._measured("size", name, lambda: sum(map(len, self.kernel(name).blocks)))

    def may_write(self, name: str, index: int) -> bool:
        """Say whether a kernel can write to the buffer that is one of its arguments."""

        def measure() -> int:
            code = list(self.kernel(name).instructions())
            roots = roots_of_pointers(code)
            writes = (
                each for access in map(memory_accesses, code) for each in access if each.action != "read"
            )
            written = {root for each in writes if each.space is Space.GLOBAL for root in roots[each.pointer]}
            return (
                -1
                if None in written
                else sum(1 << v.argument for v in written if v and v.argument is not None)
            )

        return bool(self._measured("written", name, measure) >> index & 1)

    def depends_on(self, name: str) -> tuple[bool, bool]:
        """Say whether a kernel's outcome can depend on the order of its work-items, and on the local size."""

        def measure() -> int:
            ordering = ordering_of(self.kernel(name))
            return ordering.matters | ordering.sees_groups << 1

        bits = self._measured("ordering", name, measure)
        return bool(bits & 1), bool(bits & 2)

    def _measured(self, fact: str, name: str, measure: Callable[[], int]) -> int:
        """Return a fact about a kernel. It is kept on disk, so that a cached launch reads no code for it."""
        if (fact, name) not in self._measures:
            key = f"{self.digest} {name} {self.lockstep}"
            if not (stored := disk_cache.load(fact, key)):
                disk_cache.store(fact, key, stored := b"%d" % measure())
            self._measures[fact, name] = int(stored)
        return self._measures[fact, name]

    def private_bytes(self, name: str) -> int:
        """Return the size of the private variables that each work-item keeps in memory."""
        return sum(each.size or 0 for each in self.kernel(name).objects if each.space is Space.PRIVATE)


class _ProgramWithSlots(LinkedProgram):
    """A program whose kernels have more arguments. No instruction names them, so the code is the same."""

    def __init__(self, program: LinkedProgram, count: int) -> None:
        super().__init__(program.module, program.digest, program.recipes, lockstep=program.lockstep)
        self._program, self.svm_slots = program, count

    def kernel(self, name: str, *, debug: bool = False) -> Kernel:
        if (name, debug) not in self._flat:
            kernel = self._program.kernel(name, debug=debug)
            first = len(kernel.signature.parameters) + len(self.module.variables)
            slots = (Variable("", Space.GLOBAL, None, 1, argument=first + n) for n in range(self.svm_slots))
            objects = (*kernel.objects[:first], *slots, *kernel.objects[first:])
            self._flat[name, debug] = kernel._replace(objects=objects)
        return self._flat[name, debug]
