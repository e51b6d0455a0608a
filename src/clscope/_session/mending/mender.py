"""Searches for a change to the source that makes a launch clean.

The search is best first. It tries each candidate for a draft's first finding, and goes on from the draft that
has the least left to mend. So a mend can have several steps, such as adding a barrier and then moving it out
of its branch, and a single step is preferred. Nothing is shown that has not been built and run.
"""

from __future__ import annotations

import heapq
import time
from collections.abc import Callable, Sequence

from clscope._base.errors import UserError
from clscope._base.words import counted
from clscope._device.launch import Launch
from clscope._findings.record import FindingRecord, Mend
from clscope._session.mending.candidates import MENDABLE, candidates
from clscope._session.mending.drafts import Draft
from clscope._session.mending.syntax import Syntax
from clscope._session.mending.trials import Runner, Trials

_MOST_TRIALS = 40
_MOST_FAULTS = 100  # of one finding, that are mended at once
_LEAST_SECONDS, _TIMES_THE_FIRST = 60, 20  # the search may take this long, or this many times its first run


class Interrupted(Exception):
    """The user has stopped the search."""


def find_mend(
    inputs: Launch,
    findings: Sequence[FindingRecord],
    run: Runner,
    is_ignored: Callable[[FindingRecord], bool],
) -> Mend:
    """Return a mend for a launch that had some findings, or the reason that there is none."""
    if not any(each.kind in MENDABLE for each in findings):
        return Mend(f"clscope knows no change for a finding of the kind `{findings[0].kind}`")
    if not inputs.program.recipes:
        return Mend("the program was built from a binary, so there is no source to change")
    try:
        draft = Draft.of(inputs.program)
        return _search(Trials(run, inputs, is_ignored), draft)
    except Interrupted:
        return Mend("the search was interrupted")
    except RecursionError:
        return Mend("the code is nested too deeply to be changed")
    except (UserError, OSError, MemoryError) as error:
        return Mend(
            f"the launch could not be tried again: {str(error).strip() or 'there is not enough memory'}"
        )


def _search(trials: Trials, original: Draft) -> Mend:
    began = time.monotonic()
    first = trials.of(original)
    if first is None or not first.findings:
        return Mend("the launch did not do the same when it was run again")
    deadline = began + max(_LEAST_SECONDS, _TIMES_THE_FIRST * (time.monotonic() - began))
    expected = {"races", "divergence", *(each.check for each in first.findings)}
    waiting, tried = [(first.left_to_mend, 0, 0, first)], 0
    while waiting:
        *_, parent = heapq.heappop(waiting)
        finding = min(
            parent.findings, key=lambda each: (each.kind not in MENDABLE, each.check != "divergence")
        )
        faults = parent.faults_of(finding)[:_MOST_FAULTS]
        for change in candidates(Syntax(parent.draft), parent.context, faults):
            if tried == _MOST_TRIALS or time.monotonic() > deadline:
                return Mend(f"gave up after {counted(tried, 'change')}, of which none makes the launch clean")
            tried += 1
            try:
                trial = trials.of(parent.draft.with_change(change))
            except UserError:  # it does not build
                continue
            if trial and not trial.findings:
                return Mend(trial.draft.description(), trial.draft.hunks())
            if trial and all(each.check in expected for each in trial.findings):
                # A new barrier in a branch hides the races around it, so what is left there is not yet known.
                left = parent.left_to_mend if trial.splits_group > parent.splits_group else trial.left_to_mend
                if left < parent.left_to_mend or trial.splits_group or parent.splits_group:
                    heapq.heappush(waiting, (left, -len(change.edits), tried, trial))
    if not tried:
        return Mend("none of the changes that clscope knows fits this code")
    return Mend(f"tried {counted(tried, 'change')}, and none makes the launch clean")
