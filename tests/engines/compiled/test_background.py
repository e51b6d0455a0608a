import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from clscope._device.launch import Control, EngineOptions, Launch, Range
from clscope._engines.compiled import background, code, jit
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.compiled.variant import variant_for
from tests.engines.compiled.launching import buffer_of, contents, engine_with, launch
from tests.support import build

SQUARES = "kernel void k(global int *v, int n) { v[n * n & 1] += 1; }"
SMALL, LARGE = np.int32(300).tobytes(), np.int32(70000).tobytes()
NEVER_ANSWERS = "import time; time.sleep(60)"


@pytest.fixture(autouse=True)
def every_kernel_is_optimised_in_the_background(monkeypatch, tmp_path):
    monkeypatch.setenv("CLSCOPE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(code, "_OPTIMISING_SECONDS", -1)
    monkeypatch.setattr(code, "_MOST_SECONDS_IN_PLACE", -2)
    background._cancel_all()
    wait_until(lambda: not background._running)
    yield
    background._cancel_all()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Squares:
    """One kernel on one engine."""

    def __init__(self):
        self.engine, self.program, self.values = engine_with(), build(SQUARES), buffer_of([0, 0])

    def kinds(self, n):
        return [fault.kind for fault in launch(self.engine, self.program, self.values, n, size=1).faults]

    @property
    def code(self):
        (only,) = self.engine._kernels._codes.values()
        return only


def test_a_later_launch_and_a_later_run_get_the_child_s_code(monkeypatch):
    first = Squares()
    assert first.kinds(SMALL) == []
    monkeypatch.setattr(jit, "compile_text", None)
    wait_until(lambda: not background._running)
    for each in (first, Squares()):
        assert each.kinds(SMALL) == []
        assert each.code.is_optimised
    assert contents(first.values) == [2, 0]


def test_the_child_s_code_takes_over_in_the_middle_of_a_launch():
    program = build("kernel void k(volatile global int *v) { while (!v[0]) barrier(CLK_GLOBAL_MEM_FENCE); }")
    flag, kernels, options = buffer_of([0]), code.KernelCache(), EngineOptions(frozenset({"mem"}))
    made = Launch(program, "k", Range(1, (2, 1, 1), (2, 1, 1)), (flag,))
    compiled = kernels.code_for(made, variant_for(made, options))

    def release():
        try:
            wait_until(lambda: compiled.is_optimised)
        finally:
            flag.allocation.write(0, SMALL)

    threading.Thread(target=release).start()
    assert not CompiledEngine(options, kernels).run(made, Control()).faults
    assert compiled.is_optimised


def test_a_launch_outside_the_ranges_of_the_code_that_is_coming_is_still_checked():
    squares = Squares()
    assert squares.kinds(SMALL) == []
    wait_until(lambda: not background._running)
    assert squares.kinds(LARGE) == ["deciding-overflow"]
    wait_until(lambda: not background._running)
    assert squares.kinds(LARGE) == ["deciding-overflow"]
    assert squares.code.is_optimised


def test_launches_do_not_wait_and_only_so_many_children_run(monkeypatch):
    monkeypatch.setattr(background, "_PROGRAM", NEVER_ANSWERS)
    for each in [Squares() for _ in range(4)] * 2:
        assert each.kinds(SMALL) == []
    assert len(background._running) == background._MOST_AT_ONCE


@pytest.mark.parametrize("failure", [(code, "_LEAST_BUDGET", 0), (sys, "executable", "/no/such/python")])
def test_a_kernel_stays_unoptimised_if_the_child_fails(failure, monkeypatch, capfd):
    squares = Squares()
    monkeypatch.setattr(*failure)
    assert squares.kinds(SMALL) == []
    wait_until(lambda: not background._running)
    assert squares.kinds(SMALL) == []
    assert not squares.code.is_optimised
    assert not background._running
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_child_ends_with_the_device(number):
    device = """if True:
        import time
        from clscope._engines.compiled import background

        class Endless:
            def __reduce__(self):
                return time.sleep, (60,)

        background.BackgroundOptimiser(Endless, None, 60)
        time.sleep(60)"""
    with subprocess.Popen([sys.executable, "-c", device], stderr=subprocess.DEVNULL) as process:
        wait_until(children := psutil.Process(process.pid).children)
        (child,) = children()
        wait_until(lambda: child.num_threads() > 1)
        os.kill(process.pid, number)

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)
