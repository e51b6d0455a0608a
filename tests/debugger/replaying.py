"""Gives a test the debugger's core, on a launch from source or from a launch file."""

import io

import numpy as np

from clscope._base.settings import Settings, parse_checks
from clscope._debugger.debugger import Debugger
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.show import fetch, show
from clscope._debugger.jumps import to_last_write
from clscope._debugger.session import DebugSession
from clscope._device.launch_builder import LaunchBuilder
from clscope._device.limits import limits_of
from clscope._entry.python_api.arguments import BoundArguments
from clscope._entry.python_api.program import choose_range
from clscope._findings.reports.reporter import Reporter
from clscope._session.device import Device, options_for
from clscope._tools.launchfile.running import run_file
from tests.support import build


class _Keeper(Debugger):
    """It lets every launch go at once, since a launch can be replayed afterwards."""

    def hold_launch(self, launch):
        self.session.launches[launch.number] = self.session.launch = launch

    def report(self, finding): ...
    def close(self, *, crashed): ...


def _device(checks, **settings):
    chosen = Settings(parse_checks(checks), debug=True, **settings)
    keeper = _Keeper(chosen, options_for(chosen), DebugSession())
    return keeper, Device(chosen, lambda *_: keeper, Reporter(chosen, io.StringIO()))


def replay(source, *arguments, **how):
    """Launch a kernel, leave its results in the arrays, and return its replay."""
    return session_of(source, *arguments, **how).replay


def session_of(source, *arguments, size=1, local=None, checks="all", **settings):
    keeper, device = _device(checks, **settings)
    program = build(source) if isinstance(source, str) else source
    signature = next(iter(program.module.kernels.values()))
    binding = BoundArguments(signature, arguments, device)
    builder = LaunchBuilder(program, signature.name, limits_of(device.settings))
    launch = builder.build(choose_range(builder, size, local), binding.arguments)
    assert device.run(launch).failure is None
    binding.download()
    return keeper.session


def replay_launch(launch):
    """Run a ready launch, and return its replay."""
    keeper, device = _device("all")
    assert device.run(launch).failure is None
    return keeper.session.replay


def replay_file(path, checks="all,overflow", **settings):
    """Return a launch file's replay, and the buffers that the program got back."""
    keeper, device = _device(checks, **settings)
    launches, run = [], device.run
    device.run = lambda launch: launches.append(launch) or run(launch)
    run_file(str(path), device, io.BytesIO())
    return keeper.session.replay, buffers(launches[0])


def buffers(launch):
    return [bytes(each.allocation.data.view()) for each in launch.arguments if hasattr(each, "allocation")]


def line(replay):
    return replay.scope().at.line


def lines(replay):
    """Return the line that each work-item stands on."""
    return [replay.stepper.point_of(item).at.line for item in range(len(replay.stepper.tracks))]


def value(replay, text):
    scope = replay.scope()
    return show(fetch(evaluate(text, scope), scope), 0, scope)


def last_write(replay, text):
    """Go to the launch's last write so far to what an expression names, and return whether there is one."""
    return to_last_write(replay, replay.place(text), "")


def everything(replay):
    """Return all that a user could see: where each work-item is, every variable and all memory."""
    stepper = replay.stepper
    planes = [stepper.planes(number) for number in range(1, len(stepper.kernel.objects) + 1)]
    memory = [np.array(plane).tobytes() for pair in planes for plane in pair if plane is not None]
    logs = [stepper.accesses(each.space)[0].tobytes() for each in stepper.kernel.objects]
    return stepper.group, stepper.phase, stepper.tracks[["ticks", "point", "status"]].tolist(), memory, logs


def ints(count):
    return np.zeros(count, np.int32)
