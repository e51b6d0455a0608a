import numpy as np
import pytest

from clscope._base.errors import UserError
from tests.findings.reports.samples import racy
from tests.support import run

SOURCE = """
    void put(global int *p) { p[0] = get_global_id(0); }%s
    kernel void vote(global int *v) {
      put(v);
      v[8] = 1;
    }"""


@pytest.mark.parametrize(
    ("comment", "left"),
    [
        ("// clscope: ignore", {"mem"}),
        ("/* clscope: ignore[races] any winner will do */", {"mem"}),
        ("// clscope: ignore[uninit, write-write]", {"mem"}),
        ("// clscope: ignore[mem]", {"mem", "races"}),
        ("// clscope: ignored", {"mem", "races"}),
    ],
)
def test_a_comment_silences_the_checks_it_names_on_its_line(comment, left):
    assert racy(source=SOURCE % comment).checks == left


def with_rules(tmp_path, text):
    (tmp_path / "rules.toml").write_text(text)
    return racy(source=SOURCE % "", suppressions=(str(tmp_path / "rules.toml"),))


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ('check = "races"', {"mem"}),
        ('kernel = "v*"', set()),
        ('kernel = "other"', {"mem", "races"}),
        ('source = "test.cl:4"', {"races"}),
        ('source = "test.cl:3"', {"mem"}),  # the call on the way
        ('source = "*.cl"\ncheck = "mem"', {"races"}),
        ('function = "put"', {"mem"}),
        ('message = "*past the end"', {"races"}),
    ],
)
def test_a_rule_silences_what_all_its_keys_match(tmp_path, rule, left):
    ran = with_rules(tmp_path, f"format = 1\n[[suppress]]\n{rule}\n")
    assert ran.checks == left
    assert len(left) == 2 or f", {2 - len(left)} silenced" in ran.text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[[suppress]]\ncheck = "mem"', "must begin with `format = 1`"),
        ("format = 2", "format 2 is not known"),
        ('format = 1\n[suppress]\ncheck = "mem"', r"a rule begins \[\[suppress"),
        ('format = 1\n[[suppress]]\nreason = "noise"', "rule 1: it would silence everything"),
        ('format = 1\n[[suppress]]\nkernal = "k"', "there is no key `kernal`"),
        ('format = 1\n[[suppress]]\ncheck = "race"', "there is no check `race`"),
        ("format = 1\n[[suppress]]\ncheck = races", r"is not: .*line 3"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, text, complaint):
    with pytest.raises(UserError, match=complaint):
        with_rules(tmp_path, text)


def test_a_silenced_access_still_touches_no_memory():
    ran = racy(source="kernel void k(global int *v) { v[1 << 28] = 1; } // clscope: ignore")
    assert ran.text == "clscope: 1 launch checked: no findings, 1 silenced\n"


def test_a_silenced_finding_does_not_stand_in_for_another_check():
    source = """kernel void k(global int *v) {
      local int tile[2];
      int me = get_local_id(0);
      if (me == 1) tile[0] = 1; %s
      if (me == 0) v[0] = tile[0] + tile[1];
    }"""
    ran = [
        run(source % comment, np.zeros(1, np.int32), size=2) for comment in ("", "// clscope: ignore[races]")
    ]
    assert [each.checks for each in ran] == [{"races"}, {"uninit"}]
