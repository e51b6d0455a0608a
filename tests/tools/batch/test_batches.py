import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from clscope._compiler.frontend.build import Translator, compile_source
from tests.support import CLSCOPE, cli
from tests.tools.batch.batching import (
    CLEAN,
    ENDLESS,
    RACY,
    announcing_plugin,
    batch,
    by_case,
    is_running,
    statuses,
    wait_until,
    write,
)

LAUNCH = "\nk\n2 1 1\n2 1 1\n<size=8 fill=0 dump>\n"
HOLDING = CLEAN.replace("void k", "void hold")


def test_each_kind_of_case_gets_its_status(tmp_path):
    files = {
        "clean.sim": "shared.cl" + LAUNCH,
        "shared.cl": '#include "deep/part.cl"\n',
        "deep/part.cl": CLEAN,
        "deep/racy one.cl": RACY,
        "endless.cl": ENDLESS,
        "broken.cl": "kernel void k() { oops; }",
        "crashing.cl": "#pragma clang __debug crash\n",
        "lost.sim": "nowhere.cl" + LAUNCH,
        "empty.cl": "",
        "notes.txt": "",
        ".hidden/other.cl": CLEAN,
    }
    done, lines = batch(".", "--timeout", 1, cwd=write(tmp_path, files))
    assert statuses(lines) == {
        "clean.sim": "clean",
        "deep/racy one.cl": "findings",
        "endless.cl": "timeout",
        "broken.cl": "build-error",
        "crashing.cl": "compiler-crash",
        "lost.sim": "input-error",
        "empty.cl": "input-error",
    }
    assert {line["format"] for line in lines.values()} == {1}
    assert lines["clean.sim"]["output"] == "\nArgument 'out': 8 bytes\n  out[0] = 7\n  out[1] = 7\n\n"
    assert [finding["kind"] for finding in lines["deep/racy one.cl"]["findings"]] == ["write-write"]
    assert "broken.cl:1:19: error: use of undeclared identifier 'oops'" in lines["broken.cl"]["message"]
    counts = "1 clean, 1 findings, 1 timeout, 1 build-error, 1 compiler-crash, 2 input-error"
    assert (done.returncode, done.stderr) == (2, f"clscope: 7 cases: {counts}\n")


def test_a_capture_is_one_case(tmp_path):
    capture = {
        "kernel.cl": 'kernel void k(int n) { printf("%d", n); }',
        "kernelName.txt": "k",
        "worksizes.txt": "1\n1\n0\n",
        "Argument0.bin": "A\0\0\0",
    }
    write(tmp_path / "Replay/Enqueue_0_k", capture)
    _, lines = batch("Replay", cwd=tmp_path)
    assert [(case, line["output"]) for case, line in lines.items()] == [("Replay/Enqueue_0_k", "65")]


def test_findings_reach_the_reports_and_set_the_exit_status(tmp_path):
    write(tmp_path, {"a.cl": RACY, "b.cl": RACY, "c.cl": CLEAN})
    done = cli("kernel", ".", "--report", "r.json", "--log", "log", "--error-exitcode", 9, cwd=tmp_path)
    report = json.loads((tmp_path / "r.json").read_text())
    assert done.returncode == 9
    assert sorted(finding["locations"][0]["file"] for finding in report["findings"]) == ["a.cl", "b.cl"]
    assert report["launches"] == 3
    assert (tmp_path / "log").read_text().count("error[races]") == 2


def test_a_case_that_dies_takes_no_other_with_it(tmp_path):
    plugin = """
import os, signal
from clscope.plugins import Plugin

class Fatal(Plugin):
    def launch_began(self, launch):
        print("began")
        if launch.kernel == "faults":
            os.write(2, b"last words")
            os.kill(os.getpid(), signal.SIGSEGV)
        if launch.kernel == "hangs":
            signal.raise_signal(signal.SIGALRM)
        if launch.kernel == "orphaned":
            os.kill(os.getppid(), signal.SIGKILL)
"""
    names = ["faults", "fine", "hangs", "orphaned", "well"]
    write(tmp_path, {"p.py": plugin, **{f"{name}.cl": f"kernel void {name}() {{}}" for name in names}})
    done, lines = batch(".", "--jobs", 1, "--plugins", "p.py", cwd=tmp_path)
    assert [line["status"] for line in lines.values()] == ["crash", "clean", "timeout", "crash", "clean"]
    assert lines["faults.cl"]["message"] == "the case's process died (Segmentation fault)\nlast words"
    assert lines["well.cl"]["output"].endswith("began\n")
    assert done.returncode == 70


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_leaves_nothing_running_and_resumes(tmp_path, stop):
    plugin, began = announcing_plugin(tmp_path)
    write(tmp_path, {"p.py": plugin, "a.cl": RACY, "b.cl": HOLDING, "c.cl": CLEAN})
    words, results = ["kernel", ".", "--jobs", "1", "--plugins", "p.py", "--results", "r"], tmp_path / "r"
    with subprocess.Popen([*CLSCOPE, *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: began() and results.read_text())
            assert "another batch is writing to r" in cli(*words, cwd=tmp_path).stderr
        finally:
            process.send_signal(stop)
        said = process.stderr.read()
    wait_until(lambda: not any(map(is_running, began())))
    if stop == signal.SIGINT:
        assert (process.returncode, said) == (130, "clscope: 1 of 3 cases: 1 findings\n")

    (tmp_path / "held").unlink()
    results.write_text(results.read_text() + '{"format": 1, "case": "b.c')
    done = cli(*words, cwd=tmp_path)
    assert statuses(by_case(results.read_text())) == {"a.cl": "findings", "b.cl": "clean", "c.cl": "clean"}
    assert (done.returncode, done.stderr) == (
        1,
        "clscope: 3 cases (1 from an earlier run): 2 clean, 1 findings\n",
    )


def test_a_case_runs_again_once_its_header_or_the_options_have_changed(tmp_path):
    def cases_after(*options):
        cli("kernel", ".", "--results", "r", "--jobs", 1, *options, cwd=tmp_path)
        return [json.loads(line)["case"] for line in (tmp_path / "r").read_text().splitlines()]

    write(tmp_path, {"a.cl": '#include "a.h"\n', "a.h": CLEAN, "b.cl": CLEAN})
    assert cases_after() == cases_after("--quiet") == ["a.cl", "b.cl"]
    write(tmp_path, {"a.h": RACY})
    assert cases_after()[2:] == ["a.cl"]
    assert cases_after("--seed", 1)[3:] == ["a.cl", "b.cl"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["a.cl", "--jobs", "0"], "--jobs: `0` is not a whole number from 1"),
        (["a.cl", "gone.cl", "--jobs", "1"], "gone.cl: No such file or directory"),
        (["none"], "there is no .sim file, .cl file or capture in none"),
        ([".", "--results", "a.cl"], "a.cl:1: this is not a line of a batch's results"),
        ([".", "--results", "newer"], "newer:1: the line has format 2, and this release reads 1"),
        ([".", "--results", "/dev/full"], "cannot write to /dev/full: No space left on device"),
        ([".", "--plugins", "gone.py"], "The plugin `gone.py` failed to load"),
        ([".", "--build-options", "-nonsense"], "unknown build option `-nonsense`"),
        ([".", "--debug"], "a batch cannot be debugged"),
    ],
)
def test_unusable_input_is_refused(tmp_path, words, complaint):
    write(tmp_path, {"a.cl": CLEAN.strip(), "none/a.txt": "", "newer": '{"format": 2}\n'})
    done = cli("kernel", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
    assert (tmp_path / "a.cl").read_text() == CLEAN.strip()


def test_a_terminal_gets_a_progress_bar_and_the_lines_stay_plain(tmp_path):
    write(tmp_path, {"a.cl": CLEAN, "b.cl": RACY})
    screen, terminal = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": terminal, "env": {**os.environ, "TERM": "xterm"}}
    with subprocess.Popen([*CLSCOPE, "kernel", "."], cwd=tmp_path, text=True, **streams) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert statuses(by_case(process.stdout.read())) == {"a.cl": "clean", "b.cl": "findings"}
    os.close(screen)
    assert b"0/2" in shown and b"2/2" in shown


def test_a_change_to_a_header_that_an_option_includes_runs_the_case_again(tmp_path):
    words = ("kernel", "a.cl", "--results", "r.jsonl", "--build-options", "-include first.h")
    assert cli(*words, cwd=write(tmp_path, {"a.cl": "", "first.h": CLEAN})).returncode == 0
    assert cli(*words, cwd=write(tmp_path, {"first.h": RACY})).stderr == "clscope: 1 case: 1 findings\n"


def test_results_may_have_fields_of_a_later_release_but_not_damaged_ones(tmp_path):
    words = ("kernel", "a.cl", "--results", "r.jsonl", "--report", "r.json")
    cli(*words, cwd=write(tmp_path, {"a.cl": RACY}))
    text = (tmp_path / "r.jsonl").read_text()
    later = cli(*words, cwd=write(tmp_path, {"r.jsonl": text.replace('"kind":', '"new": 1, "kind":')}))
    assert later.stderr == "clscope: 1 case (1 from an earlier run): 1 findings\n"
    for old, new in (('"status": "findings"', '"status": []'), ('"locations":', '"places":')):
        damaged = cli(*words, cwd=write(tmp_path, {"r.jsonl": text.replace(old, new)}))
        assert damaged.returncode == 2
        assert "r.jsonl:1: this is not a line of a batch's results" in damaged.stderr


def test_spirv_needs_no_launch_file(tmp_path):
    (tmp_path / "racy.spv").write_bytes(compile_source(RACY, via_spirv=Translator()).units[0].code)
    assert statuses(batch(".", cwd=tmp_path)[1]) == {"racy.spv": "findings"}
