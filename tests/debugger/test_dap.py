"""`clscope dap`, over its real streams."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from tests.debugger.conftest import PROGRAMS
from tests.debugger.editing import Editor
from tests.support import CLSCOPE, ROOT, cli, needs

RANK_SORT = ROOT / "examples" / "debugging" / "rank_sort"
SOURCE, LAUNCH_FILE = RANK_SORT.with_suffix(".cl"), RANK_SORT.with_suffix(".sim")


@pytest.fixture
def editor(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*CLSCOPE, "dap"], cwd=tmp_path, process_group=0, **pipes) as process:

        def kill():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        (watchdog := threading.Timer(120, kill)).start()  # so that an event that never comes fails the test
        yield (user := Editor(process))
        watchdog.cancel()
        kill()
    assert "Traceback" not in user.output


@needs("cc")
def test_a_program_runs_to_a_race_back_to_its_other_access_and_to_its_end(editor, host):
    editor.launch(host, args=[str(SOURCE), "rank_sort", "1"])
    stop = editor.wait_for("stopped")
    assert stop["reason"] == "exception"
    threads = {each["id"]: each["name"] for each in editor.ask("threads")["threads"]}
    assert (len(threads), threads[stop["threadId"]], threads[1]) == (
        64,
        "work-item 169",
        "work-item 128 (ended)",
    )
    (frame,) = editor.frames()
    assert (frame["name"], frame["source"]["path"], frame["line"]) == ("rank_sort", str(SOURCE), 18)
    finding = editor.ask("exceptionInfo", threadId=stop["threadId"])
    assert "is written by work-item 140 and by work-item 169" in finding["description"]
    assert f"{SOURCE}:18: written by local id (12)" in finding["details"]["stackTrace"]
    key = editor.value("key")

    editor.value(":other")
    assert editor.wait_for("stopped")["threadId"] == 13
    assert (editor.value("get_global_id(0)"), editor.value("key")) == ("140", key)
    assert [editor.move("stepBack") for _ in range(2)] == [18, 17]
    assert editor.value("rank") == "undefined"

    assert (editor.move("continue"), editor.stop["reason"]) == (18, "exception")
    assert editor.run_to_end() == 1
    assert cli("run", host, SOURCE, "rank_sort", "1").stdout in editor.output
    assert "with no barrier between them" in editor.output


def test_a_launch_file_has_conditions_stacks_variables_and_steps(editor):
    editor.launch(LAUNCH_FILE, {SOURCE: [(5, "get_global_id(0) == 70 && other == 3")]})
    assert editor.wait_for("breakpoint")["breakpoint"] == {"id": 1, "verified": True, "line": 5}
    stop = editor.wait_for("stopped")
    assert (stop["reason"], stop["threadId"], stop["hitBreakpointIds"]) == ("breakpoint", 7, [1])
    inner, outer = editor.frames()
    assert [(each["name"], each["line"]) for each in (inner, outer)] == [("rank_of", 5), ("rank_sort", 17)]
    variables, ids = editor.ask("scopes", frameId=outer["id"])["scopes"]
    assert editor.rows(ids)["get_group_id(0)"]["value"] == "1"
    rows = editor.rows(variables)
    assert (rows["me"]["value"], rows["me"]["type"]) == ("6", "int")
    assert editor.rows(rows["keys"])["[6]"]["value"] == editor.value("key", inner)
    assert editor.value("me + base", editor.frames(thread=10)[1]) == "73"
    assert [editor.move(each) for each in ("next", "stepOut", "next", "stepBack", "stepIn")] == [
        4,
        17,
        18,
        17,
        18,
    ]
    assert (editor.move("reverseContinue"), editor.value("other")) == (5, "3")

    moved, wrong = editor.set_breakpoints({"path": str(SOURCE)}, 16, (18, "nobody"))
    assert (moved["line"], wrong["verified"]) == (17, False)
    assert "no variable `nobody`" in wrong["message"]
    editor.set_breakpoints({"path": str(SOURCE)})
    editor.ask("setExceptionBreakpoints", filters=[])
    assert editor.run_to_end() == 1


def test_a_data_breakpoint_is_set_on_a_row_or_an_expression(editor):
    editor.launch(LAUNCH_FILE, stopOnEntry=True, lockstep=False)
    assert editor.wait_for("stopped")["reason"] == "entry"
    frame = editor.frames(thread=4)[0]
    variables = editor.ask("scopes", frameId=frame["id"])["scopes"][0]["variablesReference"]
    offers = [
        editor.ask("dataBreakpointInfo", variablesReference=variables, name="me"),
        editor.ask("dataBreakpointInfo", frameId=frame["id"], name="input[70]"),
    ]
    assert editor.ask("dataBreakpointInfo", name="1 + 1")["dataId"] is None
    wanted = [
        {"dataId": offers[0]["dataId"]},
        {"dataId": offers[1]["dataId"], "accessType": "read"},
        {"dataId": "?"},
    ]
    answers = editor.ask("setDataBreakpoints", breakpoints=wanted)["breakpoints"]
    assert [each["verified"] for each in answers] == [True, True, False]
    for said in ("work-item 3 wrote `me` on line 11, and it is now 3", "work-item 70 read `input[70]`"):
        editor.move("continue")
        assert editor.stop["reason"] == "data breakpoint"
        assert said in editor.stop["text"]
    editor.ask("setDataBreakpoints", breakpoints=[])
    assert (editor.move("reverseContinue"), editor.stop["reason"]) == (11, "entry")


def test_a_breakpoint_in_a_file_waits_for_its_kernel_in_a_program_built_from_a_string(editor):
    source = PROGRAMS / "three.cl"
    arguments = [str(PROGRAMS / "host.py"), "three.cl", "9"]
    editor.launch(
        sys.executable, {source: [(12, "step == 7 && x == 20 && y == 3")]}, args=arguments, cwd=str(PROGRAMS)
    )
    assert editor.wait_for("stopped")["description"] == "breakpoint, launch 23"
    assert (editor.frames()[0]["source"]["path"], editor.value("y * w + x")) == (str(source), "116")
    editor.value(":launch fold")
    editor.wait_for("continued")
    assert editor.wait_for("stopped")["description"] == "start, launch 24"
    assert editor.run_to_end() == 0
    assert "step 0" in editor.output and "done\n" in editor.output


@needs("cc")
def test_source_that_is_in_no_file_is_sent_and_takes_breakpoints(editor, host, tmp_path):
    text = "kernel void k(global int *a, global int *b) {\n  int é = 1;\n  a[get_global_id(0)] = é;\n}\n"
    (tmp_path / "k.txt").write_text(text)
    editor.launch(host, args=["k.txt", "k", "2"], stopOnEntry=True)
    editor.wait_for("stopped")
    source = editor.frames()[0]["source"]
    assert editor.ask("source", sourceReference=source["sourceReference"])["content"] == text
    assert editor.set_breakpoints(source, (3, "get_global_id(0) == 255"))[0]["verified"]
    assert editor.move("continue") == 3
    while "launch 2" not in editor.stop["description"]:
        editor.move("next")
    assert (editor.stop["reason"], editor.frames()[0]["line"]) == ("entry", 2)


def test_a_kernel_that_never_ends_is_paused_and_terminated(editor):
    editor.launch(
        sys.executable, args=[str(PROGRAMS / "host.py"), str(PROGRAMS / "loop.cl")], stopOnEntry=True
    )
    editor.wait_for("stopped")
    editor.value(":launch collatz")
    editor.wait_for("stopped")
    editor.value(":workitem 77")
    editor.wait_for("stopped")
    editor.ask("continue", threadId=1)
    assert editor.ask("threads")["threads"]
    editor.ask("pause", threadId=1)
    assert (editor.wait_for("stopped")["reason"], editor.value("get_group_id(0)")) == ("pause", "2")
    editor.ask("terminate")
    assert editor.leave() == 128 + signal.SIGTERM


def test_the_adapter_ends_with_its_editor(editor, launch_file):
    endless = launch_file(
        "kernel void k(global int *a) {\n for (;;)\n  a[0]++;\n}", "1 1 1 1 1 1", "<size=4 fill=0>"
    )
    editor.launch(endless, stopOnEntry=True)
    editor.wait_for("stopped")
    editor.ask("continue", threadId=1)
    editor.process.stdin.close()
    assert editor.process.wait(20) == 0


def test_each_mistake_is_answered_with_its_reason(editor):
    for command, arguments, reason in [
        ("initialize", {"linesStartAt1": False}, "start at 1"),
        ("attach", {}, "does not support the request `attach`"),
        ("launch", {}, "`program` must be a string"),
        ("launch", {"program": "app", "args": [1]}, "`args` must be a list of strings"),
        ("launch", {"program": "app", "cwd": "nowhere"}, "`cwd` is `nowhere`"),
        ("launch", {"program": "app", "env": {"A=": "1"}}, "`A=` in `env`"),
        ("launch", {"program": "./app"}, "neither a program"),
        ("launch", {"program": "k.sim"}, "no file `k.sim`"),
        ("next", {"threadId": 1}, "not stopped"),
        ("stackTrace", {"threadId": 1}, "not stopped"),
        ("setBreakpoints", {"source": {"path": "k\0.cl"}, "breakpoints": [7]}, "JSON object"),
        ("source", {"sourceReference": 7}, "no source 7"),
    ]:
        assert reason in editor.attempt(command, **arguments)["message"]
    editor.launch(LAUNCH_FILE, stopOnEntry=True)
    editor.wait_for("stopped")
    stale = editor.frames()[0]["id"]
    assert editor.move("stepBack") == 11
    assert "There is no earlier line" in editor.output
    for command, arguments, reason in [
        ("stackTrace", {"threadId": 65}, "no thread 65"),
        ("scopes", {"frameId": stale}, "another stop"),
        ("evaluate", {"expression": "me +"}, "Expected a value"),
        ("evaluate", {"expression": ":other"}, "not stopped at a race"),
        ("evaluate", {"expression": ":next", "context": "hover"}, "debug console"),
        ("exceptionInfo", {"threadId": 1}, "not stopped at a finding"),
    ]:
        assert reason in editor.attempt(command, **arguments)["message"]


def test_a_bad_option_ends_the_run_with_its_reason(editor):
    editor.launch(LAUNCH_FILE, options=["--check", "everything"])
    assert editor.leave() == 2
    assert "there is no check `everything`" in editor.output


def test_input_that_is_not_the_protocol_is_refused():
    done = cli("dap", input="Content-Length: 2\r\n\r\n{]")
    assert (done.returncode, "not JSON" in done.stderr) == (2, True)


def test_the_extension_offers_the_fields_that_the_adapter_reads(editor):
    manifest = json.loads((ROOT / "editors" / "vscode" / "package.json").read_text())
    fields = manifest["contributes"]["debuggers"][0]["configurationAttributes"]["launch"]["properties"]
    for name in fields:
        assert f"`{name}` must be" in editor.attempt("launch", **{"program": "app", name: 0.5})["message"]
