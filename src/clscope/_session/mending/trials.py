"""Runs drafts of a program on a launch's inputs, and judges what they find."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from itertools import filterfalse
from typing import NamedTuple

from clscope._device.copies import with_copied_buffers
from clscope._device.faults import Fault
from clscope._device.launch import Launch, Run
from clscope._findings.explain import explain
from clscope._findings.explain.context import FaultContext
from clscope._findings.record import FindingRecord, forms_of
from clscope._findings.reports.suppressions import lines_of
from clscope._session.mending.drafts import Draft

# A change is judged by these as well as by the user's checks, so that it cannot swap one bug for another.
JUDGING_CHECKS = frozenset({"mem", "divergence", "races", "uniform-writes"})
Runner = Callable[[Launch], Run]


class Trial(NamedTuple):
    """A draft's run. `findings` are those that are still to mend."""

    draft: Draft
    context: FaultContext
    findings: list[FindingRecord]
    faults: tuple[Fault, ...]

    def faults_of(self, finding: FindingRecord) -> list[Fault]:
        """Return the faults at a finding's places, with the one that it describes first."""
        found: list[Fault] = []
        for form in forms_of(finding):
            places = {(at.file, at.line) for at in form.locations}
            for fault in self.faults:
                parties = (each for each in (fault.party, fault.other) if each and each.site is not None)
                lines = {self.context.instruction(party).at[:2] for party in parties}
                found += [fault] if fault.kind == form.kind and lines <= places else []
        return list(dict.fromkeys(found))

    @property
    def splits_group(self) -> bool:
        return any(each.check == "divergence" for each in self.findings)

    @property
    def left_to_mend(self) -> tuple[int, int]:
        """How many places still have a fault, and how often they have it."""
        forms = [form for finding in self.findings for form in forms_of(finding)]
        return len(forms), sum(form.count for form in forms)


class Trials:
    """The runs of one launch, each on a copy of its `inputs`.

    `is_ignored` says whether the user has silenced a finding of the first draft, or has not asked for it.
    A later draft may keep those, but must add none.
    """

    def __init__(self, run: Runner, inputs: Launch, is_ignored: Callable[[FindingRecord], bool]) -> None:
        self._run, self._inputs, self._is_ignored = run, inputs, is_ignored
        self._kept: set[Hashable] = set()

    def of(self, draft: Draft) -> Trial | None:
        """Return a draft's trial, or None if it does not end in time. Raises BuildError."""
        program, slots = draft.build(), self._inputs.program.svm_slots
        program = program.in_lockstep if self._inputs.program.lockstep else program
        launch = self._inputs._replace(program=program.with_svm_slots(slots) if slots else program)
        run = self._run(with_copied_buffers(launch))
        if run.stopped is not None:
            return None
        kernel = launch.program.kernel(launch.kernel)
        is_ignored = self._was_ignored if draft.steps else self._is_ignored
        findings = explain(launch, kernel, run.faults, None, is_ignored)
        if not draft.steps:
            self._kept = {key for each in findings if is_ignored(each) for key in _family(each)}
        left = list(filterfalse(is_ignored, findings))
        return Trial(draft, FaultContext(launch, kernel, None), left, run.faults)

    def _was_ignored(self, finding: FindingRecord) -> bool:
        return next(_family(finding)) in self._kept


def _family(finding: FindingRecord) -> Iterator[Hashable]:
    """Yield what a finding, and each one under it, is known by in any draft."""
    yield finding.kind, finding.variable, () if finding.is_hazard else lines_of(finding)
    for related in finding.related:
        yield from _family(related.finding)
