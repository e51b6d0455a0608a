"""The jumps that a session makes in a replay as it follows a value or a finding from launch to launch."""

from __future__ import annotations

from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.replay import Replay
from clscope._debugger.stops import Stop
from clscope._debugger.writes import go_to_last_write, traps_on
from clscope._engines.compiled.stepping.state import Orders, Touch
from clscope._ir.types import Space


def to_last_write(replay: Replay, place: Lvalue, text: str) -> bool:
    """Go to just before the launch's last write so far to some memory. `text` is what the stop says."""

    def go() -> Stop | None:
        spot = go_to_last_write(replay.timeline, int(place.address[0]), place.type.size, replay.stop.item)
        return spot and Stop("write", spot.item, text, place=place)

    return replay.try_jump(go)


def to_first_write(replay: Replay, place: Lvalue, text: str) -> bool:
    """Go to just before the launch's first write to some memory, which it has not written so far."""
    stepper = replay.stepper
    traps = traps_on(stepper, int(place.address[0]), place.type.size, replay.stop.item, Touch.WRITE)
    is_global = stepper.kernel.objects[traps[0].object - 1].space is Space.GLOBAL

    def go() -> Stop | None:
        timeline = replay.timeline
        hit = timeline.first_hit(traps) if is_global else timeline.first_hit_in_group(traps)
        return hit and Stop("write", timeline.reach_hit(hit, traps).item, text, place=place)

    return replay.try_jump(go)


def to_end(replay: Replay) -> None:
    """Go to the end of the launch, past any stops."""

    def go() -> Stop:
        replay.timeline.go_to_end()
        return Stop("end", 0, "The launch has ended")

    replay.try_jump(go)


def to_reference_run(replay: Replay) -> None:
    """Go to the group that the reference run has reached, and run it briefly, to show where it is held up."""
    group = replay.reference_run.checked() or replay.stepper.first_group

    def go() -> Stop:
        replay.timeline.enter(group)
        replay.pause.set()
        replay.timeline.run(Orders())
        replay.timeline.enter(group)  # it has ended, so it is not what holds the launch up
        return Stop("pause", 0, "Paused")

    if group in replay.stepper.groups:
        replay.try_jump(go)
