"""Replaying launches that have generic pointers, variables at program scope, short groups and sub-groups."""

import pytest

from clscope._base.errors import UserError
from clscope._debugger.paths import PathTracker
from tests.debugger.replaying import ints, lines, replay, value
from tests.support import build

SOURCE = """
    global int table[4] = {10, 11, 12, 13};
    global int *global cursor = &table[1];
    kernel void k(global int *out) {
        int own = 5, *any = get_global_id(0) ? &own : (int *)cursor;
        if (get_global_id(0) == 0) *any += 100;
        out[get_global_id(0)] = *any;
    }
"""


@pytest.fixture
def launch():
    return replay(build(SOURCE, build_options="-cl-std=CL3.0"), ints(7), size=7, local=4)


def test_a_replay_starts_from_the_variables_as_the_launch_found_them(launch):
    assert (value(launch, "table[1]"), value(launch, "cursor")) == ("11", "&table[1]")
    launch.resume(single_item=False)
    assert (value(launch, "*cursor"), value(launch, "cursor == &table[1]")) == ("111", "1")
    launch.go_to_group(0)
    assert value(launch, "cursor[0]") == "11"


def test_a_generic_pointer_is_shown_by_what_it_points_to(launch):
    launch.step("over", single_item=False)
    assert value(launch, "any") == "&table[1]"
    launch.choose_item(1)
    assert (value(launch, "any"), value(launch, "*any")) == ("&own", "5")


def test_a_short_group_has_only_its_own_work_items(launch):
    launch.go_to_group(1, 3)
    assert launch.stop.item == 0
    assert [path.items.tolist() for path in PathTracker().update(launch.stepper)] == [[0, 1, 2]]
    launch.go_to_item((6, 0, 0))
    queries = ("get_global_id", "get_local_size", "get_enqueued_local_size")
    assert [value(launch, f"{query}(0)") for query in queries] == ["6", "3", "4"]
    with pytest.raises(UserError, match="no work-item"):
        launch.choose_item(3)


@pytest.mark.parametrize("size", [4, 32])
def test_a_collective_is_stepped_over_and_sub_group_queries_agree_with_the_kernel(size):
    queries = "sub_group_id", "sub_group_local_id", "sub_group_size", "max_sub_group_size", "num_sub_groups"
    source = f"""
        kernel void k() {{
          uint own[] = {{{", ".join(f"get_{query}()" for query in queries)}}};
          int members = sub_group_reduce_add(1);
          members += 0;
        }}
    """
    program = build(source, build_options="-cl-std=CL3.0")
    launch = replay(program, size=6, local=6, sub_group_size=size)
    for _ in range(2):
        launch.step("over", single_item=False)
    assert lines(launch) == [4] * 6
    for item in range(6):
        launch.choose_item(item)
        asked = [value(launch, f"get_{query}()") for query in queries]
        assert (value(launch, "own"), value(launch, "members")) == (f"{{{', '.join(asked)}}}", asked[2])
