"""The compiled engine: it finds a launch's code, and spreads the groups over threads."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from time import perf_counter

from clscope._device.copies import copy_contents
from clscope._device.launch import Control, EngineOptions, Launch, Run
from clscope._engines.compiled import hopes
from clscope._engines.compiled.code import CompiledKernel, KernelCache
from clscope._engines.compiled.execution import Execution, ReusedMemory
from clscope._engines.compiled.helpers import HelperThread
from clscope._engines.compiled.residents import ResidentGroups
from clscope._engines.compiled.results import results
from clscope._engines.compiled.variant import Variant, form_of, variant_for

_WORTH_THREADS = 60e-6  # seconds; waking a thread takes a good part of that
# Threads take groups in chunks: few enough to be cheap to hand out, and small enough to end together.
_CHUNKS_PER_THREAD, _ITEMS_PER_CHUNK = 16, 8192
_LEAST_WAVE = 2  # a wave is narrowed so that each thread has groups, but never to a single one


class CompiledEngine:
    """Runs launches as native code, one at a time. The calling thread is one of `options.threads`."""

    def __init__(self, options: EngineOptions, kernels: KernelCache | None = None) -> None:
        self._options = options
        self._kernels, self._reused = kernels or KernelCache(), ReusedMemory()
        self._hopes = hopes.Hopes()
        self._residents: ResidentGroups | None = None
        self._helpers: list[HelperThread] = []

    def for_each_thread(self) -> list[CompiledEngine]:
        """Return engines that share this one's code, and can each run a launch on one of its threads."""
        alone = self._options._replace(threads=1)
        return [CompiledEngine(alone, self._kernels) for _ in range(self._options.threads)]

    def run(
        self, launch: Launch, control: Control, on_start: Callable[[Execution], None] | None = None
    ) -> Run:
        """Run a launch. The debugger gives `on_start`, to watch the execution or to run fewer groups."""
        if on_start:
            code = self._kernels.code_for(launch, variant_for(launch, self._options))
            on_start(execution := self._lay_out(launch, code, control))
            return self._run(code, execution)
        earlier = self._reused.executions.get(form := form_of(launch))
        variant = earlier.variant if earlier else variant_for(launch, self._options)
        if (earlier and not variant.undefined) or not self._hopes.is_worth_trying(launch, variant):
            return self._run_form(launch, variant, control, form, earlier)[0]

        inputs, form = self._hopes.with_inputs_kept(launch), (form, "hoping")
        hoping, earlier = variant._replace(hopes_defined=True), self._reused.executions.get(form)
        run, execution = self._run_form(launch, hoping, control, form, earlier)
        if not execution.plan.read_undefined:
            return run
        self._hopes.give_up(launch)
        hopes.withdraw_stop(control)
        if run.stopped is not None and control.stop.value:
            return run._replace(unchecked=(*run.unchecked, hopes.CUT_SHORT))
        control.groups_started.value = 0
        run, _ = self._run_form(inputs, variant_for(inputs, self._options), control, form_of(inputs), None)
        copy_contents(inputs, launch)
        return run

    def _lay_out(self, launch: Launch, code: CompiledKernel, control: Control) -> Execution:
        quick = self._options.quick
        return Execution(launch, code.variant, code.layout, code.rows, control, self._reused, quick=quick)

    def _run_form(
        self, launch: Launch, variant: Variant, control: Control, form: Hashable, execution: Execution | None
    ) -> tuple[Run, Execution]:
        """Run a launch, with the `execution` of an earlier one of its form if that can be used again."""
        code = self._kernels.code_for(launch, variant)
        if not (execution and execution.layout is code.layout and execution.can_run(launch)):
            self._reused.keep(form, execution := self._lay_out(launch, code, control))
        else:
            execution.begin(launch, control)
        try:
            run = self._run(code, execution)
        except BaseException:
            self._reused.executions.clear()  # a helper may still be running this one
            raise
        execution.end()
        return run, execution

    def _run(self, code: CompiledKernel, execution: Execution) -> Run:
        """Run the groups, on more threads and with better code as that pays."""
        plan, began = execution.plan, perf_counter()
        turns, items = plan.turns, plan.turns * plan.items
        threads = 1 if turns == 1 or execution.schedule.seed else min(self._options.threads, turns)
        code.give_to(plan)
        if turns > _CHUNKS_PER_THREAD and not code.layout.ordering.can_wait:
            plan.chunk = min(turns // (threads * _CHUNKS_PER_THREAD), _ITEMS_PER_CHUNK // plan.items) or 1
        residents = self._residents = self._residents or ResidentGroups(execution)
        residents.begin(execution)
        busy: list[HelperThread] = []

        def after_slice() -> None:
            if threads > 1 and not busy:
                self._share_out(execution, residents, threads, busy)
            code.prepare_to_go_on(
                execution.launch, items - execution.control.groups_started.value * plan.items
            )
            code.give_to(plan)

        try:
            if threads > 1 and (code.seconds_per_item or 0) * items > _WORTH_THREADS:
                self._share_out(execution, residents, threads, busy)
            stopped = residents.run(after_slice)
            for helper in busy:
                stopped |= helper.wait()
        except BaseException:
            execution.control.stop.value, self._helpers = 1, []
            for helper in busy:
                with suppress(Exception):
                    helper.wait()
            raise
        code.ran(items, (perf_counter() - began) * (len(busy) + 1))
        run = results(execution, stopped=stopped)
        execution.release_workers(keep=self._options.threads * plan.schedule.wave)
        return run

    def _share_out(
        self, execution: Execution, residents: ResidentGroups, threads: int, busy: list[HelperThread]
    ) -> None:
        """Give shares of the launch to helpers, and add each to `busy` as it may begin."""
        plan = execution.plan
        plan.threaded = True
        if execution.schedule.wave > _LEAST_WAVE:
            plan.schedule.wave = min(execution.schedule.wave, max(plan.turns // threads, _LEAST_WAVE))
        while len(self._helpers) < threads - 1:
            self._helpers.append(HelperThread(execution))
        for helper in self._helpers[: threads - 1]:
            residents.split_off(helper.share, threads - len(busy))
            busy.append(helper)
            helper.offer()
