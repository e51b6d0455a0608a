"""The interpreter as an engine: a `Machine` runs the launch, and each check that is on observes it."""

from __future__ import annotations

from contextlib import ExitStack
from math import prod
from typing import TYPE_CHECKING

from clscope._device.faults import CHECK_OF_KIND
from clscope._device.launch import BufferArgument, Control, EngineOptions, Launch, Run
from clscope._engines.interpreter.checks.access import AccessCheck
from clscope._engines.interpreter.checks.arith import DivisionCheck, OverflowCheck
from clscope._engines.interpreter.checks.conditions import ConditionCheck
from clscope._engines.interpreter.checks.divergence import DivergenceCheck
from clscope._engines.interpreter.checks.races import RaceCheck
from clscope._engines.interpreter.checks.uninit import UninitCheck
from clscope._engines.interpreter.machine import Machine
from clscope._engines.interpreter.recorders import FootprintRecorder, InstructionCounter
from clscope._engines.interpreter.state import FaultLog, Observer
from clscope._ir.cas_loops import seeding_reads

if TYPE_CHECKING:
    from clscope._engines.interpreter.plugins.hosting import PluginHost

_CHECKS = {
    AccessCheck: {"mem", "type"},
    DivergenceCheck: {"divergence"},
    DivisionCheck: {"arith"},
    OverflowCheck: {"overflow", "hazards"},
    ConditionCheck: set(CHECK_OF_KIND.values()),
}


class Interpreter:
    """The engine that interprets kernels. It always uses one thread, so that a run repeats exactly."""

    def __init__(self, options: EngineOptions, host: PluginHost | None = None) -> None:
        self._options, self._host = options, host

    def for_each_thread(self) -> list[Interpreter]:
        return [Interpreter(self._options)]

    def run(self, launch: Launch, control: Control) -> Run:
        options, kernel = self._options, launch.program.kernel(launch.kernel)
        machine, log = Machine(kernel, launch, control), FaultLog(options.checks)
        counter, recorder = InstructionCounter(), FootprintRecorder()

        observers: list[Observer] = []
        if "uninit" in options.checks:
            observers.append(UninitCheck(log, machine.code))
            for argument in launch.arguments:
                if isinstance(argument, BufferArgument):
                    argument.allocation.settle()
        observers += [check(log) for check, names in _CHECKS.items() if names & options.checks]
        if "races" in options.checks:
            seeds = () if "cas-seeds" in options.checks else seeding_reads(kernel)
            observers.append(RaceCheck(log, launch.sub_group_size, kernel.images_with_own_fence(), seeds))
        if options.count_instructions:
            observers.append(counter)
        if launch.footprints:
            observers.append(recorder)

        groups = range(prod(launch.range.groups))
        with ExitStack() as stack:
            if self._host:
                observers.append(stack.enter_context(self._host.observing(launch, kernel)))
            stopped = machine.run(sorted({*groups[:1], *groups[-1:]}) if options.quick else groups, observers)
        run = Run(log.faults, bytes(machine.effects.printed), stopped, recorder.footprints, counter.counts)
        is_stuck = stopped is not None and machine.turns.is_stuck
        return run._replace(ordering=machine.ordering, switches=machine.switches, is_stuck=is_stuck)
