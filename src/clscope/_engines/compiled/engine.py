"""The compiled engine: it finds a launch's code, and spreads the groups over threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING

from clscope._device.launch import Control, EngineOptions, Launch, Run
from clscope._engines.compiled.code import CompiledKernel, KernelCache
from clscope._engines.compiled.execution import Execution, ReusedMemory
from clscope._engines.compiled.results import results
from clscope._engines.compiled.runtime import library
from clscope._engines.compiled.runtime.structs import Progress
from clscope._engines.compiled.variant import variant_for

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_WORTH_THREADS = 300e-6  # seconds; waking a thread and waiting for it takes a good part of that
_FIRST_SLICE, _SLICE = 1_000_000, 50_000_000  # nanoseconds
# Threads take groups in chunks: few enough to be cheap to hand out, and small enough to end together.
_CHUNKS_PER_THREAD, _ITEMS_PER_CHUNK = 16, 8192
_MOST_WAITING_GROUPS = 1024  # how many groups can spin at once, while they wait for later ones


class CompiledEngine:
    """Runs launches as native code, one at a time. The calling thread is one of `options.threads`."""

    def __init__(self, options: EngineOptions) -> None:
        self._options = options
        self._kernels, self._reused = KernelCache(), ReusedMemory()

    def run(
        self, launch: Launch, control: Control, on_start: Callable[[Execution], None] | None = None
    ) -> Run:
        """Run a launch. The debugger gives `on_start`, to watch the execution or to run fewer groups."""
        code = self._kernels.code_for(launch, variant_for(launch, self._options))
        execution = Execution(
            launch, code.variant, code.layout, code.rows, control, self._reused, quick=self._options.quick
        )
        if on_start:
            on_start(execution)
        stopped = self._run(code, execution)
        run = results(execution, stopped=stopped)
        execution.release_workers(keep=self._options.threads)
        return run

    def _run(self, code: CompiledKernel, execution: Execution) -> bool:
        """Run the groups, on more threads and with better code as that pays. Say if it was stopped."""
        plan, began = execution.plan, perf_counter()
        threads = 1 if code.layout.hands_off else min(self._options.threads, plan.turns)
        plan.body, items = code.address, plan.turns * plan.items
        if not code.layout.polls:
            plan.chunk = max(
                min(plan.turns // (threads * _CHUNKS_PER_THREAD), _ITEMS_PER_CHUNK // plan.items), 1
            )
        helpers: list[Future[bool]] = []

        def start_threads() -> None:
            if threads > 1 and not helpers:
                plan.threaded = True
                helpers.extend(self._threads.submit(_work, execution) for _ in range(threads - 1))

        def after_slice() -> None:
            start_threads()
            if not code.is_optimised:
                spent, started = perf_counter() - began, execution.control.groups_started.value
                code.prepare_to_run_for(max(spent, spent * (plan.turns - started) / started))
                plan.body = code.address

        if (code.seconds_per_item or 0) * items > _WORTH_THREADS:
            start_threads()
        try:
            stopped = _work(execution, after_slice)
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


def _work(execution: Execution, after_slice: Callable[[], None] | None = None) -> bool:
    """Run groups until there are no more, and return whether the launch was stopped instead.

    A group may spin until a later one has run, as it could on a GPU. So while all of this thread's groups
    only spin, it takes on more. They then take turns without regard to the clock, so that a run repeats.
    """
    plan, workers, length = execution.plan, [execution.add_worker()], _FIRST_SLICE
    while workers:
        outcomes = [library.run_groups(worker.address, length * (len(workers) == 1)) for worker in workers]
        if Progress.STOPPED in outcomes:
            return True
        workers = [
            worker for worker, outcome in zip(workers, outcomes, strict=True) if outcome != Progress.DONE
        ]
        if workers and after_slice:
            after_slice()
        if workers and all(outcome == Progress.STALLED for outcome in outcomes):
            room = _MOST_WAITING_GROUPS - len(execution.workers)
            workers += [
                execution.add_worker() for _ in range(min(len(workers), plan.turns - plan.next_turn, room))
            ]
        length = min(2 * length, _SLICE)
    return False
