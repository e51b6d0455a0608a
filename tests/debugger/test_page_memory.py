"""The page's values, memory and findings, on the kinds of data that real programs have."""

import re
import sys

import pytest
from playwright.sync_api import expect

from tests.debugger.conftest import PROGRAMS
from tests.support import needs

pytestmark = needs("chromium")

HOST = sys.executable, PROGRAMS / "host.py"
FAULTS = """
    kernel void k(global int *first, global int *out, global int *unset) {
      int me = get_global_id(0);
      int copy = unset[700];
      first[900] = 1;
      out[1000] = 2;
      if (copy)
        out[0] = me;
    }
"""


def choose(user, field, **option):
    user.page.get_by_label(field).select_option(**option)
    user.settle()


def test_long_arrays_are_judged_and_opened_whole_and_a_small_window_hides_no_field(start, visit):
    user = visit(start("kernel", PROGRAMS / "big.sim"))
    user.page.set_viewport_size({"width": 1280, "height": 800})
    user.toggle_breakpoint(11)
    user.press("c")
    assert (user.value("hist", "class"), user.value("tile") != "undefined") == ("divergent", True)
    user.click("hist", exact=True)
    user.click("[256 … 319]")
    assert user.value("hist[300]") == "1"
    for field in ("Add an expression", "Condition on line 11"):
        expect(user.page.get_by_label(field)).to_be_in_viewport(ratio=1)


def test_a_returned_struct_and_the_parameters_are_shown_at_the_return(start, visit):
    user = visit(start("kernel", PROGRAMS / "ret.sim"))
    user.toggle_breakpoint(8)
    user.press("c", "]")
    assert (user.value("g"), user.value("r")) == ("1", "{.lo = 1, .hi = 4}")


def test_a_buffer_shorter_than_an_element_is_shown_and_a_pane_fails_alone(start, visit):
    user = visit(start("kernel", PROGRAMS / "short_buffer.sim"))
    assert user.texts(".element span") == ["7", "0", "0", "0"]
    assert "too few for one long" in user.text("#memory .hint")
    user.page.evaluate("document.getElementById('memory').querySelector = null")
    user.press("c")
    assert "cannot be drawn" in user.text("#memory .failure")
    assert (user.text("#stop b"), user.text("#findings .check"), user.value("n")) == ("mem", "mem", "&n[0]")


def test_an_image_is_a_picture_in_colour_and_an_access_outside_it_is_shown_outside(start, visit):
    user = visit(start("run", *HOST, PROGRAMS / "img.cl"))
    assert user.text("#memory .hint") == "100 \N{MULTIPLICATION SIGN} 60 · CL_RGBA, CL_UNORM_INT8"
    canvas = user.page.locator(".picture canvas")
    expect(canvas).to_have_js_property("width", 100)
    pixel = "canvas => [...canvas.getContext('2d').getImageData(90, 17, 1, 1).data]"
    assert canvas.evaluate(pixel) == [90, 17, 200, 255]
    width = user.page.locator(".extent").bounding_box()["width"]
    user.click("Zoom in")
    assert user.page.locator(".extent").bounding_box()["width"] == 2 * width
    user.type("Go to pixel", "90, 17")
    assert user.text(".detail code") == "src(90, 17) = (90, 17, 200, 255)"
    user.press("c")
    assert (
        user.text("p.outside") == "dst(99, 0) is outside dst, which has 99 \N{MULTIPLICATION SIGN} 60 pixels."
    )
    marker, extent = (user.page.locator(each).bounding_box() for each in (".marker.outside", ".extent"))
    assert marker["x"] == pytest.approx(extent["x"] + extent["width"], abs=1)


def test_a_member_or_a_lane_is_chosen_and_leads_to_its_own_writer(start, visit):
    user = visit(start("run", *HOST, PROGRAMS / "wrong.cl"))
    user.press("c")
    choose(user, "Member or lane", label=".mass")
    user.type("Go to element", "300")
    assert user.text(".element[aria-current=true] span") == "-1.0"
    assert "untouched" not in user.text(".detail")
    assert "no access by this group" in user.text(".detail")
    user.click("p[300].mass = -1.0")
    assert (user.who, user.line) == ("295", 13)

    user.type("Go to launch", "lanes")
    expect(user.page.locator("#tabs [aria-current=true]")).to_contain_text("lanes")
    choose(user, "Member or lane", label=".y")
    user.click("v[100].y = undefined")
    assert (user.who, user.line) == ("401", 24)
    assert "Nothing has written v[100].y yet. This launch's first write" in user.text("#stop")


def test_a_stop_shows_the_memory_that_it_is_about_and_each_place_is_a_link(start, visit, launch_file):
    buffers = "<size=4000 fill=0>", "<size=4000 fill=0>", "<size=4000 noinit>"
    user = visit(start("kernel", launch_file(FAULTS, "1 1 1 1 1 1", *buffers)))
    user.type("Add an expression", "first[900]")
    user.click("Stop when first[900] is written")
    choose(user, "Buffer or array", index=1)
    user.press("n", "n", "n")
    assert (user.text("#stop b"), user.text(".detail code")) == ("Watchpoint", "first[900] = 1")
    user.press("c")
    assert user.text("p.outside") == "out[1000] is outside out, which has 1,000 elements."
    user.press("c")
    assert (user.text("#stop b"), user.text(".detail code")) == ("uninit", "unset[700] = undefined")
    places = user.page.locator("article", has_text="uninit").locator("button.place")
    places.last.click()
    user.settle()
    assert (places.count(), user.line, user.text(".line mark")) == (2, 3, "unset[700]")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--check", "none"], "Nothing was checked"),
        (
            ["--quick", "--check", "mem,races"],
            "Checked: mem, races. Not checked: type, .* Only the first and the last",
        ),
    ],
    ids=["none", "quick"],
)
def test_a_launch_without_findings_says_what_was_checked(start, visit, launch_file, options, said):
    user = visit(start("kernel", *options, launch_file("kernel void k() {\n int a = 1;\n}", "4 1 1 1 1 1")))
    expect(user.page.locator("#findings .nothing")).to_contain_text(re.compile(said))
