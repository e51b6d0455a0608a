"""The page and the HTML report in Firefox. The other tests use Chromium."""

import pytest

from tests.debugger.firefox import running_firefox
from tests.support import ROOT, cli, needs

pytestmark = needs("firefox-esr")

RANK_SORT = ROOT / "examples" / "debugging" / "rank_sort.sim"
ENTER, F8 = "\ue007", "\ue038"  # as WebDriver spells them


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with running_firefox(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.mark.parametrize("options", [[], ["--debug-token", "a secret/é"]], ids=["open", "with a token"])
def test_the_page_goes_from_a_breakpoint_to_both_sides_of_a_race(firefox, start, options):
    def settled(selector):
        return firefox.text(f"body[aria-busy=false] {selector}")

    process = start("kernel", *options, RANK_SORT)
    if options:
        firefox.visit(process.url.partition("?")[0])
        assert "with its token" in firefox.text("body")
    firefox.visit(process.url)
    firefox.click("[aria-label='Breakpoint on line 14']")
    firefox.type("[aria-label='Condition on line 14']", f"get_global_id(0) == 70{F8}")
    assert (settled("#stop b"), settled("#values .heading small")) == ("Breakpoint", "of work-item 70")
    firefox.type("#ask input", f"me + base{ENTER}")
    assert settled(".expressions .text") == "70"
    firefox.click("[aria-label=Continue]")
    assert "order[337] is written" in settled("#stop span")
    assert firefox.find(".element.blamed[aria-current=true]")
    firefox.click("#stop button")
    assert (settled(".expressions .text"), settled(".line mark")) == ("332", "order[base + rank]")
    assert not firefox.evaluate("document.querySelectorAll('.failure').length")
    assert firefox.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_the_report_shows_its_finding_and_its_picture_with_nothing_cut_off(firefox, tmp_path):
    cli("kernel", "--report", tmp_path / "report.html", RANK_SORT)
    firefox.visit((tmp_path / "report.html").as_uri())
    assert "is written by work-item 332 and by work-item 361" in firefox.text(".card")
    assert firefox.evaluate("[...document.querySelectorAll('.card svg')].some(svg => svg.clientHeight > 50)")
    boxes = "[...document.querySelectorAll('html, .card, .card div')]"
    assert not firefox.evaluate(f"{boxes}.filter(box => box.scrollWidth > box.clientWidth + 1).length")
