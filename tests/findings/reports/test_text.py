import pytest

from clscope._findings.record import FindingRecord, LocationRecord
from clscope._findings.reports.as_text import render_finding
from clscope._findings.reports.spans import span_at


@pytest.mark.parametrize(
    ("line", "column_at", "underlined"),
    [
        ("if (i < n) a[i + 1].x = b[i];", "= b", "a[i + 1].x"),
        ("x = a[b[i]] + 1;", "a[", "a[b[i]]"),
        ("x = (a + b) * c / d - e;", "/", "(a + b) * c / d"),
        ("next[(*tail)++] = v;", "++", "(*tail)++"),
        ("y = -*p->next + 1;", "*p", "*p->next"),
        ('printf("a;(", x); // )', "printf", 'printf("a;(", x)'),
        ("/* é */ a[0] = 1;", "=", "a[0]"),
        ("total = sum(a,", "sum", "sum(a,"),
    ],
)
def test_a_column_is_widened_to_its_expression(line, column_at, underlined):
    start, end = span_at(line, line.encode().index(column_at.encode()) + 1)
    assert line[start:end] == underlined


def shown(source, column, **keywords):
    finding = FindingRecord(
        "mem", "kind", "message", locations=(LocationRecord("k.cl", 3, column, "here", source=source),)
    )
    return render_finding(finding, **keywords).split("\n")


def test_an_underline_allows_for_wide_characters():
    assert shown("/*大小*/ a[0];", 12)[2:] == ["   3 | /*大小*/ a[0];", "     |          ^^^^ here"]


def test_a_very_long_line_is_cut_down_around_its_mark():
    _, _, text, marks = shown("x = 1; " * 1000 + "a[0]; " + "y = 2; " * 1000, 7001)
    assert len(text) < 100
    assert text[marks.index("^") :].startswith("a[0]; y")


def test_source_cannot_send_commands_to_the_terminal():
    assert "\x1b" not in "".join(shown("a[0]; // \x1b[2J", 1))


def test_colour_marks_the_heading_and_the_underline():
    heading, *_, marks = shown("a[0];", 1, colour=True)
    assert heading.startswith("\x1b[1;31merror[mem]\x1b[0m")
    assert "\x1b[1;31m^^^^\x1b[0m" in marks


def test_without_lines_the_instruction_is_named():
    location = LocationRecord("", 0, 0, "read by local id (0)", function="scale", site=12)
    assert render_finding(FindingRecord("mem", "kind", "message", "k", locations=(location,))).split("\n")[
        1:
    ] == [
        "  --> instruction 12 in `scale`, kernel `k`",
        "   = instruction 12 in `scale`: read by local id (0)",
    ]
