"""The checks of a launch that need no engine: those of its arguments, and of the formats that it prints."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from clscope._device.argument_faults import aliased_images, ill_fitting_buffers
from clscope._device.launch import Launch, Run
from clscope._findings.record import FindingRecord

if TYPE_CHECKING:
    from clscope._device.printf_formats import FormatUse
    from clscope._findings.explain.context import FaultContext

# The hazard, if any, of each buffer parameter that has been given a size that does not fit. A host repeats
# its launches, and wording one takes longer than running a small one.
SizeHazards = dict[Hashable, FindingRecord | None]


class LaunchChecks:
    """One launch's checks. The engine must run `launch`, which may ask it for footprints."""

    def __init__(self, launch: Launch, number: int, checks: Container[str], known: SizeHazards) -> None:
        self._number, self._known = number, known
        self._checks_formats = "type" in checks
        self._wrong_formats: list[FormatUse] = []
        self._ill_fitting = ill_fitting_buffers(launch) if "hazards" in checks else []
        self._aliases = aliased_images(launch) if "races" in checks else []
        self.launch = launch._replace(footprints=True) if self._aliases else launch

    @property
    def has_suspects(self) -> bool:
        return bool(self._ill_fitting or self._aliases or self._wrong_formats)

    def check_formats(self, uses: Iterable[FormatUse]) -> None:
        """Take the formats with which the launch printed."""
        from clscope._device.printf_formats import misfits

        if self._checks_formats:
            self._wrong_formats = [use for use in uses if any(misfits(use.format, use.arguments))]

    def add_to(self, findings: list[FindingRecord], run: Run) -> list[FindingRecord]:
        """Return the findings of the engine's faults, together with those of these checks."""
        from clscope._findings.explain import arguments, printing

        for pair in self._aliases:
            if alias := arguments.explain_alias(self._context, pair, run.footprints):
                names = [self._context.kernel.objects[index].name for index in pair]
                findings = arguments.with_races_under(alias, names, findings)
        # An access past the end of a buffer is reported with the same notes as its size would be.
        overrun = {each.variable for each in findings if each.kind == "out-of-bounds"}
        findings = [*findings, *(each for each in self._size_hazards() if each.variable not in overrun)]
        if self._wrong_formats:
            findings += printing.explain_formats(self._context, self._wrong_formats)
        return findings

    def _size_hazards(self) -> Iterator[FindingRecord]:
        from clscope._findings.explain.arguments import explain_size

        for index in self._ill_fitting:
            if (key := (self.launch.program.digest, self.launch.kernel, index)) not in self._known:
                self._known[key] = explain_size(self._context, index)
            if hazard := self._known[key]:
                yield hazard

    @cached_property
    def _context(self) -> FaultContext:
        from clscope._findings.explain.context import FaultContext

        return FaultContext(self.launch, self.launch.program.kernel(self.launch.kernel), self._number)
