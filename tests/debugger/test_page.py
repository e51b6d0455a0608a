"""The page's controls and panes, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support import ROOT, needs

pytestmark = needs("chromium")

RANK_SORT = ROOT / "examples" / "debugging" / "rank_sort.sim"
BRANCHES = """
    typedef struct { int id; float2 at; } Body;
    int twice(int v) {
      return v * 2;
    }
    kernel void k(global int *out) {
      local int tile[8];
      int me = get_local_id(0);
      Body body = {me, (float2)(0.5f, me * me)};
      tile[me] = twice(me);
      if (me < 3)
        tile[me] += 100;
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(0)] = tile[7 - me] + tile[0];
    }
"""


@pytest.fixture
def user(start, visit, launch_file):
    return visit(start("kernel", launch_file(BRANCHES, "32 1 1 8 1 1", "<size=128 noinit>")))


def test_each_control_works_by_its_button_and_by_its_keys(user):
    user.toggle_breakpoint(13)
    story = [
        ("Step over", "n", "F10", 8), ("Step over", "n", "F10", 9), ("Step into", "s", "F11", 3),
        ("Step back", "b", "Shift+F10", 9), ("Step into", "s", "F11", 3), ("Step out", "f", "Shift+F11", 9),
        ("Continue", "c", "F8", 13), ("Run back", "r", "Shift+F8", 7), ("Undo jump", "u", "u", 13),
        ("Run back", "r", "Shift+F8", 7),
    ]  # fmt: skip
    for way, act in enumerate((user.click, user.press, user.press)):
        assert [act(row[way]) or user.line for row in story] == [row[3] for row in story]


def test_paths_and_work_items_show_who_is_where(user):
    user.press("n", "n", "n", "n")
    assert user.texts("#paths .row") == [
        "A line 12 barrier(CLK_LOCAL_MEM_FENCE); 5",
        "B line 11 tile[me] += 100; 3",
    ]
    assert user.texts("#items button i") == list("BBBAAAAA")
    user.press("n")
    assert user.page.locator("#items button.waiting").count() == 5
    user.click("at a barrier barrier(")
    assert (user.who, user.text("#stop span")) == ("3", "work-item 3 waits at the barrier on line 12")
    user.click("work-item 6,")
    assert user.value("me") == "6"


def test_one_work_item_steps_alone(user):
    user.click("One work-item")
    user.press("]", "n", "n")
    assert (user.who, user.line, user.texts("#paths .count")) == ("1", 9, ["7", "1"])
    user.press("b", "l", "n")
    assert user.texts("#paths .what > span") == ["line 8", "line 9"]


def test_values_are_exact_for_one_work_item_and_classed_across_its_path(user):
    assert user.page.locator("[aria-label=me] .undefined").inner_text() == "undefined"
    user.press("n", "n", "[")
    user.click("body", exact=True)
    user.click(".at", exact=True)
    user.type("Add an expression", "body.at.y + get_global_id(0)")
    user.type("Add an expression", "nobody")
    assert [user.value(name, "class") for name in ("out", "me", "body.at.y")] == [
        "uniform",
        "affine",
        "divergent",
    ]
    assert (user.value("body.at.y"), user.value("body.at.y + get_global_id(0)")) == ("49.0", "56.0")
    assert user.value("nobody") == "There is no variable nobody here."
    user.click("Remove nobody")
    assert user.page.locator(".expressions .value").count() == 1
    user.type("Add an expression", "me +")
    assert "Expected a value" in user.text("#stop")


def test_the_call_stack_chooses_whose_variables_are_shown(user):
    user.press("n", "n", "s", "]")
    assert (user.texts("#stack .row"), user.value("v")) == (["twice k.cl:3", "k k.cl:9"], "1")
    user.click("k.cl:9")
    assert (user.line, user.value("me"), user.text(".line mark")) == (9, "1", "twice(me)")


def test_conditions_and_watchpoints_stop_in_the_right_work_item(user):
    user.toggle_breakpoint(11)
    user.type("Condition on line 11", "get_global_id(0) == 18")
    user.press("c")
    assert (user.who, user.line, user.text("#groups .heading small")) == ("18", 11, "2 of 4 done")
    user.click("Delete the breakpoint on line 11")
    user.type("Add an expression", "out[29]")
    user.click("Stop when out[29] is written")
    user.press("c")
    assert "work-item 29 wrote out[29] on line 13, and it is now 204" in user.text("#stop")


def test_memory_shows_who_touched_each_element_and_leads_to_its_write(user):
    user.toggle_breakpoint(14)
    user.press("c")
    assert user.texts(".element span") == ["100", "102", "104", "6", "8", "10", "12", "14"]
    user.click("Accesses")
    assert user.texts(".element span") == ["8", *"1111111"]
    user.click("Table")
    assert user.texts("#memory tbody tr")[:2] == ["tile[0] 100 0\N{EN DASH}7", "tile[1] 102 6"]
    user.page.get_by_label("Buffer or array").select_option(label="out: global int[32]")
    user.settle()
    assert user.texts("#memory tbody tr")[7:9] == ["out[7] 200 7", "out[8] undefined"]
    user.click("200", exact=True)
    assert (user.who, user.line, user.texts("#memory tbody tr")[7]) == ("7", 13, "out[7] undefined")
    user.page.get_by_label("Buffer or array").select_option(index=1)
    user.click("Heat map")
    user.click("tile[2] = 104")
    assert (user.who, user.line, user.text("#stop b")) == ("2", 11, "Last write")


def test_a_reload_loses_nothing(user):
    user.toggle_breakpoint(11)
    user.type("Add an expression", "me * 3")
    user.press("c", "c", "]")
    user.click("Light or dark")
    before = user.text("main"), user.page.evaluate("getComputedStyle(document.body).backgroundColor")
    user.page.reload()
    user.page.wait_for_selector(".line[aria-current]")
    assert (
        user.text("main"),
        user.page.evaluate("getComputedStyle(document.body).backgroundColor"),
    ) == before
    assert (user.value("me * 3"), before[1]) == ("3", "rgb(17, 20, 26)")


def test_the_keyboard_reaches_grids_line_numbers_and_dividers(user):
    user.button("work-item 0,").focus()
    user.press("ArrowRight", "ArrowRight", "Enter")
    user.button("Breakpoint on line 7").focus()
    user.press("ArrowDown", "Enter")
    assert (user.who, user.text("#breakpoints .row")) == ("2", "line 8 k")
    width = user.page.locator("#left").bounding_box()["width"]
    user.page.get_by_label("Width of the left rail").press("ArrowRight")
    assert user.page.locator("#left").bounding_box()["width"] > width
    user.press("?")
    assert "Step back" in user.text("dialog[open]")


def test_a_race_is_marked_everywhere_and_each_access_is_one_click_away(start, visit):
    user = visit(start("kernel", RANK_SORT))
    expect(user.page.locator("#groups .blamed")).to_have_text(["5"])
    user.click("written by local id (12)")
    assert (user.who, user.text(".line.fault mark")) == ("332", "order[base + rank]")
    assert user.texts("#items button.blamed span") == ["12", "41"]
    user.click("written by local id (41)")
    assert (user.who, user.text(".detail code")) == ("361", "order[337] = 12")
    assert user.text(".detail span").startswith("written by local id 12 · in a race")
    user.click("Earlier elements")
    user.type("Go to element", "337")
    assert user.page.locator(".element.blamed[aria-current=true]").count() == 1
    user.page.get_by_label("Stop at findings").uncheck()
    user.press("Escape", "r", "c")
    assert user.text("#stop b") == "End"


def test_grids_have_three_dimensions_and_a_large_one_zooms(start, visit, launch_file):
    source = "kernel void k() {\n int z = get_global_id(2);\n}"
    user = visit(start("kernel", launch_file(source, "128 64 8 4 2 2")))
    assert [user.page.locator(f"#{pane} .plane").count() for pane in ("groups", "items")] == [4, 2]
    user.click("groups (4, 0, 3) to (7, 7, 3)")
    user.click("groups (5, 2, 3) to (5, 3, 3)")
    user.click("group (5, 2, 3)")
    user.click("local id (3, 1, 1)")
    assert user.who == "(23, 5, 7)"
    user.press("Escape", "Escape")
    assert user.page.locator("#groups button.cell").count() == 128
    user.type("Go to global id", "127, 0, 2")
    assert (user.who, user.text("#items .heading small")) == ("(127, 0, 2)", "of group (31, 0, 1)")


def test_pause_stops_a_kernel_that_never_ends_and_its_findings_are_shown(start, visit, launch_file):
    source = "kernel void k(global int *a) {\n a[1] = 1;\n for (ulong n = 0;; n++)\n  a[0] = n;\n}"
    user = visit(start("kernel", launch_file(source, "1 1 1 1 1 1", "<size=4 fill=0>")))
    expect(user.page.locator("#findings .check")).to_have_text("mem")
    user.press("c")
    user.button("Continue").click()
    expect(user.page.locator("#stop b")).to_have_text("Running")
    user.click("Pause", exact=True)
    assert user.text("#stop b") == "Paused"
    laps = int(user.value("n"))
    user.press("b", "b", "b", "b")
    assert laps - 2 <= int(user.value("n")) < laps


def test_source_and_names_are_only_ever_text(start, visit, launch_file):
    source = (
        '#line 1 "<img src=x onerror=alert(1)>.cl"\r\nkernel void k(global int *é) {\r\n'
        "\té[9] = 1; // </code><script>alert(1)</script>\r\n}"
    )
    user = visit(start("kernel", launch_file(source, "1 1 1 1 1 1", "<size=4 fill=0>")))
    user.press("c")
    assert user.text("#file") == "<img src=x onerror=alert(1)>.cl"
    assert user.text(".line[aria-current] code") == "é[9] = 1; // </code><script>alert(1)</script>"
    assert user.text(".line mark") == "é[9]"
    assert user.page.locator("main img, main script").count() == 0
