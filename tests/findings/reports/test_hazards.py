"""How hazards are reported, whatever found them."""

import io
import json

from clscope._base.settings import Settings
from clscope._findings.record import FindingRecord, LocationRecord
from clscope._findings.reports.reporter import Reporter


def hazard(line=3, source="  n = mul24(a, b);"):
    place = LocationRecord("k.cl", line, 7, "here", source=source)
    return FindingRecord("hazards", "odd", "it differs", "k", 1, (place,), ("help: change it",))


def reported(*hazards, **settings):
    reporter = Reporter(Settings(**settings), text := io.StringIO())
    reporter.launched("k", checked=True)
    for each in hazards:
        reporter.report(each)
    return reporter.close(), text.getvalue(), reporter.summary()


def test_a_hazard_is_printed_briefly_and_once_and_leaves_the_status_alone():
    status, text, summary = reported(hazard(), hazard())
    assert (status, summary.findings, summary.hazards[0].count) == (0, (), 2)
    assert text.splitlines() == [
        "hazard[odd]: it differs",
        "  --> k.cl:3:7, kernel `k`",
        "   | n = mul24(a, b);",
        "   = help: change it",
        "",
        "clscope: 1 launch checked: no findings, 1 hazard",
    ]


def test_strict_makes_a_hazard_a_finding():
    status, text, summary = reported(hazard(), strict=True)
    assert (status, summary.hazards, len(summary.findings)) == (1, (), 1)
    assert text.startswith("error[hazards]: it differs")


def test_a_comment_silences_a_hazard():
    _, text, _ = reported(hazard(source="n = 1; // clscope: ignore[odd]"))
    assert text == "clscope: 1 launch checked: no findings, 1 silenced\n"


def test_only_the_first_hazards_are_printed_and_all_are_counted():
    _, text, summary = reported(*map(hazard, range(1, 31)))
    assert (text.count("hazard[odd]"), len(summary.hazards)) == (20, 30)
    assert "more hazards" in text


def test_the_report_files_list_hazards_apart(tmp_path):
    paths = [tmp_path / f"report.{suffix}" for suffix in ("json", "sarif", "html")]
    reported(hazard(), reports=tuple(map(str, paths)))
    as_json, as_sarif, as_html = (path.read_text() for path in paths)
    assert json.loads(as_json)["findings"] == []
    assert [each["kind"] for each in json.loads(as_json)["hazards"]] == ["odd"]
    assert [each["level"] for each in json.loads(as_sarif)["runs"][0]["results"]] == ["warning"]
    assert "<h2>Hazards</h2>" in as_html
