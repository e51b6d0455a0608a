"""Runs a generated kernel on one of our engines, or on PoCL."""

from collections import defaultdict
from math import prod
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from clscope._compiler.frontend.build import build_source
from clscope._device.faults import CHECK_OF_KIND
from clscope._device.launch import BufferArgument, Control, EngineOptions, Launch, Range
from clscope._device.memory import Allocation
from clscope._device.program import LinkedProgram
from clscope._engines.compiled import engine, jit
from clscope._engines.interpreter.checks import races
from clscope._engines.interpreter.engine import Interpreter
from clscope._ir.types import Space
from tests.engines.differential.generator import COUNTERS, INPUTS, NUMBERS, OUTPUTS

RACE_CHECKS = {"races", "uniform-writes"}
_EXCUSING = {"mem", "divergence"}
_WRITES = ("write-write", "same-value")
_CHANGING = {"write-write", "atomic-plain"}
_FRESH = 3  # the argument that the host never writes
_DELAY = 1_000_000  # turns of an empty loop, which keep a group busy until the second thread has begun


class Verdict(NamedTuple):
    """A race is its kind and its pair of lines and sites. Other faults are counted by kind, line and site."""

    buffers: list[list[int]]
    races: set[tuple[str, frozenset[tuple[int, int]]]]
    faults: dict[tuple[str, int, int], int]
    counts: dict[int, int]
    footprints: dict[int, tuple]


def first_contents(case):
    items = prod(case.global_size)
    noise = np.random.default_rng(5).integers(1 << 32, size=INPUTS // 2).tolist()
    inputs = [number for pair in zip(noise, NUMBERS[::-2] + NUMBERS[:1], strict=True) for number in pair]
    contents = [range(100, 100 + items), inputs, [9] * COUNTERS, [0] * items, [0] * items * OUTPUTS]
    return [np.array(each, np.uint32) for each in contents]


class Trial:
    """One kernel under one set of checks. With `tallies`, instructions and touched bytes are counted too."""

    def __init__(self, case, checks, tallies=False):
        built = build_source(case.source, "-w")
        self.case, self.program = case, LinkedProgram(built.module, built.digest)
        self.options = EngineOptions(frozenset(checks), count_instructions=tallies)
        self.lines = [instruction.at.line for instruction in self.program.kernel("run").instructions()]
        self.races_by_byte = defaultdict(set)
        self.kinds = set()

    def interpreted(self):
        """Also note each raced byte's races, and the kinds of fault that excuse a race's being missed."""
        name_of, objects = races._race_kind, self.program.kernel("run").objects

        def noting(kind, touch, other_kind, other):
            name, variable = name_of(kind, touch, other_kind, other), objects[touch.party.object - 1]
            owner = touch.group.id if variable.space is Space.LOCAL else None
            for byte in range(max(touch.start, other.start), min(touch.end, other.end)):
                self.races_by_byte[variable.name, owner, byte].add(self._race(name, touch.party, other.party))
            return name

        with patch.object(races, "_race_kind", noting):
            return self._run(Interpreter(self.options._replace(checks=self.options.checks | _EXCUSING)))

    def unreal(self, reported):
        """Return the reported races that the interpreter did not see.

        The compiled engine keeps only a byte's latest value. So on bytes that unordered writes give different
        values, it may mistake which pairs of writes agree.
        """
        real = set().union(*self.races_by_byte.values())
        muddled = [races for races in self.races_by_byte.values() if dict(races).keys() & _CHANGING]
        real |= {
            (name, pair) for races in muddled for kind, pair in races if kind in _WRITES for name in _WRITES
        }
        return set() if "misaligned" in self.kinds else reported - real

    def uncovered(self, reported):
        """Return the raced bytes that no reported pair of sites races on.

        The compiled engine takes accesses to be aligned and barriers to be agreed on, and reports it if not.
        """
        if self.kinds & {"misaligned", "barrier-mismatch", "barrier-flags"}:
            return {}
        pairs = {pair for _, pair in reported}
        return {
            byte: races
            for byte, races in self.races_by_byte.items()
            if any(CHECK_OF_KIND[kind] in self.options.checks for kind, _ in races)
            if not any(pair in pairs for _, pair in races)
        }

    def compiled(self, optimised, threads=1):
        compile_text = jit.compile_text
        with (
            patch.object(jit, "compile_text", lambda text, **_: compile_text(text, optimise=optimised)),
            patch.object(engine, "_WORTH_SHARING", -1),
        ):
            chosen = engine.CompiledEngine(self.options._replace(threads=threads))
            return self._run(chosen, _DELAY if threads > 1 else 0)

    def _race(self, kind, *parties):
        return kind, frozenset((self.lines[each.site], each.site) for each in parties)

    def _run(self, engine, delay=0):
        buffers = []
        for index, content in enumerate(first_contents(self.case)):
            allocation = Allocation(content.nbytes, track_definedness="uninit" in self.options.checks)
            if index != _FRESH:
                allocation.write(0, content.tobytes())
            buffers.append(BufferArgument(allocation, 0, content.nbytes))
        sizes = Range(2, (*self.case.global_size, 1), (*self.case.local_size, 1))
        arguments = (*buffers, np.uint32(delay).tobytes())
        launch = Launch(self.program, "run", sizes, arguments, footprints=self.options.count_instructions)
        run = engine.run(launch, Control())
        assert not run.unchecked

        contents = [each.allocation.read(0, each.size).cast("I").tolist() for each in buffers]
        touched = {index: footprint for index, footprint in run.footprints.items() if any(footprint)}
        verdict = Verdict(contents, set(), {}, dict(run.counts), touched)
        for kind, party, other, _, happened, *_ in run.faults:
            self.kinds.add(kind)
            if CHECK_OF_KIND[kind] not in self.options.checks:
                continue
            if CHECK_OF_KIND[kind] in RACE_CHECKS:
                verdict.races.add(self._race(kind, party, other))
            else:
                key = kind, self.lines[party.site], party.site
                verdict.faults[key] = verdict.faults.get(key, 0) + happened
        return verdict


def run_on_driver(queue, case):
    import pyopencl as cl

    contents = first_contents(case)
    buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in contents]
    program = cl.Program(queue.context, case.source).build("-w -cl-opt-disable", cache_dir=False)
    program.run(queue, case.global_size, case.local_size, *buffers, np.uint32(0))
    for content, buffer in zip(contents, buffers, strict=True):
        cl.enqueue_copy(queue, content, buffer)
    return [content.tolist() for content in contents]
