"""Threads, children, signals, and the death of either side."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.host.opencl.binding import Scene, cl, ints, outcome
from tests.host.opencl.hosting import hosted, script
from tests.support import CLSCOPE, cli


@pytest.mark.parametrize("contexts", [1, 4])
def test_four_threads_get_right_results(contexts):
    def host(contexts):
        scenes, right = [Scene() for _ in range(contexts)], []

        def work(number):
            s = scenes[number % contexts]
            queue = s.queue if number < 2 else s.new_queue()
            for value in range(100 * number, 100 * number + 25):
                middle, out = s.buffer(), s.buffer()
                s.launch("fill", middle, ints(value), size=16, queue=queue)
                s.launch("copy", out, middle, size=16, queue=queue)
                cl.ReleaseMemObject(middle)
                right.append(s.read(out, 16, queue) == [value] * 16)

        threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        assert right == [True] * 100

    assert hosted(host, contexts).text == "clscope: 200 launches checked: no findings\n"


def test_a_forked_child_starts_afresh_and_leaves_its_parent_working():
    def host():
        s = Scene()
        buffer = s.buffer(ints(1))
        if not (child := os.fork()):
            refused = outcome(s.read, buffer, 1) == "INVALID_COMMAND_QUEUE"
            own = Scene()
            own.launch("fill", own.buffer(4), ints(2))
            os._exit(not refused)
        assert os.waitpid(child, 0)[1] == 0
        assert s.read(buffer, 1) == [1]

    assert hosted(host).kinds == ["out-of-bounds"]


def racing():
    s = Scene()
    kernel = s.kernel("scratch")
    cl.SetKernelArg(kernel, 0, 4, None)
    cl.EnqueueNDRangeKernel(s.queue, kernel, 1, None, [4], [4], 0, None, None)
    cl.Finish(s.queue)
    if "crash" in sys.argv:
        ctypes.string_at(8)


def test_children_share_one_report(tmp_path):
    done = cli("run", "sh", "-c", '"$@" & "$@"; wait; exit 5', "sh", *script(racing, tmp_path))
    assert done.returncode == 5
    assert "2 launches checked: 1 finding" in done.stderr


def test_a_program_that_races_and_crashes_leaves_its_report(tmp_path):
    done = cli("run", "--report", tmp_path / "r.json", *script(racing, tmp_path), "crash")
    assert done.returncode == 139
    assert [each["check"] for each in json.loads((tmp_path / "r.json").read_text())["findings"]] == ["races"]


def test_a_child_that_outlives_the_program_is_checked_to_its_end():
    def host():
        ready, told = os.pipe()
        if os.fork():
            os.read(ready, 1)
            return
        s = Scene()
        os.write(told, b"!")
        time.sleep(0.3)
        s.launch("fill", s.buffer(4), ints(2))

    assert hosted(host).kinds == ["out-of-bounds"]


def test_a_program_that_never_uses_the_device_is_warned_of():
    done = cli("run", "--", "sh", "-c", "cat", input="its own\n")
    assert (done.returncode, done.stdout) == (0, "its own\n")
    assert "NOTHING WAS CHECKED: the program never used the clscope device" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"), [([], "name a program"), (["./absent"], "cannot run `./absent`")]
)
def test_a_missing_program_is_unusable_input(words, message):
    done = cli("run", *words)
    assert done.returncode == 2
    assert message in done.stderr


def spinning():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    s = Scene()
    s.launch("forever", s.buffer(ints(1)), size=1)  # so that the next launch has nothing to compile
    print(os.getpid(), flush=True)
    result = outcome(s.launch, "forever", s.buffer(ints(0)))
    print(result, outcome(cl.Finish, s.queue))


def _start_spinning(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    launcher = subprocess.Popen(
        [*CLSCOPE, "run", *script(spinning, tmp_path)], start_new_session=True, **pipes
    )
    assert launcher.stdout.readline() == "spinning\n"
    host, idle = int(launcher.stdout.readline()), _ticks(launcher.pid)
    while _ticks(launcher.pid) < idle + 20:
        time.sleep(0.02)
    return launcher, host


def _ticks(pid):
    with open(f"/proc/{pid}/stat") as statistics:
        return int(statistics.read().rpartition(")")[2].split()[11])


@pytest.mark.parametrize(
    ("victim", "number"),
    [("launcher", signal.SIGINT), ("launcher", signal.SIGTERM), ("host", signal.SIGKILL)],
)
def test_a_signal_ends_an_endless_launch_and_shows_where_it_was(tmp_path, victim, number):
    launcher, host = _start_spinning(tmp_path)
    os.kill(host if victim == "host" else launcher.pid, number)
    _, text = launcher.communicate(timeout=60)
    assert launcher.returncode == 128 + number
    assert "while (!v[0])" in text
    with pytest.raises(ProcessLookupError):
        os.killpg(launcher.pid, 0)


def test_ctrl_c_between_launches_ends_a_program_under_the_terminal_debugger(tmp_path):
    def host():
        Scene()
        print("started", flush=True)
        time.sleep(600)

    command = [*CLSCOPE, "run", "--interactive", *script(host, tmp_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as launcher:
        launcher.stdout.readline()
        os.killpg(launcher.pid, signal.SIGINT)
        assert launcher.wait(60) == 130
    with pytest.raises(ProcessLookupError):
        os.killpg(launcher.pid, 0)


def test_the_host_gets_errors_when_the_device_process_dies(tmp_path):
    launcher, _ = _start_spinning(tmp_path)
    launcher.kill()
    output, text = launcher.communicate(timeout=60)
    assert output == "OUT_OF_RESOURCES OUT_OF_RESOURCES\n"
    assert text.count("the clscope process has ended") == 1
