"""The page on programs with several kernels: breakpoints, launches, reruns and tabs."""

import re
import sys
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.debugger.conftest import PROGRAMS
from tests.support import needs

pytestmark = needs("chromium")

HOST = sys.executable, PROGRAMS / "host.py"


def stopped_in(user, launch):
    """Wait until the program is held in a launch, and return the line."""
    expect(user.page.locator("#tabs [aria-current=true]:has(.held)")).to_have_text(launch)
    expect(user.page.locator("#status b")).to_have_text("Paused")
    user.settle()
    return user.line


def test_breakpoints_wait_for_their_kernels_and_any_launch_is_one_move_away(start, visit):
    user = visit(start("run", *HOST, PROGRAMS / "three.cl", "30"))
    user.toggle_breakpoint(12)
    user.toggle_breakpoint(2)
    assert user.texts("#breakpoints .row") == ["line 12 blur", "line 2 damp"]
    user.type("Condition on line 12", "step == 2")
    user.click("Delete the breakpoint on line 2")
    user.page.get_by_label("Stop at each launch").uncheck()
    user.press("Escape", "c")
    assert (stopped_in(user, "blur#8"), user.value("step")) == (12, "2")
    user.click("#7")
    user.type("Condition on line 12", "step == 28")
    assert user.texts("#breakpoints .row") == ["line 12 blur"]

    user.type("Go to launch", "77")
    assert (stopped_in(user, "blur#77"), user.value("step")) == (11, "25")
    user.type("Add an expression", "a[40]")
    user.click("Go to the last write to a[40]")
    assert (user.text("#tabs [aria-current=true]"), user.line, user.who) == ("init #76", 7, "40")
    user.press("u")
    assert stopped_in(user, "blur#77") == 11
    user.type("Go to launch", "3")
    assert "Launch 3 is not kept" in user.text("#stop")


def test_a_rerun_gets_each_breakpoint_back_on_its_line_and_a_hang_names_its_kernel(start, visit, tmp_path):
    source, text = tmp_path / "loop.cl", (PROGRAMS / "loop.cl").read_text()
    source.write_text(text)
    user = visit(first := start("run", *HOST, source))
    for line in (3, 13, 23):
        user.toggle_breakpoint(line)
    user.type("Condition on line 3", "i == 5")
    user.type("Condition on line 13", "i == 40")
    user.page.get_by_label("Stop at each launch").uncheck()
    user.settle()
    first.terminate()
    first.communicate()

    source.write_text(text.replace("uint next", "// two new\n// lines\nuint next").replace("*= 2", "*= 3"))
    start("run", *HOST, source, address=urlsplit(first.url).netloc)
    expect(user.page.locator("#breakpoints .row")).to_have_text(
        ["line 3 seed", "line 15 collatz", "line 25 twice"]
    )
    assert user.texts("#breakpoints .hint") == [
        "Moved with its line, which was 13.",
        "Its line, which was 23, has been edited or removed.",
    ]
    expect(user.page.locator("#stop b")).to_have_text(re.compile("Start|Breakpoint"))
    if user.text("#stop b") == "Start":  # the first launch came before the page had brought its options
        user.press("Escape", "c")
    assert (stopped_in(user, "seed#1"), user.who) == (3, "5")
    user.press("Escape", "c")
    assert (stopped_in(user, "collatz#2"), user.who) == (15, "40")

    user.page.get_by_label("Go to launch").fill("twice")
    user.page.keyboard.press("Enter")
    expect(user.page.locator("#stop")).to_contain_text("Launch 2, of collatz, is running")
    assert user.text("#status b") == "Running"
    user.click("Pause", exact=True)
    assert (user.text("#stop b"), user.who) == ("Paused", "77")


def test_a_condition_is_neither_lost_when_mistyped_nor_ignored_while_it_is_typed(start, visit):
    user = visit(start("kernel", PROGRAMS / "big.sim"))
    user.toggle_breakpoint(19)
    field = user.page.get_by_label("Condition on line 19")
    field.fill("gg == 2")
    user.click("Continue")
    assert (user.line, field.input_value()) == (7, "gg == 2")
    assert "Mend or clear the condition gg == 2 first" in user.text("#stop")
    field.fill("g == 2")
    user.press("F8")
    assert (user.line, user.who) == (19, "2")


def test_many_tabs_share_a_token_and_a_failed_request_for_source_is_made_again(start, visit):
    process = start("kernel", "--debug-token", "secret", PROGRAMS / "big.sim")
    first, *_, last = (visit(process) for _ in range(6))
    last.page.route("**/source?*", lambda route: route.abort(), times=1)
    last.page.reload()
    last.page.wait_for_selector(".line[aria-current]")
    last.press("n")
    expect(first.page.locator(".line[aria-current] .gutter")).to_have_text("8")
    last.page.context.clear_cookies()
    assert last.page.reload().status == 403
