"""One mistake is one finding, with its other places listed under it. Kernels run as two groups of eight."""

import io

import numpy as np
import pytest

from clscope._base.settings import Settings
from clscope._findings.reports.reporter import Reporter
from tests.findings.test_verdicts import launch
from tests.support import run

ONE_CAUSE = {
    "operands of a line": "t[me] = id; if (!me) out[id] = t[1] + t[2] + t[3];",
    "two arrays that lack one barrier": """local int u[8];
        t[me] = id;
        u[me] = id;
        int a = t[7 - me];
        out[id] = a + u[7 - me];""",
    "an unrolled reduction": """t[me] = t[me + 8] = 1; LOCAL_BARRIER;
        if (me < 4) t[me] += t[me + 4];
        if (me < 2) t[me] += t[me + 2];
        if (me < 1) t[me] += t[me + 1];""",
    "unrolled updates": "zeros[0] += 1;\nzeros[1] += 2;\nzeros[2] += 3;",
    "one barrier without the flag": """int a = zeros[id], b = zeros[id + 16];
        LOCAL_BARRIER;
        zeros[id ^ 1] = a;
        zeros[(id ^ 2) + 16] = b;""",
    "an unrolled overrun": "int sum = in[id / 2 + 5];\nsum += in[id / 2 + 6];\nout[id] = sum;",
    "one missing guard": "local int u[12];\nint x = in[id];\nu[id] = x;",
    "an unset counter": "int a[4];\nfor (int w; w < 4; w++)\n  a[w] = 0;",
    "an unset cell": "out[id] = t[3];\nif (t[3]) zeros[id] = 1;",
    "one divisor": "out[id] = 10 / me;\nzeros[id] = 20 % me;",
    "one early return": "if (me > 5) return;\nLOCAL_BARRIER;\nLOCAL_BARRIER;",
}
TWO_CAUSES = {
    "a barrier missing on each side of a read": """t[me] = 0; LOCAL_BARRIER;
        t[me] = id;
        out[id] = t[7 - me];
        t[me] = -id - 1;""",
    "a collision and a missing barrier": "zeros[group] += 1;\nif (!me) out[id] = zeros[group];",
    "two counters that are updated differently": "zeros[0] += 1;\nif (id > zeros[1]) zeros[1] = id;",
    "two wrong indices into one buffer": "out[id] = in[id];\nzeros[id] = in[me * 3];",
    "each end of one buffer": "out[id] = in[me - 1];\nzeros[id] = in[me + 5];",
    "two unset variables": "int a, b;\nout[id] = a;\nzeros[id] = b;",
    "two unset parts of one array": "out[id] = t[me];\nif (t[15]) zeros[id] = 1;",
    "two divisors": "out[id] = 10 / me;\nzeros[id] = 20 / (me - 1);",
    "two branches around barriers": "if (me < 4) LOCAL_BARRIER;\nif (me < 2) LOCAL_BARRIER;",
}


@pytest.mark.parametrize("name", ONE_CAUSE)
def test_one_cause_is_one_finding(name, engine):
    (finding,) = launch(ONE_CAUSE[name], engine).findings
    assert "same-bug" in {each.relation for each in finding.related}


@pytest.mark.parametrize("name", TWO_CAUSES)
def test_two_causes_stay_apart(name):
    assert len(launch(TWO_CAUSES[name], "interpreter").findings) == 2


def overrun(source="kernel void k(global int *v) { v[4] = N; }", **settings):
    return run(source, np.zeros(4, np.int32), **settings).findings[0]


def reported(*findings):
    reporter = Reporter(Settings(), text := io.StringIO())
    for finding in findings:
        reporter.report(finding)
    reporter.close()
    return reporter.summary().findings, text.getvalue()


def test_one_source_is_one_finding_in_all_its_builds():
    (finding,), text = reported(*(overrun(build_options=f"-DN={n}") for n in (1, 2, 3, 1)))
    assert finding.count == 4
    assert "it is in 3 builds of this code" in text


def test_other_source_at_the_same_position_is_another_finding():
    findings, _ = reported(*(overrun(f"kernel void k(global int *v) {{ v[{n}] = 0; }}") for n in (4, 5)))
    assert len(findings) == 2


def generated(padding, statement="v[n] = 1;", name="k"):
    lines = "\n" * padding + " " * padding
    source = f"kernel void {name}(global int *v, int n) {{\n{lines}{statement}\n}}"
    return run(source, np.zeros(4, np.int32), 4, kernel=name).findings[0]


def test_generated_programs_with_the_same_line_have_one_finding():
    (finding,), text = reported(*map(generated, (1, 2, 3)))
    assert [each.finding.locations[0].line for each in finding.related] == [4, 5]
    assert {each.reason for each in finding.related} == {"it is in a copy of that code"}
    assert text.count("more about the finding") == text.count("it is in 3 builds of this code") == 1


@pytest.mark.parametrize("difference", [{"statement": "v[n] = 2;"}, {"name": "other"}])
def test_another_line_or_kernel_is_no_copy(difference):
    findings, _ = reported(generated(1), generated(2, **difference))
    assert len(findings) == 2


def test_equal_lines_that_one_launch_keeps_apart_stay_apart():
    source = """kernel void k(global int *v, int n, int m) {
      int i = n;
      v[i] = 1;
      i = m;
      v[i] = 1;
    }"""
    findings, _ = reported(*run(source, np.zeros(4, np.int32), 4, -1).findings)
    assert len(findings) == 2


def test_a_later_launch_that_shows_only_one_of_the_places_is_no_new_finding():
    source = """kernel void k(global int *v, int n) {
      v[n] = 1;
      v[n + 1] = 2;
    }"""
    both, last = (run(source, np.zeros(4, np.int32), n).findings[0] for n in (4, 3))
    for order in ((both, last), (last, both)):
        (finding,), _ = reported(*order)
        counts = {each.locations[0].line: each.count for each in (finding, finding.related[0].finding)}
        assert counts == {2: 1, 3: 2}


@pytest.mark.parametrize(("comment", "kind"), [("", "copy-missed"), ("// clscope: ignore", "wait-mismatch")])
def test_a_wait_follows_from_a_skipped_copy_but_is_not_silenced_with_it(comment, kind):
    body = f"""event_t e = 0;
        if (!me) e = async_work_group_copy(t, in, 4, 0); {comment}
        wait_group_events(1, &e);"""
    assert launch(body, "compiled").kinds == [kind]
