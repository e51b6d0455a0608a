"""The replay of a launch whose order matters keeps to that order, whatever the user does."""

import itertools

import pytest

from tests.debugger.replaying import (
    buffers,
    everything,
    ints,
    last_write,
    line,
    lines,
    replay,
    session_of,
    value,
)

seeds = pytest.mark.parametrize("seed", [0, 1, 5])

TICKETS = """
    kernel void k(global int *next, global int *owner, global int *last) {
      int id = get_global_id(0);
      for (int lap = 0; lap < 2; lap++) {
        int ticket = atomic_inc(next);
        owner[ticket] = id;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_xchg(last, id);
    }
"""


def tickets(seed, size=18):
    arrays = ints(1), ints(2 * size), ints(1)
    return replay(TICKETS, *arrays, size=size, local=3, schedule=seed), arrays


def break_at(launch, number, condition=""):
    launch.set_breakpoint(launch.stepper.points[0].at.file, number, condition)


def stops(launch, move, end, **how):
    while move(**how) or launch.stop.reason != end:
        yield launch.stepper.group, value(launch, "id"), line(launch)


@seeds
def test_stepping_whole_groups_line_by_line_gives_the_results_of_the_ordinary_run(seed):
    launch, arrays = tickets(seed)
    while not launch.finished:
        launch.step("over", single_item=False)
    assert buffers(launch.launch) == [each.tobytes() for each in arrays]


@seeds
def test_a_work_item_stepped_alone_gets_the_ticket_that_it_got_in_the_ordinary_run(seed):
    launch, (_, owner, _) = tickets(seed)
    launch.go_to_item((16, 0, 0))
    while line(launch) != 5:
        launch.step("over", single_item=True)
    assert value(launch, "ticket") == str(owner.tolist().index(16))


@seeds
def test_continue_and_run_back_meet_a_breakpoint_in_the_order_of_the_atomics(seed):
    launch, (_, owner, _) = tickets(seed)
    break_at(launch, 4)
    forwards = list(stops(launch, launch.resume, "end", single_item=True))
    assert sorted(int(id) for _, id, _ in forwards) == sorted(owner.tolist())
    assert [int(id) for _, id, _ in forwards] == owner.tolist()
    assert list(stops(launch, launch.run_back, "start", single_item=True)) == forwards[::-1]


def test_in_the_default_order_groups_stop_whole_and_take_turns():
    launch, _ = tickets(0, size=6)
    break_at(launch, 5)
    groups = []
    for group, _, _ in stops(launch, launch.resume, "end", single_item=False):
        assert lines(launch) == [5, 5, 5]
        groups.append(group)
    assert groups == [0, 1, 0, 1]


@seeds
def test_a_condition_is_tested_in_the_groups_that_are_not_shown(seed):
    launch, (_, owner, _) = tickets(seed)
    break_at(launch, 5, "ticket == 29")
    assert list(stops(launch, launch.resume, "end", single_item=False)) == [
        (owner[29] // 3, str(owner[29]), 5)
    ]


@seeds
def test_a_watchpoint_and_the_last_write_cross_groups(seed):
    launch, (_, _, last) = tickets(seed)
    launch.watch("*last", launch.place("*last"))
    writers = [
        launch.stop.text for _ in iter(lambda: launch.resume(single_item=False) or launch.stop.reason, "end")
    ]
    assert len(writers) == 18
    assert f"work-item {last[0]} wrote" in writers[-1]
    assert last_write(launch, "*last")
    assert (value(launch, "id"), line(launch)) == (str(last[0]), 8)


@seeds
def test_at_the_start_the_write_that_is_asked_for_is_the_first_in_the_schedule(seed):
    owner = ints(36)
    session = session_of(TICKETS, ints(1), owner, ints(1), size=18, local=3, schedule=seed)
    launch = session.replay
    session.go_to_write(launch.place("owner[29]"), "owner[29]")
    assert (value(launch, "id"), value(launch, "ticket"), line(launch)) == (str(owner[29]), "29", 5)


@seeds
def test_steps_that_meet_a_watchpoint_and_a_false_condition_keep_to_the_order(seed):
    launch, arrays = tickets(seed, size=3)
    launch.watch("*next", launch.place("*next"))
    break_at(launch, 5, "ticket < 0")
    reasons = set()
    while not launch.finished:
        launch.step("over", single_item=False)
        reasons.add(launch.stop.reason)
    assert "watchpoint" in reasons and "breakpoint" not in reasons
    assert buffers(launch.launch) == [each.tobytes() for each in arrays]


@seeds
def test_stepping_back_line_by_line_reaches_the_start_of_the_launch(seed):
    launch, _ = tickets(seed, size=6)
    start = everything(launch)
    launch.resume(single_item=False)
    for _ in range(200):
        if everything(launch) == start:
            break
        launch.step_back(single_item=False)
    assert everything(launch) == start


def test_a_group_can_wait_for_many_later_ones():
    source = """
        kernel void k(global int *arrived, global int *seen) {
          atomic_inc(arrived);
          while (atomic_add(arrived, 0) < get_global_size(0)) {}
          seen[get_global_id(0)] = 1;
        }
    """
    launch = replay(source, ints(1), ints(20), size=20, local=1)
    assert not launch.reference_run.caveat
    break_at(launch, 4)
    launch.resume(single_item=False)
    assert value(launch, "*arrived") == "20"


def test_a_pause_on_the_way_to_another_group_leaves_a_group_to_look_at():
    launch, arrays = tickets(5, size=60_000)
    calls = itertools.count()
    launch.on_progress = lambda: next(calls) == 1 and launch.pause.set()
    launch.go_to_group(launch.stepper._schedule.group_in(19_999, 20_000))
    assert (launch.stop.reason, line(launch)) == ("pause", 2)
    launch.resume(single_item=False)
    assert buffers(launch.launch) == [each.tobytes() for each in arrays]
