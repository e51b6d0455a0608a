"""`--write-suppressions`, and how suppressions apply to the places of one finding."""

import numpy as np
import pytest

from clscope._base.errors import UserError
from tests.support import run

KNOWN = r"""
kernel void k(global int *v) {
  local int t[8];
  int me = get_local_id(0);
  for (int i = 0; i < 2; i++) {
    t[me] = i; // "quoted" \ [*] é
    barrier(CLK_LOCAL_MEM_FENCE);
    int a = t[me ^ 1];
    v[me] = a + t[me ^ 2];
  }
  local int u[8];
  u[me] = mul24(me << 24, 3);
  v[me] = u[7 - me];
  // more
}"""


def launch(source=KNOWN, **settings):
    return run(source, np.zeros(8, np.int32), size=8, local=8, **settings)


@pytest.fixture
def baseline(tmp_path):
    ran = launch(write_suppressions=str(path := tmp_path / "known.toml"), max_errors=1)
    assert (ran.summary.total, len(ran.hazards)) == (2, 1)
    return str(path)


@pytest.mark.parametrize("source", [KNOWN, "// new\n\n" + KNOWN.replace("  ", "\t").replace("\n", "\r\n")])
def test_a_baseline_silences_its_run_even_when_lines_move(baseline, source):
    ran = launch(source, suppressions=(baseline,))
    assert (ran.kinds, ran.hazards) == ([], [])


def test_a_new_race_is_reported_although_it_shares_a_line_with_a_known_one(baseline):
    (finding,) = launch(KNOWN.replace("// more", "u[me] = 0;"), suppressions=(baseline,)).findings
    assert {at.line for at in finding.locations} == {12, 13}


def test_a_baseline_that_is_written_again_keeps_only_the_rules_that_are_still_needed(baseline):
    launch(KNOWN.replace("7 - me", "me"), suppressions=(baseline,), write_suppressions=baseline)
    (finding,) = launch(suppressions=(baseline,)).findings
    assert finding.variable == "u"


def test_a_path_that_cannot_be_written_is_refused_at_the_start(tmp_path):
    with pytest.raises(UserError, match="cannot write the suppressions file"):
        launch(write_suppressions=str(tmp_path / "no" / "known.toml"))


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ('source = "test.cl:7"', {8, 12}),
        ('source = "test.cl:8"', {7, 12}),
        ('source = "test.cl:6"', {7, 8, 12}),  # the barrier is shown, but is no place of the race
        ('message = "`t[[]*, with no barrier between them"', {12}),  # as the first release worded it
    ],
)
def test_a_rule_silences_just_the_places_that_it_matches(tmp_path, rule, left):
    (path := tmp_path / "rules.toml").write_text(f"format = 1\n[[suppress]]\n{rule}\n")
    findings = launch(suppressions=(str(path),)).findings
    places = [
        *findings,
        *(each.finding for f in findings for each in f.related if each.relation == "same-bug"),
    ]
    assert {each.locations[0].line for each in places} == left
