"""A launch that is like an earlier one takes over its layout and its threads, and nothing else of it."""

import gc
import threading
import weakref

import numpy as np
import pytest

from clscope._device.launch import BufferArgument, Control, Footprint, Launch, Range
from clscope._device.memory import Allocation
from clscope._engines.compiled import engine as engine_module
from clscope._engines.compiled.execution import Execution
from tests.engines.compiled.launching import buffer_of, contents, engine_with, launch
from tests.support import build

MOVE = """
    kernel void k(global int* to, global const int* from, int shift) {
      to[get_global_id(0) + shift] = from[get_global_id(0)];
    }"""
COUNT = "kernel void k(global int* total, global int* mine) { mine[get_global_id(0)] = atomic_inc(total); }"


def move(engine, to, source, shift, **options):
    return launch(engine, build(MOVE), to, source, np.int32(shift).tobytes(), size=4, **options)


def kinds(run):
    return [fault.kind for fault in run.faults]


def test_a_repeated_launch_is_laid_out_once_and_has_its_own_buffers_and_values(monkeypatch):
    laid_out, lay_out = [], Execution.__init__
    monkeypatch.setattr(Execution, "__init__", lambda *args, **more: laid_out.append(lay_out(*args, **more)))
    monkeypatch.setattr(engine_module.CompiledKernel, "prepare_to_run_again", lambda *_: None)
    engine = engine_with()
    for shift in (0, 2, 1, 0):
        to = buffer_of([0] * 5)
        run = move(engine, to, buffer_of([shift + 7] * 4), shift, footprints=True)
        assert kinds(run) == ["out-of-bounds"] * (shift == 2)
        assert contents(to) == ([0] * shift + [shift + 7] * 4 + [0])[:5]
        assert run.footprints[0] == Footprint((), ((4 * shift, min(4 * shift + 16, 20)),))
    assert len(laid_out) <= 2  # the code in the cache may take another shift for granted


def test_a_launch_whose_buffers_differ_in_kind_is_checked_afresh():
    engine, whole = engine_with(), buffer_of([0] * 5)
    unwritten = BufferArgument(Allocation(20, track_definedness=True), 0, 20)
    for to, source, expected in (
        (whole, buffer_of([0] * 5), []),
        (whole, whole, ["read-write"]),
        (buffer_of([0] * 4), buffer_of([0] * 5), ["out-of-bounds"]),
        (whole._replace(writable=False), buffer_of([0] * 5), ["read-only"]),
        (buffer_of([0] * 5), unwritten, ["undefined-store"]),
        (whole, buffer_of([0] * 5), []),
    ):
        assert kinds(move(engine, to, source, 1)) == expected


def test_launches_of_one_form_each_have_their_own_range():
    source = """kernel void k(global int* v, global int* last) {
      v[get_global_id(0)] = get_num_groups(0);
      *last = get_global_id(0);
    }"""
    engine, program = engine_with(), build(source)
    for start, size in ((0, 8), (3, 14), (1, 10), (0, 8)):
        values, extent = buffer_of([0] * 20), Range(1, (size, 1, 1), (2, 1, 1), (start, 0, 0))
        (race,) = engine.run(Launch(program, "k", extent, (values, buffer_of([0]))), Control()).faults
        assert contents(values) == [0] * start + [size // 2] * size + [0] * (20 - start - size)
        assert (race.happened, race.party.work_item) == (size - 1, (start + 1, 0, 0))


def test_an_engine_keeps_no_buffer_alive():
    engine, to = engine_with(), buffer_of([0] * 4)
    move(engine, to, buffer_of([0] * 4), 0)
    allocation = weakref.ref(to.allocation)
    del to
    assert allocation() is None


@pytest.fixture
def threaded(monkeypatch):
    monkeypatch.setattr(engine_module, "_WORTH_THREADS", -1)


def test_every_group_runs_once_however_late_the_helpers_wake(threaded):
    engine, program = engine_with(threads=3), build(COUNT)
    for size in (2, 3, 4096, 5, 64) * 20:
        total, mine = buffer_of([0]), buffer_of([0] * size)
        assert not launch(engine, program, total, mine, size=size).faults
        assert sorted(contents(mine)) == list(range(size))


def test_helpers_end_with_their_engine(threaded):
    engine, before = engine_with(threads=3), set(threading.enumerate())
    launch(engine, build(COUNT), buffer_of([0]), buffer_of([0] * 64), size=64)
    helpers = [each for each in set(threading.enumerate()) - before if each.name == "clscope groups"]
    assert len(helpers) == 2
    del engine
    gc.collect()
    for each in helpers:
        each.join(10)
        assert not each.is_alive()
