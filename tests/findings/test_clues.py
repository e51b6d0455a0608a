"""How a race is told in order, the clues to a cause, and the reads that only seed a compare-and-exchange."""

import numpy as np
import pytest

from clscope._findings.explain.clues import LOCKSTEP
from tests.findings.kinds import buffer
from tests.findings.test_verdicts import launch
from tests.support import run

SHARE = """int share(local int *t, int x) {
  if (!get_local_id(0)) t[0] = x;
  LOCAL_BARRIER;
  return t[0];
}"""
ROUND = "t[me] = i; LOCAL_BARRIER; out[id] = t[7 - me];"


@pytest.mark.parametrize(
    ("body", "when"),
    [
        (f"for (int i = 0; i < 2; i++) {{ {ROUND} }}", "in the next iteration,"),
        (f"for (int i = 0; i < 3; i++) if (i != 1) {{ {ROUND} }}", "in a later iteration,"),
        ("int a = share(t, 1); out[id] = a + share(t, 2);", "in a later call of `share`,"),
        ("for (int i = 0; i < 2; i++) out[id] = share(t, i);", "in the next iteration's call of `share`,"),
    ],
)
def test_a_race_around_a_barrier_says_when_the_second_access_comes(body, when, engine):
    (finding,) = launch(body, engine, SHARE).findings
    assert finding.message.partition(", and then written by")[0].count("is read by") == 1
    assert when in finding.message
    assert "no barrier between" not in finding.message
    assert [at.label for at in finding.landmarks] == [
        "both come after this barrier, and before it is reached again"
    ]


def test_two_arms_of_a_branch_in_a_loop_are_given_no_order(engine):
    body = (
        "for (int i = 0; i < 2; i++) { if (me) zeros[id] = zeros[64 + group]; else zeros[64 + group] = id; }"
    )
    (finding,) = launch(body, engine).findings
    assert "iteration" not in finding.message
    assert not any("comes first" in note for note in finding.notes)


@pytest.mark.parametrize(
    ("partner", "has_clue"), [("me ^ 1", True), ("me ^ 4", False), ("me ^ me / 4 * 4 ^ 1", False)]
)
def test_only_a_race_that_stays_within_sub_groups_points_to_lockstep(partner, has_clue):
    source = (
        f"kernel void k(global int *v) {{ int me = get_local_id(0); v[me] = 1; v[me + 8] = v[{partner}]; }}"
    )
    (finding,) = run(source, np.zeros(16, np.int32), size=8, local=8, sub_group_size=4).findings
    assert (LOCKSTEP in finding.notes) == has_clue


@pytest.mark.parametrize(
    ("pitch", "clues"),
    [
        (3, []),
        (1000, ["which is 1,000"]),
        (-2, ["which is -2"]),
        (2 << 32 | 4, ["8,589,934,596", "low half"]),
    ],
)
def test_an_argument_that_makes_an_index_wild_is_named(pitch, clues):
    source = "kernel void k(global int *v, long pitch, int fill) { v[get_global_id(0) * pitch] = fill; }"
    (finding,) = run(source, np.zeros(8, np.int32), pitch, 1 << 20, size=4).findings
    notes = [note for note in finding.notes if "`pitch`" in note or "`fill`" in note]
    assert all(clue in note for clue, note in zip(clues, notes, strict=True))


def test_a_buffer_that_ends_within_an_element_is_told_the_size_of_one():
    (finding,) = run("kernel void k(global long *v) { v[1] = 0; }", buffer(12)).findings
    assert "each `long` takes 8 bytes, and the buffer ends 4 into one of them" in finding.notes


def test_a_fault_in_a_macro_shows_the_body_that_is_in_force():
    source = """
        #define AT(i) v[i]
        #undef AT
        #define AT(i) v[(i) - 1]
        kernel void k(global int *v) { AT(0) = 1; }
        #undef AT
        #define AT(i) v[(i) + 1]"""
    assert "`AT(i)` is a macro for `v[(i) - 1]`" in run(source, np.zeros(1, np.int32)).findings[0].notes


ADD = "int old; do old = *zeros; while (atomic_cmpxchg(zeros, old, old + 1) != old);"
ATTEMPT = "old = seen; seen = atomic_cmpxchg(zeros, old, old + 1); if (seen == old) goto end;"
RETRIES = "do { old = seen; seen = atomic_cmpxchg(zeros, old, old + 1); } while (seen != old); end:;"
SEEDS = [
    f"int old, seen = *zeros; {ATTEMPT} {ATTEMPT} {RETRIES}",
    f"for (int i = 0; i < 2; i++) {{ int old, seen = *zeros; {ATTEMPT} {RETRIES} }}",
    ADD,
    "int old, seen = *zeros; do { old = seen; seen = atomic_cmpxchg(zeros, old, old + 1); }"
    "while (seen != old); out[id] = old;",
    "union { int i; float f; } a, b; do { a.i = zeros[group]; b.f = a.f > id ? a.f : id; } "
    "while (atomic_cmpxchg(&zeros[group], a.i, b.i) != a.i);",
]


@pytest.mark.parametrize("body", SEEDS)
def test_a_read_that_only_seeds_an_exchange_is_reported_only_on_request(body, engine):
    assert not launch(body, engine).findings
    assert launch(body, engine, checks="all,cas-seeds").kinds == ["cas-seed"]


@pytest.mark.parametrize(
    "body",
    [
        "int old = *zeros; atomic_cmpxchg(zeros, old, old + 1);",
        "int old; do { old = *zeros; out[id] = old; } while (atomic_cmpxchg(zeros, old, old + 1) != old);",
        "int old; do { old = *zeros; if (old > 3) break; } while (atomic_cmpxchg(zeros, old, 1) != old);",
        "int old; do old = zeros[1]; while (atomic_cmpxchg(zeros, old, 0) == 9); atomic_inc(zeros + 1);",
        f"int old, seen = *zeros; {ATTEMPT} end:;",
        f"int old, seen = *zeros; {ATTEMPT} out[id] = old; {RETRIES}",
        f"int old, seen = *zeros; if (seen > 3) goto end; {ATTEMPT} {RETRIES}",
        f"if (id == 5) out[id] = *zeros; {ADD}",
    ],
)
def test_any_other_read_beside_an_exchange_is_a_race(body, engine):
    assert launch(body, engine).kinds == ["atomic-plain"]
