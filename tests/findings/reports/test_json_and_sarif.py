import json
import re

import pytest
from sarif_pydantic import Sarif

from clscope._base.settings import ALL, CHECKS
from clscope._findings.record import FindingRecord, LocationRecord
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
    (race,) = run["results"]
    assert race["ruleId"] == run["tool"]["driver"]["rules"][0]["id"] == "races/read-write"
    read, write, _ = (at["physicalLocation"] for at in race["locations"] + race["relatedLocations"])
    assert read["artifactLocation"] == {"uri": "test.cl", "uriBaseId": "SRCROOT"}
    assert read["region"] == {"startLine": 1, "startColumn": 42, "endLine": 1, "endColumn": 47}
    assert write["region"] == {"startLine": 4, "startColumn": 3, "endLine": 4, "endColumn": 7}
    assert [f["location"]["logicalLocations"][0]["name"] for f in race["stacks"][0]["frames"]] == [
        "peek",
        "shift",
    ]
    assert "// {{0}} <script>" in race["message"]["markdown"]


def test_a_silenced_finding_is_no_result_as_github_would_make_it_an_alert():
    run = sarif_run(racy().summary)
    assert [result["ruleId"] for result in run["results"]] == ["races/read-write"]
    assert run["properties"]["silenced"] == 1


def test_the_message_links_to_each_other_place():
    (race,) = sarif_run(racy().summary)["results"]
    assert re.findall(r"\[(.*)\]\((\d+)\)", race["message"]["text"]) == [
        ("test.cl:4:8: written by local id (1)", "1"),
        ("test.cl:4: called from `shift`", "2"),
    ]
    assert [at["id"] for at in race["relatedLocations"]] == [1, 2]


@pytest.mark.parametrize("check", [*CHECKS, "timeout", "plugin"])
@pytest.mark.parametrize(
    "at", [(), (LocationRecord("k.cl", 3, 0, ""),), (LocationRecord("", 0, 0, "", site=4),)]
)
def test_all_that_github_requires_is_there_and_not_empty(check, at):
    run = sarif_run(Summary(ALL, (FindingRecord(check, "some-kind", "wrong", locations=at * 2),)))
    ((rule,), (result,)) = run["tool"]["driver"]["rules"], run["results"]
    assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    assert re.fullmatch(r"[0-9a-f]+:1", result["partialFingerprints"]["primaryLocationLineHash"])
    for location in result["locations"] + result["relatedLocations"]:
        assert location["physicalLocation"]["artifactLocation"]["uri"]
        region = location["physicalLocation"]["region"]
        assert all(region[key] >= 1 for key in ("startLine", "startColumn", "endLine", "endColumn"))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_line_of_a_file_has_the_hash_that_githubs_upload_action_gives_it(tmp_path, monkeypatch, ending):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.cl").write_bytes(" a\nb\n  \t\tc\n d".replace("\n", ending).encode())
    (tmp_path / "link.cl").symlink_to("real.cl")
    findings = [
        FindingRecord("mem", "k", "m", locations=(LocationRecord("link.cl", n, 0, ""),)) for n in (1, 4)
    ]
    results = sarif_run(Summary(ALL, tuple(findings)))["results"]
    hashes = [each["partialFingerprints"]["primaryLocationLineHash"] for each in results]
    assert hashes == ["271789c17abda88f:1", "a23a3dc5e078b07b:1"]
    assert results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "real.cl"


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
