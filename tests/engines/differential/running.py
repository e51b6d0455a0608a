"""Runs a generated kernel on each of our engines, and compares the races that they report."""

from collections import defaultdict
from typing import NamedTuple
from unittest.mock import patch

from clscope._compiler.frontend.build import build_source
from clscope._device.faults import CHECK_OF_KIND
from clscope._device.launch import Control, EngineOptions, Launch, Range
from clscope._device.launch_builder import variable_arguments
from clscope._device.program import LinkedProgram
from clscope._device.program_memory import allocate_variables
from clscope._engines.compiled import engine, jit
from clscope._engines.interpreter.checks import races
from clscope._engines.interpreter.engine import Interpreter
from clscope._ir.types import Space
from tests.engines.differential.arguments import engine_memory, in_order

RACE_CHECKS = {"races", "uniform-writes"}
_EXCUSING = {"mem", "divergence"}
_WRITES = ("write-write", "same-value")
_CHANGING = {"write-write", "atomic-plain", "atomic-scope"}
_DELAY = 2_000_000  # turns of an empty loop in all, which keep groups busy until the second thread has begun


class Verdict(NamedTuple):
    """What came of a launch on one engine.

    A race is its kind and its pair of lines and sites. Other faults are counted by kind, line and site.
    """

    buffers: dict[str, list[int]]
    races: set[tuple[str, frozenset[tuple[int, int]]]]
    faults: dict[tuple[str, int, int], int]
    counts: dict[int, int]
    footprints: dict[int, tuple]
    raced_offsets: set[tuple[int, int]]  # of the first occurrences of races, each with its object


class Trial:
    """One kernel under one set of checks. With `tallies`, instructions and touched bytes are counted too."""

    def __init__(self, case, checks, tallies=False, lockstep=False):
        built = build_source(case.source, case.options)
        self.case, self.program = case, LinkedProgram(built.module, built.digest, lockstep=lockstep)
        self.options = EngineOptions(frozenset(checks), count_instructions=tallies)
        self.lines = [instruction.at.line for instruction in self.program.kernel("run").instructions()]
        self.races_by_byte = defaultdict(set)
        self.kinds, self.delay = set(), _DELAY // case.shape.group_count
        self.seed, self.sub_group_size = 0, built.module.kernels["run"].required_sub_group_size or 2

    def interpreted(self):
        """Also note each raced byte's races, and the kinds of fault that excuse a race's being missed."""
        kind_of, overlaps = races._race_kind, {}
        self.races_by_byte.clear()

        def noting(kind, access, other_kind, other):
            # This runs for each pair of work-items that race, so it only files the pair.
            name = kind_of(kind, access, other_kind, other)
            span = max(access.start, other.start), min(access.end, other.end)
            overlaps[name, span, kind.site, other_kind.site, access.party.object, access.group] = (
                access,
                other,
            )
            return name

        with patch.object(races, "_race_kind", noting):
            verdict = self._run(Interpreter(self.options._replace(checks=self.options.checks | _EXCUSING)))
        objects = self.program.kernel("run").objects
        for (name, span, *_), (access, other) in overlaps.items():
            variable, race = objects[access.party.object - 1], self._race(name, access.party, other.party)
            owner = access.group.id if variable.space is Space.LOCAL else None
            for byte in range(*span):
                self.races_by_byte[variable.name, owner, byte].add(race)
        return verdict

    def unreal(self, reported):
        """Return the reported races that the interpreter did not see.

        The compiled engine keeps only a byte's latest value. So on bytes that unordered writes give different
        values, it may mistake which pairs of writes agree.
        """
        real = set().union(*self.races_by_byte.values())
        overwritten = [races for races in self.races_by_byte.values() if dict(races).keys() & _CHANGING]
        real |= {
            (name, pair)
            for races in overwritten
            for kind, pair in races
            if kind in _WRITES
            for name in _WRITES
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
            patch.object(engine, "_WORTH_THREADS", -1),
        ):
            chosen = engine.CompiledEngine(self.options._replace(threads=threads))
            return self._run(chosen, self.delay if threads > 1 else 0)

    def _race(self, kind, *parties):
        return kind, frozenset((self.lines[each.site], each.site) for each in parties)

    def launch(self, delay=0):
        """Return a launch, and its memory by name."""
        memory, shape = engine_memory(self.case, "uninit" in self.options.checks), self.case.shape
        sizes = Range(shape.dimensions, shape.global_size, shape.local_size, shape.offset)
        variables = variable_arguments(allocate_variables(self.program.module.variables))
        arguments = (*in_order(self.case, memory, delay), *variables)
        launch = Launch(self.program, "run", sizes, arguments, footprints=self.options.count_instructions)
        return launch._replace(seed=self.seed, sub_group_size=self.sub_group_size), memory

    def races_in(self, run):
        races = (fault for fault in run.faults if CHECK_OF_KIND[fault.kind] in RACE_CHECKS)
        return {self._race(fault.kind, fault.party, fault.other) for fault in races}

    def _run(self, engine, delay=0):
        launch, memory = self.launch(delay)
        run = engine.run(launch, Control())
        assert not run.unchecked

        contents = {
            name: each.allocation.read(0, each.size).cast("I").tolist() for name, each in memory.items()
        }
        touched = {index: footprint for index, footprint in run.footprints.items() if any(footprint)}
        verdict = Verdict(contents, set(), {}, dict(run.counts), touched, set())
        for kind, party, other, _, happened, samples, *_ in run.faults:
            self.kinds.add(kind)
            if CHECK_OF_KIND[kind] not in self.options.checks:
                continue
            if CHECK_OF_KIND[kind] in RACE_CHECKS:
                verdict.races.add(self._race(kind, party, other))
                verdict.raced_offsets.update((party.object, each.offset) for each in samples)
            else:
                key = kind, self.lines[party.site], party.site
                verdict.faults[key] = verdict.faults.get(key, 0) + happened
        return verdict
