"""Uses idle time, so that the first Continue in a large launch has nothing left to wait for."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from clscope._debugger.replay import Replay
from clscope._debugger.timeline import Moment, Paused


def look_ahead(replay: Replay, is_wanted: Callable[[], bool]) -> None:
    """Replay up to the first finding and back, to leave a snapshot there. Give up unless `is_wanted()`."""
    first = next(iter(replay.reference_run.stopping_findings()), None)
    start = Moment(replay.stepper.first_group)
    if (
        first is None
        or first.spots
        or replay.timeline.now != start
        or first.group == start.group
        or first.group >= replay.reference_run.checked()
        or replay.reference_run.caveat
    ):
        return

    def pause_unless_wanted() -> None:
        if not is_wanted():
            raise Paused

    on_progress = replay.on_progress
    replay.on_progress = pause_unless_wanted
    try:
        with suppress(Paused):
            replay.timeline.enter(first.group)
            replay.timeline.keep_start()
            first.spot(replay.timeline)
    finally:
        replay.on_progress = on_progress
        replay.timeline.enter(start.group)
