"""Tries a launch in other orders, and reports what the first order did not show."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from clscope._base.settings import SEEDS_PER_LAUNCH, Settings
from clscope._device.copies import allocations_of, with_copied_buffers
from clscope._device.launch import Engine, Launch, Run
from clscope._device.limits import limits_of
from clscope._findings.record import FindingRecord, forms_of
from clscope._session.monitor import MonitoredLaunch
from clscope._session.search.seeds import LaunchSeeds, seed_for_launch
from clscope._session.search.trials import Trial, Trials

# Without --timeout, an order may take this long, or this many times as long as the first.
_LEAST_SECONDS, _TIMES_THE_FIRST = 10, 100


class Searched(NamedTuple):
    """What came of a search. `notes` are by a key that is the same for any launch of the kernel."""

    orders: int
    findings: list[FindingRecord]
    warnings: list[str]
    notes: dict[str, str]


class Search:
    """A device's use of seeds. `open_engines` returns an engine for each thread that may search."""

    def __init__(self, settings: Settings, open_engines: Callable[[], Sequence[Engine]]) -> None:
        self._settings, self._open_engines = settings, open_engines
        self._engines: Sequence[Engine] = ()
        self._pool: ThreadPoolExecutor | None = None
        self._launches = self._most_launches = 0  # the checked ones of one program, launch file or test
        # The seeds with which some launch has left other results. Used for the whole program, one of these
        # would give later launches other inputs than they had in the search.
        self._changing_seeds: set[int] = set()

    def begin_program(self) -> None:
        """Count launches from 1 again, as those that follow do not depend on the earlier ones."""
        self._launches = 0
        self._changing_seeds.clear()

    def prepare(self, launch: Launch, number: int) -> tuple[Launch, LaunchSearch | None]:
        """Return the launch in its first order, and the search to make after it, if there is one to make."""
        settings = self._settings
        self._launches += 1
        self._most_launches = max(self._most_launches, self._launches)
        seeds = LaunchSeeds(launch, limits_of(settings))
        first = seed_for_launch(settings.schedule, self._launches)
        wanted = seeds.after(first, 0 if settings.debugging else settings.schedules)
        search = LaunchSearch(self, with_copied_buffers(launch), seeds, wanted, number) if wanted else None
        return seeds.applied(launch, first), search

    def unused_seed(self) -> str:
        """Return a warning if `--schedule` was for a launch that never came, and otherwise nothing."""
        seed, wanted = self._settings.schedule, self._settings.schedule // SEEDS_PER_LAUNCH
        return f"--schedule {seed} is for launch {wanted:,}, which was never made" * (
            wanted > self._most_launches
        )

    def run(self, trials: Trials, monitored: MonitoredLaunch, time_limit: float) -> None:
        self._engines = self._engines or self._open_engines()
        self._pool = self._pool or ThreadPoolExecutor(len(self._engines), "clscope schedules")
        trials.run(self._engines, self._pool, time_limit, monitored.control, monitored.show_stage)

    def time_limit(self, first_seconds: float) -> float:
        return self._settings.timeout or max(_LEAST_SECONDS, round(_TIMES_THE_FIRST * first_seconds))

    def seed_to_repeat(self, seed: int) -> int:
        """Return what `--schedule` must be for the present launch to have this seed, and the same inputs."""
        is_safe = seed not in self._changing_seeds and (self._launches == 1 or not self._settings.schedule)
        return seed if is_safe else self._launches * SEEDS_PER_LAUNCH + seed

    def note_changing(self, seeds: set[int]) -> None:
        self._changing_seeds |= seeds


class LaunchSearch:
    """The search for one launch. `inputs` is a copy of it from before its first run."""

    def __init__(
        self, search: Search, inputs: Launch, seeds: LaunchSeeds, wanted: range, number: int
    ) -> None:
        self._search, self._inputs, self._number = search, inputs, number
        self._wanted, self._trials = wanted, Trials(inputs, seeds, wanted, self._judge)
        self._first: Trial
        self._lowest: dict[Hashable, Trial] = {}  # for each fault, the lowest seed that shows it
        self._unfinished: list[Trial] = []
        self._unchecked: dict[str, None] = {}
        self._changing: set[int] = set()
        self._differences: dict[int, tuple[int, str]] = {}  # by argument: the lowest seed, and the words

    def run(
        self,
        launch: Launch,
        run: Run,
        known: Sequence[FindingRecord],
        monitored: MonitoredLaunch,
        seconds: float,
        is_silenced: Callable[[FindingRecord], bool],
    ) -> Searched:
        """Search, after a first `run` that took some `seconds` and had the `known` findings."""
        self._first, limit = Trial(launch, run), self._search.time_limit(seconds)
        self._search.run(self._trials, monitored, limit)
        kernel = self._inputs.kernel
        warnings = [f"in another order of kernel `{kernel}`, {what}" for what in self._unchecked]
        findings = list(self._new_findings(known, is_silenced))
        if monitored.control.stop.value:
            warnings.append(f"the search of other orders of kernel `{kernel}` was interrupted")
        if self._unfinished:
            # An order in which all only wait is a bug. One that is merely slow is not.
            trial = min(self._unfinished, key=lambda each: (not each.run.is_stuck, each.launch.seed))
            if trial.run.is_stuck:
                findings.append(self._stuck(trial, limit))
            else:
                warnings.append(self._too_slow(trial, limit))
        notes = {f"{kernel} {index}": text for index, (_, text) in sorted(self._differences.items())}
        self._search.note_changing(self._changing | {each.launch.seed for each in self._unfinished})
        return Searched(self._trials.finished, findings, warnings, {} if findings or known else notes)

    def _judge(self, trial: Trial) -> None:
        seed, run = trial.launch.seed, trial.run
        self._unchecked |= dict.fromkeys(run.unchecked)
        for fault in run.faults:
            key = fault.kind, fault.party.site, fault.other and fault.other.site
            if key not in self._lowest or seed < self._lowest[key].launch.seed:
                self._lowest[key] = trial
        if run.stopped is not None:
            self._unfinished.append(trial)
            return
        pairs = zip(allocations_of(self._first.launch), allocations_of(trial.launch), strict=True)
        if all(ours.has_same_bytes(theirs) for ours, theirs in pairs):
            return
        self._changing.add(seed)
        if not (run.faults or self._first.run.faults):
            from clscope._findings.explain.differences import differing_arguments, word_difference

            for index in differing_arguments(self._first.launch, trial.launch):
                if index not in self._differences or seed < self._differences[index][0]:
                    text = word_difference(self._first.launch, trial.launch, index, self._shown(trial))
                    self._differences[index] = seed, f"in launch {self._number}, {text}"

    def _shown(self, trial: Trial) -> int:
        return self._search.seed_to_repeat(trial.launch.seed)

    def _new_findings(
        self, known: Sequence[FindingRecord], is_silenced: Callable[[FindingRecord], bool]
    ) -> Iterator[FindingRecord]:
        """Yield each finding from the lowest seed that shows it, unless an earlier order showed it."""
        seen = {_bug(each) for finding in known for each in _family(finding)}
        for _, trial in sorted({each.launch.seed: each for each in self._lowest.values()}.items()):
            from clscope._findings.explain import explain
            from clscope._findings.explain.orders import with_order

            launch, run = trial
            kernel = launch.program.kernel(launch.kernel)
            for finding in explain(launch, kernel, run.faults, self._number, is_silenced):
                if seen.isdisjoint(map(_bug, forms_of(finding))):
                    yield with_order(finding, launch, run, self._shown(trial), self._inputs.range)
                seen.update(map(_bug, _family(finding)))

    def _stuck(self, trial: Trial, limit: float) -> FindingRecord:
        from clscope._findings.explain import explain_stop
        from clscope._findings.explain.orders import with_order

        launch, run = trial
        finding = explain_stop(
            launch, launch.program.kernel(launch.kernel), run.stopped or (), self._number, limit
        )
        return with_order(finding, launch, run, self._shown(trial), self._inputs.range)

    def _too_slow(self, trial: Trial, limit: float) -> str:
        seed = self._shown(trial)
        return (
            f"schedule {seed} of kernel `{self._inputs.kernel}` was given up after {limit:g} s, and only "
            f"{self._trials.finished:,} of {len(self._wanted):,} were finished; --timeout gives each "
            f"more time, and `--schedule {seed} --timeout {limit:g}` shows where that one was"
        )


def _family(finding: FindingRecord) -> Iterator[FindingRecord]:
    yield finding
    for each in finding.related:
        yield from _family(each.finding)


def _bug(finding: FindingRecord) -> Hashable:
    """Return what one bug has in common in two orders, in which even its kind can differ."""
    return finding.check, frozenset((at.file, at.line, at.column, at.site) for at in finding.locations)
