import json

from sarif_pydantic import Sarif

from clscope._base.settings import ALL
from clscope._findings.record import FindingRecord
from clscope._findings.reports import as_json, as_sarif
from clscope._findings.reports.summary import Summary
from tests.findings.reports.samples import racy


def test_json_keeps_the_promised_fields():
    report = json.loads(as_json.render(racy().summary))
    (finding,) = report["findings"]
    assert report["format"] == 1
    assert [finding[key] for key in ("check", "kind", "kernel", "count")] == [
        "races",
        "read-write",
        "shift",
        8,
    ]
    assert finding["message"].startswith("`v[1]` is read by work-item 0")
    assert [
        [at[key] for key in ("file", "line", "column", "label", "work_item")] for at in finding["locations"]
    ] == [
        ["test.cl", 1, 42, "read by local id (0)", [0, 0, 0]],
        ["test.cl", 4, 8, "written by local id (1)", [1, 0, 0]],
    ]
    assert [(s["by"], s["reason"]) for s in report["silenced"]] == [("test.cl:5", "kept on purpose")]


def test_a_finding_survives_a_trip_through_json():
    (finding,) = racy().findings
    assert as_json.from_json(json.loads(json.dumps(as_json.to_json(finding)))) == finding


def sarif_run(summary):
    text = as_sarif.render(summary)
    assert Sarif.model_validate_json(text).version == "2.1.0"
    return json.loads(text)["runs"][0]


def test_sarif_has_both_accesses_the_stack_and_the_rule():
    run = sarif_run(racy().summary)
    race, _ = run["results"]
    assert race["ruleId"] == run["tool"]["driver"]["rules"][0]["id"] == "races/read-write"
    read, write = (at["physicalLocation"] for at in race["locations"] + race["relatedLocations"])
    assert read["artifactLocation"] == {"uri": "test.cl", "uriBaseId": "SRCROOT"}
    assert read["region"] == {"startLine": 1, "startColumn": 42, "endColumn": 47}
    assert write["region"] == {"startLine": 4, "startColumn": 3, "endColumn": 7}
    assert [f["location"]["logicalLocations"][0]["name"] for f in race["stacks"][0]["frames"]] == [
        "peek",
        "shift",
    ]
    assert "// {{0}} <script>" in race["message"]["markdown"]


def test_sarif_marks_what_was_silenced():
    race, silenced = sarif_run(racy().summary)["results"]
    assert race["suppressions"] == []
    assert silenced["suppressions"] == [{"kind": "inSource", "justification": "kept on purpose"}]


def test_a_fingerprint_stays_when_lines_move():
    source = "kernel void k(global int *v) {\n  v[9] = 1;\n}"
    before, after = (sarif_run(racy(source=text).summary)["results"][0] for text in (source, "//\n" + source))
    assert before["partialFingerprints"] == after["partialFingerprints"]
    assert before["locations"] != after["locations"]


def test_a_path_becomes_a_uri():
    source = '#line 1 "/usr/src/my kernels/a#1.cl"\nkernel void k(global int *v) { v[9] = 1; }'
    (result,) = sarif_run(racy(source=source).summary)["results"]
    artifact = result["locations"][0]["physicalLocation"]["artifactLocation"]
    assert artifact == {"uri": "file:///usr/src/my%20kernels/a%231.cl"}


def test_a_finding_with_no_line_still_has_a_location():
    (result,) = sarif_run(Summary(ALL, (FindingRecord("api", "leak", "never released"),)))["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "%3Chost%3E"


def test_sarif_says_when_nothing_was_checked():
    (invocation,) = sarif_run(Summary(ALL, used=False))["invocations"]
    assert "never used the clscope device" in invocation["toolExecutionNotifications"][0]["message"]["text"]
