"""Steps, runs, breakpoints, watchpoints and jumps, on the core that both front ends share."""

import itertools
import threading

import numpy as np
import pytest

from clscope._base.errors import UserError
from clscope._debugger import timeline
from clscope._debugger.jumps import to_last_write
from clscope._debugger.look_ahead import look_ahead
from clscope._debugger.web.memory import MemoryWindow
from clscope._device.launch import BufferArgument, Image
from clscope._device.memory import Allocation
from clscope._device.program import LinkedProgram
from clscope._engines.compiled.stepping.points import LISTING
from clscope._engines.compiled.stepping.state import Touch, TrackStatus
from clscope._ir.types import NOWHERE
from tests.debugger.replaying import buffers, everything, ints, last_write, line, lines, replay, value
from tests.support import Local, Uninitialized, build

CALLS = """
    int twice(int v) {
      int r = v * 2;
      return r;
    }
    kernel void k(global int *out, local int *t) {
      int me = get_local_id(0);
      t[me] = twice(me);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (me < 2)
        out[get_global_id(0)] = t[3 - me];
      else
        out[get_global_id(0)] = -1;
    }
"""
LOOP = """
    kernel void k(global int *out) {
      int sum = 0;
      for (int i = 0; i < 5; i++) {
        if (i == 1)
          continue;
        sum += i;
      }
      out[get_global_id(0)] = sum;
    }
"""


def calls(**settings):
    return replay(CALLS, ints(16), Local(16), size=16, local=4, **settings)


def walk(launch, kind, *, single_item=False):
    visited = [line(launch)]
    while not launch.stepper.group_ended:
        launch.step(kind, single_item=single_item)
        visited.append(line(launch))
    return visited[:-1]


def test_step_into_visits_each_line_and_comes_back_to_the_call():
    assert walk(calls(), "into") == [6, 7, 2, 3, 7, 8, 9, 10, 13]


def test_step_over_stays_in_the_function():
    assert walk(calls(), "over") == [6, 7, 8, 9, 10, 13]


def test_step_out_stops_in_the_caller():
    launch = calls()
    for kind in ("into", "into", "out"):
        launch.step(kind, single_item=False)
    assert lines(launch) == [7] * 4
    assert value(launch, "t[me]") == "undefined"


def test_a_loop_stops_on_its_head_each_lap_and_never_on_a_brace():
    laps = [3, 4, 6, 3, 4, 5] + [3, 4, 6] * 3
    assert walk(replay(LOOP, ints(1)), "into") == [2, *laps, 3, 8, 9]


def test_a_loop_on_one_line_stops_each_lap():
    source = "kernel void k(global int *out) {\n for (int i = 0; i < 3; i++) out[i] = 7;\n}"
    assert walk(replay(source, ints(3)), "into") == [2, 2, 2, 2, 3]


def test_lockstep_moves_both_sides_of_a_branch_together():
    launch = calls()
    for _ in range(4):
        launch.step("over", single_item=False)
    assert lines(launch) == [10, 10, 12, 12]


def test_one_work_item_moves_alone_until_it_needs_the_others_at_a_barrier():
    launch = calls()
    launch.choose_item(2)
    for _ in range(3):
        launch.step("over", single_item=True)
    assert lines(launch) == [6, 6, 8, 6]
    assert launch.stepper.tracks["status"][2] == TrackStatus.WAITING
    launch.step("over", single_item=True)
    assert lines(launch) == [9] * 4


def test_stepping_past_a_groups_end_enters_the_next_and_stepping_back_returns():
    launch = calls()
    walk(launch, "over")
    ended = everything(launch)
    launch.step("over", single_item=False)
    assert (launch.stepper.group, line(launch), value(launch, "get_global_id(0)")) == (1, 6, "4")
    launch.go_to_group(1)
    launch.step_back(single_item=False)
    assert everything(launch) == ended


def test_step_back_after_a_run_retraces_the_lines_and_takes_back_their_writes():
    launch = calls()
    launch.set_breakpoint("test.cl", 13)
    launch.resume(single_item=False)
    assert value(launch, "out[0]") == "6"
    visited = []
    for _ in range(8):
        launch.step_back(single_item=False)
        visited.append(line(launch))
    assert visited == [10, 9, 8, 7, 3, 2, 7, 6]
    assert (value(launch, "out[0]"), value(launch, "t[0]")) == ("0", "undefined")
    with pytest.raises(UserError, match="no earlier line"):
        launch.step_back(single_item=False)


def test_going_back_makes_a_buffer_undefined_again():
    launch = replay(LOOP, Uninitialized(ints(2)), size=2)
    launch.resume(single_item=False)
    assert value(launch, "out[1]") == "9"
    launch.run_back(single_item=False)
    assert value(launch, "out[1]") == "undefined"


@pytest.mark.parametrize("single_item", [False, True])
def test_run_back_visits_the_stops_of_continue_in_reverse(single_item):
    launch = replay(LOOP, ints(6), size=6, local=2)
    launch.set_breakpoint("test.cl", 6, "i >= 3 && get_group_id(0) != 1")

    def stops(move, last):
        found = []
        while move(single_item=single_item) or launch.stop.reason != last:
            found.append((launch.stepper.group, value(launch, "i"), single_item and launch.stop.item))
        return found

    forward = stops(launch.resume, "end")
    assert [each[:2] for each in forward] == [(g, i) for g in (0, 2) for i in "34" * (1 + single_item)]
    assert stops(launch.run_back, "start") == forward[::-1]


def test_a_condition_picks_the_work_item_in_any_group():
    launch = calls()
    launch.set_breakpoint("test.cl", 3, "get_global_id(0) == 14 && r == 4")
    launch.resume(single_item=False)
    assert (launch.stop.reason, launch.name_item(launch.stop.item)) == ("breakpoint", "work-item 14")


@pytest.mark.parametrize(
    ("condition", "is_tested"),
    [
        ("step == 7", False),
        ("step == 7 && i == 3", False),
        ("step == 7 || i == 3", True),
        ("left == 7", True),
    ],
)
def test_a_condition_that_the_arguments_make_false_is_not_tested_in_any_group(condition, is_tested):
    source = """
        kernel void k(global int *out, int step, int left) {
          int i = get_global_id(0);
          left += i;
          out[i] = step + left;
        }
    """
    launch = replay(source, ints(8), 2, 2, size=8, local=2)
    launch.set_breakpoint("test.cl", 4, condition)
    assert bool(launch.breakpoints.active_in(launch.launch)) == is_tested


def test_a_breakpoint_moves_to_the_next_line_with_code_and_refuses_a_wrong_name():
    launch = calls()
    assert launch.set_breakpoint("test.cl", 11).line == 12
    with pytest.raises(UserError, match="no variable `you`"):
        launch.set_breakpoint("test.cl", 10, "you == 1")
    with pytest.raises(UserError, match="no code at or after line 14"):
        launch.set_breakpoint("test.cl", 14)


@pytest.mark.parametrize(
    ("text", "touch", "said"),
    [
        ("out[9]", Touch.WRITE, "work-item 9 wrote `out[9]` on line 10, and it is now 4"),
        ("t[2]", Touch.READ, "work-item 1 read `t[2]` on line 10, and it is now 4"),
    ],
)
def test_a_watchpoint_stops_just_after_the_access(text, touch, said):
    launch = calls()
    launch.watch(text, launch.place(text), touch)
    launch.resume(single_item=False)
    assert said in launch.stop.text


@pytest.mark.parametrize("single_item", [False, True])
def test_a_step_over_a_call_stops_at_a_breakpoint_inside_it(single_item):
    launch = calls()
    launch.set_breakpoint("test.cl", 3)
    launch.set_breakpoint("test.cl", 8)
    stops = []
    for _ in range(5):
        launch.step("over", single_item=single_item)
        stops.append((launch.stop.reason, line(launch)))
    assert stops[:2] == [("step", 7), ("breakpoint", 3)]
    assert ("breakpoint", 8) in stops


def test_a_false_condition_leaves_a_step_as_it_would_have_been():
    source = """
        int meet(int me) {
          if (me & 1)
            me *= 3;
          barrier(CLK_LOCAL_MEM_FENCE);
          return me;
        }
        kernel void k(global int *out) {
          int met = meet(get_local_id(0));
          out[get_local_id(0)] = met;
        }
    """
    launch = replay(source, ints(4), size=4, local=4)
    launch.set_breakpoint("test.cl", 3, "me > 9")
    launch.step("over", single_item=False)
    assert (launch.stop.reason, lines(launch)) == ("step", [9] * 4)


def test_a_step_that_writes_to_a_watchpoint_says_so_and_keeps_the_group_together():
    launch = calls()
    launch.watch("out[2]", launch.place("out[2]"))
    while launch.stop.reason != "watchpoint":
        launch.step("over", single_item=False)
    assert "work-item 2 wrote `out[2]`" in launch.stop.text
    assert (launch.stop.item, len(set(lines(launch)))) == (0, 1)


@pytest.mark.parametrize("ticket", ["0", "atomic_inc(out + 9)"], ids=["in order", "interleaved"])
def test_a_step_back_in_an_endless_loop_does_not_run_the_loop_again(ticket, monkeypatch):
    monkeypatch.setattr(timeline, "_CHECKPOINT_EVERY", -1)
    source = f"""
        kernel void k(global int *out) {{
          int me = get_local_id(0) + {ticket} * 0;
          for (uint laps = 0; me == 1 && laps < 20000000; laps++)
            out[me] = laps;
          out[me] = 0;
        }}
    """
    launch = replay(source, ints(10), size=4, local=4)
    launch.choose_item(3)
    launch.step("over", single_item=False)
    slices = itertools.count()
    launch.on_progress = lambda: next(slices) == 100 and launch.pause.set()
    launch.resume(single_item=False)
    assert (launch.stop.reason, launch.stop.item) == ("pause", 1)
    laps = int(value(launch, "laps"))
    for _ in range(4):
        launch.step_back(single_item=False)
    assert laps - 2 <= int(value(launch, "laps")) < laps
    assert next(slices) < 150


def test_a_watchpoint_on_a_private_variable_is_one_work_items():
    launch = replay(LOOP, ints(4), size=4)
    launch.choose_item(2)
    launch.watch("sum", launch.place("sum"))
    sums = []
    while launch.resume(single_item=False) or launch.stop.reason == "watchpoint":
        sums.append((launch.stop.item, value(launch, "sum")))
    assert sums == [(2, total) for total in "00259"]


def test_the_last_write_is_found_in_this_group_or_an_earlier_one():
    launch = calls()
    launch.resume(single_item=False)
    end = everything(launch)
    for text, name, where in [
        ("t[1]", "work-item 13", 7),
        ("out[6]", "work-item 6", 12),
        ("me", "work-item 12", 6),
    ]:
        assert last_write(launch, text)
        assert (launch.name_item(launch.stop.item), line(launch)) == (name, where)
        launch.go_back()
        assert everything(launch) == end


def test_asking_for_a_write_that_never_was_changes_nothing():
    launch = calls()
    launch.go_to_group(2)
    launch.step("over", single_item=False)
    before = everything(launch)
    assert not last_write(launch, "out[15]")
    assert everything(launch) == before


RACE_IN_LAST_GROUP = """
    kernel void k(global int *out, global int *total) {
      int i = get_global_id(0);
      out[i] = atomic_inc(total);
      if (i == get_global_size(0) - 1)
        out[3] = -1;
    }
"""


def test_a_race_between_groups_far_apart_is_reached_from_both_sides():
    launch = replay(RACE_IN_LAST_GROUP, Uninitialized(ints(1 << 15)), ints(1), size=1 << 15, local=64)
    launch.resume(single_item=False)
    (race,) = launch.stop.findings
    assert (value(launch, "i"), line(launch), value(launch, "out[20000]")) == ("32767", 5, "20000")
    launch.go_to_finding(race, 1)
    assert (value(launch, "i"), line(launch), value(launch, "out[20000]")) == ("3", 3, "undefined")
    assert (
        value(launch, "*total") == "256"
    )  # four groups were resident, and each was switched out at the atomic


def test_a_race_is_reached_in_the_lap_where_it_happens():
    source = """
        kernel void k(local int *t) {
          int me = get_local_id(0);
          for (int lap = 0; lap < 9; lap++) {
            t[me] = lap;
            if (lap != 6) barrier(CLK_LOCAL_MEM_FENCE);
            int seen = t[me ^ 1];
            barrier(CLK_LOCAL_MEM_FENCE);
          }
        }
    """
    launch = replay(source, Local(8), size=2, checks="races")
    for race in launch.reference_run.findings():
        for side in (0, 1):
            launch.go_to_finding(race, side)
            assert value(launch, "lap") == "6"


def test_a_step_that_passes_a_finding_says_so():
    launch = replay("kernel void k(global int *out) {\n out[get_global_id(0) + 1] = 1;\n}", ints(4), size=4)
    launch.step("into", single_item=False)
    assert [each.finding.kind for each in launch.stop.findings] == ["out-of-bounds"]


def test_a_divergence_shows_where_the_rest_of_the_group_went():
    source = "kernel void k() {\n if (get_local_id(0) < 2)\n  barrier(CLK_LOCAL_MEM_FENCE);\n}"
    launch = replay(source, size=4)
    launch.resume(single_item=False)
    assert launch.stepper.tracks["status"].tolist() == [
        TrackStatus.READY,
        TrackStatus.WAITING,
        TrackStatus.ENDED,
        TrackStatus.ENDED,
    ]


def test_a_finding_that_is_silenced_is_no_stop():
    launch = replay("kernel void k(global int *out) {\n out[9] = 1; // clscope: ignore\n}", ints(4))
    launch.resume(single_item=False)
    assert launch.stop.reason == "end"


def test_a_work_item_can_spin_until_a_later_one_has_run():
    source = """
        kernel void k(global int *turn, global int *order) {
          int me = get_local_id(0);
          while (atomic_add(turn, 0) != 2 - me) {}
          order[me] = atomic_inc(turn);
        }
    """
    launch = replay(source, ints(1), order := ints(3), size=3)
    launch.resume(single_item=False)
    assert buffers(launch.launch)[1] == order.tobytes() == np.int32([2, 1, 0]).tobytes()


def test_a_pause_ends_a_move_that_never_would():
    source = """
        kernel void k(volatile global int *flag) {
          if (get_local_id(0))
            while (!*flag) {}
          *flag = 1;
        }
    """
    launch = replay(source, ints(1), size=2, checks="mem")
    launch.choose_item(1)
    slices = threading.Semaphore(3)
    launch.on_progress = lambda: slices.acquire(blocking=False) or launch.pause.set()
    launch.step("out", single_item=True)
    assert (launch.stop.reason, lines(launch)) == ("pause", [2, 3])


def test_quick_steps_from_the_first_group_to_the_last():
    launch = calls(quick=True)
    walk(launch, "over")
    launch.step("over", single_item=False)
    assert launch.stepper.group == 3
    with pytest.raises(UserError, match="--quick"):
        launch.go_to_group(1)


def test_a_kernel_without_lines_is_stepped_through_a_listing():
    module = build(LOOP).module
    functions = {
        name: each._replace(
            blocks=tuple(
                tuple(type(i)(i.results, i.args, i.detail, NOWHERE) for i in block) for block in each.blocks
            )
        )
        for name, each in module.functions.items()
    }
    launch = replay(LinkedProgram(module._replace(functions=functions, sources={}), "no lines"), ints(1))
    listing = launch.stepper.sources[LISTING].split("\n")
    assert sum("branch(" in listing[number - 1] for number in walk(launch, "into")) == 11
    assert value(launch, "out[0]") == "9"


def test_a_launch_whose_groups_spin_on_plain_memory_says_that_its_replay_differs():
    source = """
        kernel void k(global int *flag) {
          if (get_group_id(0)) *flag = 1;
          else while (!*flag) {}
        }
    """
    assert "waits for a later one never ends" in replay(source, ints(1), size=2, local=1).reference_run.caveat
    assert not calls().reference_run.caveat


def test_an_image_is_rows_of_pixels_whose_writes_can_be_taken_back():
    source = """
        kernel void k(write_only image2d_t picture) {
          write_imageui(picture, (int2)(get_global_id(0), 1), (uint4)(7, 8, 9, get_global_id(0)));
        }
    """
    rgba, bytes_ = 0x10B5, 0x10DA
    image = BufferArgument(
        Allocation(24, track_definedness=True), 0, 24, image=Image(3, 2, 1, rgba, bytes_, 4, 12, 24)
    )
    launch = replay(source, image, size=3, local=3)
    launch.resume(single_item=False)
    window = MemoryWindow(launch, 1)
    cell = window.view([])["cells"][5]
    assert (cell["name"], cell["text"], cell["writers"]) == ("picture(2, 1)", "(7, 8, 9, 2)", "2")
    assert to_last_write(launch, window.place(5), "")
    assert [cell["text"] for cell in window.view([])["cells"][4:]] == ["(7, 8, 9, 1)", "undefined"]


@pytest.mark.parametrize("is_wanted", [True, False])
def test_looking_ahead_to_a_finding_changes_nothing_that_can_be_seen(is_wanted):
    launch = replay(RACE_IN_LAST_GROUP, Uninitialized(ints(512)), ints(1), size=512, local=8)
    start = everything(launch)
    look_ahead(launch, lambda: is_wanted)
    assert everything(launch) == start
    assert bool(launch.reference_run.findings()[0].spots) == is_wanted
    launch.resume(single_item=False)
    assert (value(launch, "i"), value(launch, "*total")) == ("511", "512")
