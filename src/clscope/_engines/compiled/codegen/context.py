"""What all the code that writes a kernel shares: the analyses, the output, and the position in the kernel.

Instruction writers and probes depend on this and on nothing above it. `body.py` puts them together.
"""

from __future__ import annotations

from typing import Any

from clscope._engines.compiled.analysis.facts import Facts
from clscope._engines.compiled.analysis.flow import Flow
from clscope._engines.compiled.codegen.text import COLD_REPORT, LlvmValue, Section, Writer, literal
from clscope._engines.compiled.layout import ObjectPlacement, place_objects
from clscope._engines.compiled.runtime import structs
from clscope._engines.compiled.variant import Variant
from clscope._ir.module import Kernel
from clscope._ir.ordering import Ordering
from clscope._ir.types import Space
from clscope._ir.values import Variable


class KernelContext:
    """One kernel while it is being written.

    `write` appends to the present block, `per_item` to the code that runs each time a work-item starts or
    resumes, and `write.entry` to the code that runs once for each call. The function's `%worker` and `%item`
    can be used in the first two.
    """

    def __init__(
        self, kernel: Kernel, variant: Variant, flow: Flow, ordering: Ordering, write: Writer
    ) -> None:
        self.kernel, self.variant, self.flow, self.ordering = kernel, variant, flow, ordering
        self.facts = Facts(kernel, flow, variant)
        self.placements, self.bytes_used = place_objects(kernel)
        self.write = write
        self.per_item = Section("i")
        self.frame = "%frame"  # the address of the work-item's private memory
        self.site = 0  # of the instruction that is being written
        self.ended: set[Variable] = set()  # the variables whose life has ended in the present segment

    def worker(self, name: str, type: str = "i64", index: int = 0) -> str:
        """Return a field of the worker, as it was when the function was called."""
        return self.write.entry(f"load {type}, ptr {self.worker_field(name, index)}")

    def worker_field(self, name: str, index: int = 0) -> str:
        """Return the address of a field of the worker, for one that changes during the call."""
        return self._field("%worker", structs.WorkerState, name, index)

    def plan(self, name: str, type: str = "i64", index: int = 0) -> str:
        """Return a field of the launch's plan."""
        return self.write.entry(f"load {type}, ptr {self.plan_field(name, index)}")

    def plan_field(self, name: str, index: int = 0) -> str:
        """Return the address of a field of the launch's plan."""
        return self._field(self.worker("plan", "ptr"), structs.LaunchPlan, name, index)

    def _field(self, pointer: str, struct: Any, name: str, index: int) -> str:
        return self.write.entry(
            f"getelementptr i8, ptr {pointer}, i64 {getattr(struct, name).offset + 8 * index}"
        )

    def calling(self, result: str, name: str, attributes: str, *arguments: str) -> str:
        """Return a call of the runtime, with the worker and a `SiteAndItem` put before these arguments."""
        at = self.write(f"or i64 {self.per_item('shl i64 %item, 32')}, {self.site}")
        return self.write.calling(result, name, attributes, "ptr %worker", at, *arguments)

    def report(self, kind: str, *values: str) -> None:
        """Write a report of a fault at the present site, with at most two values."""
        padded = [*values, "0", "0"][:2]
        self.write.do(
            self.calling(
                "void",
                "report_values",
                COLD_REPORT,
                str(structs.KINDS.index(kind)),
                str(len(values)),
                *padded,
            )
        )

    def placement_of(self, pointer: LlvmValue, space: Space) -> ObjectPlacement | None:
        """Return the placement of the object that a pointer is sure to point to, if that is in this space."""
        number = literal(pointer.object) or 0
        placement = self.placements[number - 1] if 0 < number <= len(self.placements) else None
        return placement if placement and placement.space == structs.SPACES[space] else None
