"""Holds the debugger to the ordinary run, on every kernel of the corpus."""

import random

import pytest

from clscope._compiled.stepping import stepper
from clscope._compiled.stepping.state import ANY
from clscope._debugger import timeline
from clscope._errors import UserError
from tests.debugger.replaying import buffers, everything, line, replay_file
from tests.support import ROOT

CASES = sorted((ROOT / "tests" / "corpus" / "cases").glob("*.sim"))
SEEN_ONLY_LATER = ("wait-missing", "copy-missed")  # at the wait, or at the group's end


@pytest.fixture(autouse=True)
def _small_slices(monkeypatch):
    """Small kernels then need checkpoints and snapshots, as large ones do."""
    monkeypatch.setattr(stepper, "_SLICE", 97)
    monkeypatch.setattr(timeline, "_CHECKPOINT_EVERY", -1)
    monkeypatch.setattr(timeline, "_SNAPSHOT_EVERY", -1)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_a_replay_is_true_to_the_ordinary_run(case):
    replay, results = replay_file(case)
    start = everything(replay)
    _continue_stops_once_at_each_finding(replay)
    assert buffers(replay.launch) == results
    _each_side_of_a_finding_can_be_gone_to(replay)
    replay.go_to_group(0)
    assert everything(replay) == start
    _steps_back_undo_steps_forward(replay, random.Random(case.stem))


def _continue_stops_once_at_each_finding(replay):
    met = []
    replay.resume(singly=False, unseen=True)
    while replay.stop.reason != "end":
        met += replay.stop.incidents
        replay.resume(singly=False)
    assert sorted(map(id, met)) == sorted(map(id, replay.scout.incidents()))


def _each_side_of_a_finding_can_be_gone_to(replay):
    for incident in replay.scout.incidents():
        for side, party in enumerate(incident.sides):
            replay.go_to_finding(incident, side)
            assert incident.spots[side].point != ANY
            assert replay.launch.range.global_id(replay.stepper.group, replay.stop.item) == party.work_item
            if incident.fault.kind not in SEEN_ONLY_LATER:
                assert line(replay) in {at.line for at in incident.finding.locations}


def _steps_back_undo_steps_forward(replay, chance):
    trail = []
    while len(trail) < 40 and not replay.finished:
        item, singly = chance.randrange(len(replay.stepper.tracks)), chance.random() < 0.3
        replay.choose_item(item)
        before = everything(replay)
        try:
            replay.step(chance.choice(["into", "into", "into", "over", "over", "out"]), singly=singly)
        except UserError:  # that work-item has ended
            continue
        trail.append((item, singly, before))
    for item, singly, before in reversed(trail):
        replay.choose_item(item)
        replay.step_back(singly=singly)
        assert everything(replay) == before
