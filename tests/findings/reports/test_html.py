import re
from xml.etree import ElementTree

import pytest

from clscope._base.settings import ALL
from clscope._findings.reports import as_html
from clscope._findings.reports.summary import Summary
from tests.findings.kinds import CASES
from tests.findings.reports.samples import racy
from tests.findings.test_wording import launch
from tests.support import needs


def page(summary):
    """Return the page's body, which parses as XML only if every tag is closed and all text is escaped."""
    text = as_html.render(summary)
    return ElementTree.fromstring(text[text.index("<body>") : text.index("</html>")])


def cells(body, role):
    return [cell.findtext("title") for cell in body.find(".//svg").findall(f"rect[@class='{role}']")]


def test_source_stays_text_and_the_page_fetches_nothing():
    body = page(racy().summary)
    assert '<script>alert("é")</script>' in "".join(body.itertext())
    assert not [each for each in body.iter() if each.tag == "script" or "src" in each.attrib]


def test_the_picture_colours_readers_and_writers_as_the_text_does():
    source = """
        kernel void k(global int *v) {
          if (get_global_id(0) == 5) v[2] = 1;
          if (get_global_id(0) == 1) v[7] = v[2];
        }"""
    body = page(racy(source=source, local=4).summary)
    assert cells(body, "primary") == ["work-item (1), in group (0)", "element 2 of v"]
    assert cells(body, "secondary") == ["work-item (5), in group (1)"]
    assert [key.text for key in body.find(".//figcaption").findall("span")] == [
        "read on line 3",
        "written on line 2",
    ]


def test_a_huge_launch_gets_a_small_picture_that_holds_the_culprit():
    source = "kernel void k(global int *v) { if (get_global_id(0) == 700001) v[123456] = 1; }"
    body = page(racy(1 << 20, 64, source, elements=100_000).summary)
    assert cells(body, "primary") == ["work-item (700001), in group (10937)"]
    assert cells(body, "outside") == ["element 123,456 of v"]
    assert len(body.find(".//svg").findall("rect")) <= 128


def test_a_launch_in_two_dimensions_is_also_drawn_as_a_plane():
    source = (
        "kernel void k(global int *v) { if (get_global_id(0) == 90 && get_global_id(1) == 37) v[8] = 1; }"
    )
    _, plane = page(racy((128, 64), (8, 8), source).summary).find(".//figure").findall("svg")
    assert [title.text for title in plane.iter("title")] == ["work-item (90, 37)"]


def test_the_heat_map_is_hottest_on_the_loops_body():
    source = (
        "kernel void k(global int *v) {\n  for (int n = 0; n < 99; n++)\n    v[n % 8] += n * n + v[0] / 3;\n}"
    )
    rows = page(racy(1, 1, source, inst_counts=True).summary).findall(".//table[@class='heat']/tr")
    assert [row[0].text for row in rows if row.get("style") == "--heat:1.00"] == ["3"]


def test_silenced_findings_are_listed_with_the_reason():
    assert "silenced by test.cl:5: kept on purpose" in "".join(
        page(racy().summary).find("details").itertext()
    )


def test_a_bypassed_run_does_not_look_clean():
    assert (
        page(Summary(ALL, used=False))
        .find(".//p[@class='verdict bad']")
        .text.startswith("Nothing was checked")
    )


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_finding_has_its_message_and_a_picture(name):
    summary = launch(CASES[name]).summary
    card = page(summary).find("section")
    finding, *_ = *summary.findings, *summary.hazards
    assert finding.message.replace("`", "") in "".join(card.find("h3").itertext())
    has_picture = card.findall("figure/svg/rect[@class]") or card.findall("figure/div[@class='attendance']")
    assert bool(has_picture) == bool(finding.occurrences and not finding.is_hazard)
    if named := re.match(rf"`{finding.variable}\[(-?\d+)\]` is", finding.message):
        for figure in card.findall("figure"):
            coloured = [cell.findtext("title") for cell in figure.findall("svg/rect[@class]")]
            assert f"element {int(named[1]):,} of {finding.variable}" in coloured


@pytest.mark.parametrize(
    ("status", "mood", "start"),
    [
        (0, "good", "1 launch"),
        (3, "doubtful", "The program ended with status 3. 1 launch"),
        (130, "doubtful", "The program was stopped (Interrupt"),
        (139, "bad", "The program crashed (Segmentation fault"),
    ],
)
def test_the_headline_is_green_only_if_the_program_ended_well(status, mood, start):
    assert (
        page(Summary(ALL, launches=1, status=status))
        .find(f".//p[@class='verdict {mood}']")
        .text.startswith(start)
    )


def test_a_missed_barrier_is_drawn_with_the_counts_in_its_text():
    source = "kernel void k(global int *v) { if (get_local_id(0) < 40) barrier(CLK_LOCAL_MEM_FENCE); }"
    body = page(racy(128, 64, source).summary)
    assert "only 40 of the group's 64" in "".join(body.find(".//h3").itertext())
    assert [part.text for part in body.find(".//div[@class='attendance']")] == ["40", "24"]


@pytest.mark.parametrize(("start", "inside", "outside"), [(6, [6, 7], [8, 9]), (-1, [0, 1, 2], [-1])])
def test_a_wide_access_is_drawn_on_each_element_that_it_covers(start, inside, outside):
    body = page(racy(1, 1, f"kernel void k(global int *v) {{ vstore4(1, 0, v + {start}); }}").summary)
    assert cells(body, "primary")[1:] == [f"element {n} of v" for n in inside]
    assert cells(body, "outside") == [f"element {n} of v" for n in outside]


def test_a_short_group_is_drawn_with_only_the_work_items_that_it_has():
    source = "kernel void k(global int *v) { v[get_global_id(0)] = 1; }"
    picture = page(racy(10, 4, source, build_options="-cl-std=CL2.0").summary).find(".//svg")
    assert picture.findtext("text") == "10 work-items, group by group"
    assert sum(title.text.startswith("work-item") for title in picture.iter("title")) == 10


@needs("chromium")
def test_nothing_is_cut_off_or_tiny_on_a_phone(browser):
    wide = f"kernel void k(global int *v) {{ v[get_global_id(0)] = {' + '.join(['v[9]'] * 12)}; }}"
    findings = *racy().findings, *racy((64, 8), (8, 8), wide).findings
    tab = browser.new_page()
    tab.set_content(as_html.render(racy(inst_counts=True).summary._replace(findings=findings * 2)))
    for width in (390, 700, 1000):
        tab.set_viewport_size({"width": width, "height": 800})
        assert not tab.evaluate(
            """[...document.querySelectorAll('html, .card, .card div')]
               .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.outerHTML.slice(0, 80))"""
        )
        sizes = tab.evaluate(
            """[...document.querySelectorAll('svg text')].filter(text => text.getClientRects().length)
               .map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"""
        )
        assert min(sizes) >= 11
