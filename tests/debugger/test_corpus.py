"""Holds the debugger to the ordinary run, on the corpus and on generated kernels."""

import json
import random
from types import SimpleNamespace

import pytest

from clscope._base.errors import UserError
from clscope._debugger import timeline
from clscope._debugger.places import go_to_location, locations_of, sides_of
from clscope._debugger.scope import shared_objects
from clscope._debugger.web.launch_view import launch_view
from clscope._debugger.web.memory import MemoryWindow
from clscope._debugger.web.tab import LaunchTab
from clscope._device.launch import Launch, Range
from clscope._engines.compiled.stepping import stepper
from tests.debugger import replaying
from tests.debugger.replaying import buffers, everything, line, replay_file
from tests.engines.differential.arguments import engine_memory, in_order
from tests.engines.differential.generator.kernels import HAZARDS, correct, write_case
from tests.support import ROOT, build

CASES = sorted((ROOT / "tests" / "corpus" / "cases").glob("*.sim"))
CASES_OF_ORDER = sorted((ROOT / "tests" / "corpus").glob("[as]*s/*.sim"))  # atomics and schedules
SEEN_ONLY_LATER = ("wait-missing", "copy-missed")  # at the wait, or at the group's end


@pytest.fixture(autouse=True)
def _small_slices(monkeypatch):
    """Small kernels then need checkpoints and snapshots, as large ones do."""
    monkeypatch.setattr(stepper, "_SLICE", 97)
    monkeypatch.setattr(timeline, "_CHECKPOINT_EVERY", -1)
    monkeypatch.setattr(timeline, "_SNAPSHOT_EVERY", -1)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_a_replay_is_true_to_the_ordinary_run(case):
    _assert_true_to(*replay_file(case), random.Random(case.stem))


@pytest.mark.parametrize("seed", [1, 9])
@pytest.mark.parametrize("case", CASES_OF_ORDER, ids=lambda case: case.stem)
def test_a_replay_keeps_to_the_order_of_a_seed(case, seed):
    _assert_true_to(*replay_file(case, schedule=seed), random.Random(seed))


@pytest.mark.parametrize("seed", range(6))
def test_a_replay_of_a_generated_kernel_is_too(seed):
    chance = random.Random(seed)
    case = write_case(correct(chance)._replace(hazards=tuple(chance.sample(HAZARDS, seed % 3))))
    memory, shape = engine_memory(case), case.shape
    sizes = Range(shape.dimensions, shape.global_size, shape.local_size, shape.offset)
    launch = Launch(build(case.source), "run", sizes, in_order(case, memory))
    _assert_true_to(replaying.replay_launch(launch), buffers(launch), chance)


def _assert_true_to(replay, results, chance):
    start = everything(replay)
    _continue_stops_once_at_each_finding(replay)
    assert buffers(replay.launch) == results
    _the_page_can_show_all_of_it(replay)
    _each_side_of_a_finding_can_be_gone_to(replay)
    _each_place_of_a_finding_leads_to_its_work_item(replay)
    replay.go_to_group(replay.stepper.first_group)
    assert everything(replay) == start
    _steps_back_undo_steps_forward(replay, chance)


def _continue_stops_once_at_each_finding(replay):
    met = []
    replay.resume(single_item=False, unseen=True)
    while replay.stop.reason != "end":
        met += replay.stop.findings
        replay.resume(single_item=False)
    assert sorted(map(id, met)) == sorted(map(id, replay.reference_run.findings()))


def _each_side_of_a_finding_can_be_gone_to(replay):
    for located in replay.reference_run.findings():
        for side, party in enumerate(located.sides):
            replay.go_to_finding(located, side)
            assert not replay.stop.missed_its_finding
            _the_page_can_show_all_of_it(replay)
            assert replay.launch.range.global_id(replay.stepper.group, replay.stop.item) == party.work_item
            if located.fault.kind not in SEEN_ONLY_LATER:
                assert line(replay) in {at.line for at in located.finding.locations}


def _the_page_can_show_all_of_it(replay):
    tab = LaunchTab(
        SimpleNamespace(number=1, reference_run=replay.reference_run, replay=replay, is_held=True)
    )
    tab.follow()
    view = launch_view(tab, [], opened=replay.scope().variables)
    assert not view["problems"]
    assert not [row for row in view["values"]["variables"] if "error" in row]
    windows = [
        MemoryWindow(replay, n).view(replay.reference_run.findings()) for n in shared_objects(replay.stepper)
    ]
    json.dumps([view, windows], allow_nan=False)
    if replay.stop.findings and replay.stop.side == 0 and replay.stop.findings[0].is_race:
        assert [
            cell["race"] for cell in view["memory"]["cells"] if cell["index"] == view["memory"]["marked"]
        ] == [True]


def _each_place_of_a_finding_leads_to_its_work_item(replay):
    for located in replay.reference_run.findings():
        assert set(sides_of(located)) - {None} == set(range(len(located.sides)))
        for at in locations_of(located.finding):
            if go_to_location(replay, located, at) and at.work_item:
                assert replay.launch.range.global_id(replay.stepper.group, replay.stop.item) == at.work_item
                _the_page_can_show_all_of_it(replay)


def _steps_back_undo_steps_forward(replay, chance):
    trail = []
    while len(trail) < 40 and not replay.finished:
        item, single_item = chance.randrange(len(replay.stepper.tracks)), chance.random() < 0.3
        replay.choose_item(item)
        before = everything(replay)
        try:
            replay.step(
                chance.choice(["into", "into", "into", "over", "over", "out"]), single_item=single_item
            )
        except UserError:  # that work-item has ended
            continue
        trail.append((item, single_item, before))
    for item, single_item, before in reversed(trail):
        replay.choose_item(item)
        replay.step_back(single_item=single_item)
        assert everything(replay) == before
