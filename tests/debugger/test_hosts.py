"""The page on a C program, from its first launch to its end."""

import signal
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support import ROOT, cli, needs

pytestmark = needs("chromium", "cc")

RANK_SORT = ROOT / "examples" / "debugging" / "rank_sort.cl"
PRINTING = """kernel void k(global int *out, global int *in) {
  int i = get_global_id(0);
  out[i] += in[i];
  out[0] = out[0] * 3 + i;
  if (i % 50 == 0) printf("%d has %d\\n", i, out[0]);
}
"""


def test_a_race_in_a_c_program_is_followed_back_to_the_index_that_caused_it(start, visit, host):
    process = start("run", host, RANK_SORT, "rank_sort", "1")
    user = visit(process)
    assert (user.line, user.text("#stop b")) == (11, "Start")
    user.click("Continue")
    assert "is written by work-item 140 and by work-item 169" in user.text("#stop")
    rank, key = user.value("rank"), user.value("key")
    user.click("Go to the other access")
    assert (user.who, user.line) == ("140", 18)
    user.click("Step back")
    assert (user.value("rank"), user.value("key")) == (rank, key)
    assert f"order[{128 + int(rank)}]" in user.text("#findings h3")
    user.click("Step back")
    assert (user.line, user.value("rank")) == (17, "undefined")
    user.click("Detach")
    assert process.wait() == 1
    expect(user.page.locator("#notice")).to_contain_text("The program has ended")
    assert user.text("#findings .check") == "races"


def test_a_debugged_program_computes_and_prints_what_it_would_have(start, visit, host, tmp_path):
    (source := tmp_path / "k.cl").write_text(PRINTING)
    plain = cli("run", "--threads", "1", host, source, "k", "3")
    process = start("run", host, source, "k", "3")
    user = visit(process)
    user.press("n", "n", "n", "n", "b", "b", "c", "r", "l", "]", "n", "n")
    user.page.get_by_label("Stop at findings").uncheck()
    user.press("c", "c")
    expect(user.page.locator("#tabs [aria-current=true]")).to_contain_text("#2")
    user.click("#1")
    user.press("r")
    assert (user.line, user.text(".element span")) == (2, "0")
    user.click("#2")
    user.page.get_by_label("Stop at each launch").uncheck()
    user.press("c", "c")
    output, said = process.communicate()
    assert (output, said, process.returncode) == (plain.stdout, plain.stderr, plain.returncode)
    assert output.count(" has ") == 18


def test_after_a_crash_the_findings_stay_up_and_the_launch_can_be_replayed(start, visit, host):
    process = start("run", host, RANK_SORT, "rank_sort", "1", "crash")
    user = visit(process)
    user.press("c", "c", "c")
    expect(user.page.locator("#notice")).to_contain_text("The program has crashed")
    user.click("written by local id (12)")
    assert user.who == "140"
    user.click("Quit")
    assert process.wait() == 128 + signal.SIGABRT


def test_the_library_alone_serves_the_page_and_the_page_finds_the_next_run(start, visit, host):
    def run(address):
        variables = {"VODD_DEBUG": address, "OCL_ICD_VENDORS": cli("path").stdout.strip()}
        return start(host, RANK_SORT, "rank_sort", "1", env=variables)

    user = visit(first := run("127.0.0.1:0"))
    user.toggle_breakpoint(18)
    user.click("Detach")
    first.communicate()
    expect(user.page.locator("#notice")).to_contain_text("Run it again")
    run(urlsplit(first.url).netloc)
    expect(user.page.locator("#notice")).to_be_empty()
    user.page.wait_for_selector(".line[aria-current]")
    user.settle()
    user.press("c")
    assert (user.text("#stop b"), user.line) == ("Breakpoint", 18)


def test_ctrl_c_ends_a_program_that_waits_for_the_page(start, visit, host):
    visit(process := start("run", host, RANK_SORT, "rank_sort", "1"))
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGINT
