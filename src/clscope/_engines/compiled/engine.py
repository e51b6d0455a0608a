"""The compiled engine: it finds a launch's code, and spreads the groups over threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING

from clscope._device.copies import copy_contents
from clscope._device.launch import Control, EngineOptions, Launch, Run
from clscope._engines.compiled import hopes
from clscope._engines.compiled.code import CompiledKernel, KernelCache
from clscope._engines.compiled.execution import Execution, ReusedMemory
from clscope._engines.compiled.residents import ResidentGroups
from clscope._engines.compiled.results import results
from clscope._engines.compiled.variant import Variant, variant_for

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_WORTH_THREADS = 300e-6  # seconds; waking a thread and waiting for it takes a good part of that
# Threads take groups in chunks: few enough to be cheap to hand out, and small enough to end together.
_CHUNKS_PER_THREAD, _ITEMS_PER_CHUNK = 16, 8192
_LEAST_WAVE = 2  # a wave is narrowed so that each thread has groups, but never to a single one


class CompiledEngine:
    """Runs launches as native code, one at a time. The calling thread is one of `options.threads`."""

    def __init__(self, options: EngineOptions, kernels: KernelCache | None = None) -> None:
        self._options = options
        self._kernels, self._reused = kernels or KernelCache(), ReusedMemory()
        self._hopes = hopes.Hopes()

    def for_each_thread(self) -> list[CompiledEngine]:
        """Return engines that share this one's code, and can each run a launch on one of its threads."""
        alone = self._options._replace(threads=1)
        return [CompiledEngine(alone, self._kernels) for _ in range(self._options.threads)]

    def run(
        self, launch: Launch, control: Control, on_start: Callable[[Execution], None] | None = None
    ) -> Run:
        """Run a launch. The debugger gives `on_start`, to watch the execution or to run fewer groups."""
        variant = variant_for(launch, self._options)
        if on_start or not self._hopes.is_worth_trying(launch, variant):
            return self._run_variant(launch, variant, control, on_start)[0]
        inputs = hopes.with_inputs_kept(launch)
        run, execution = self._run_variant(launch, variant._replace(hopes_defined=True), control)
        if not execution.plan.read_undefined:
            return run
        self._hopes.give_up(launch)
        if run.stopped is not None:
            return run._replace(unchecked=(*run.unchecked, hopes.CUT_SHORT))
        control.groups_started.value = 0
        run, _ = self._run_variant(inputs, variant_for(inputs, self._options), control)
        copy_contents(inputs, launch)
        return run

    def _run_variant(
        self,
        launch: Launch,
        variant: Variant,
        control: Control,
        on_start: Callable[[Execution], None] | None = None,
    ) -> tuple[Run, Execution]:
        code = self._kernels.code_for(launch, variant)
        execution = Execution(
            launch, code.variant, code.layout, code.rows, control, self._reused, quick=self._options.quick
        )
        if on_start:
            on_start(execution)
        stopped = self._run(code, execution)
        run = results(execution, stopped=stopped)
        execution.release_workers(keep=self._options.threads * execution.plan.schedule.wave)
        return run, execution

    def _run(self, code: CompiledKernel, execution: Execution) -> bool:
        """Run the groups, on more threads and with better code as that pays. Say if it was stopped."""
        plan, began = execution.plan, perf_counter()
        threads = 1 if plan.schedule.seed else min(self._options.threads, plan.turns)
        plan.body, items = code.address, plan.turns * plan.items
        if not code.layout.ordering.can_wait:
            plan.chunk = max(
                min(plan.turns // (threads * _CHUNKS_PER_THREAD), _ITEMS_PER_CHUNK // plan.items), 1
            )
        helpers: list[Future[bool]] = []
        residents = ResidentGroups(execution)

        def start_threads() -> None:
            if threads > 1 and not helpers:
                plan.threaded = True
                plan.schedule.wave = min(plan.schedule.wave, max(plan.turns // threads, _LEAST_WAVE))
                shares = [residents.split_off(left) for left in range(threads, 1, -1)]
                helpers.extend(self._threads.submit(share.run) for share in shares)

        def after_slice() -> None:
            start_threads()
            if not code.is_optimised:
                spent, started = perf_counter() - began, execution.control.groups_started.value
                code.prepare_to_run_for(
                    max(spent, spent * (plan.turns - started) / started), execution.launch
                )
                plan.body = code.address

        if (code.seconds_per_item or 0) * items > _WORTH_THREADS:
            start_threads()
        try:
            stopped = residents.run(after_slice)
        except BaseException:
            execution.control.stop.value = 1
            raise
        finally:
            others = [helper.result() for helper in helpers]
        code.ran(items, (perf_counter() - began) * (len(helpers) + 1))
        return stopped or any(others)

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(self._options.threads - 1, "clscope groups")
