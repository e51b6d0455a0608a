"""What follows from a finding is listed under it, in every kind of report."""

import io
import json

import numpy as np
import pytest

import clscope
from clscope._base.settings import Settings
from clscope._findings.reports import as_html, as_json, as_sarif
from clscope._findings.reports.reporter import Reporter
from tests.support import run

MIRROR = """
    kernel void mirror(global int *out) {
      local int tile[8];
      int me = get_local_id(0);
      tile[me] = me; %s
      out[me] = tile[7 - me];
    }"""
MESSAGE = "an uninitialised value from `tile[7]` is written to `out[0]` by work-item 0"


def mirror(comment=""):
    return run(MIRROR % comment, np.zeros(8, np.int32), size=8, local=8)


@pytest.fixture(scope="module")
def ran():
    return mirror()


def test_the_text_gives_the_place_the_reason_and_the_message(ran):
    heading = "consequence: undefined-store at test.cl:5:11, because the read comes before the racing write"
    assert f"   = {heading}\n     {MESSAGE}\n" in ran.text
    assert ran.text.endswith("1 finding (races)\n")


def test_json_holds_the_whole_consequence_and_reads_back(ran):
    (written,) = json.loads(as_json.render(ran.summary))["findings"]
    (related,) = written["related"]
    assert (related["relation"], related["message"], related["count"]) == ("consequence", MESSAGE, 4)
    assert as_json.from_json(written) == ran.findings[0]


def test_sarif_has_one_result_with_the_consequence_as_a_related_location(ran):
    (result,) = json.loads(as_sarif.render(ran.summary))["runs"][0]["results"]
    assert result["relatedLocations"][-1]["message"]["text"].endswith(MESSAGE)


def test_html_folds_the_whole_consequence_under_its_cause(ran):
    _, folded = as_html.render(ran.summary).split('<details class="related">')
    assert "is uninitialised when local id (0) reads it here" in folded


def test_the_python_api_lists_it():
    result = clscope.build(MIRROR % "").launch("mirror", 8, 8, np.zeros(8, np.int32))
    assert [each.message for finding in result.findings for each in finding.related] == [MESSAGE]


def test_a_consequence_that_only_a_later_launch_has_is_shown_once(ran):
    reporter = Reporter(Settings(), text := io.StringIO())
    for finding in (ran.findings[0]._replace(related=()), ran.findings[0], ran.findings[0]):
        reporter.report(finding)
    assert text.getvalue().count(MESSAGE) == 1
    assert [each.finding.count for each in reporter.summary().findings[0].related] == [8]


def test_it_is_a_finding_once_its_cause_is_silenced():
    assert [finding.message for finding in mirror("// clscope: ignore[races]").findings] == [MESSAGE]
