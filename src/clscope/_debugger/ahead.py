"""Uses idle time, so that the first Continue in a large launch has nothing left to wait for."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from clscope._debugger.replay import Replay
from clscope._debugger.timeline import Moment, Paused


def look_ahead(replay: Replay, is_wanted: Callable[[], bool]) -> None:
    """While the user reads the first line, find the way to the first finding, if that `is_wanted`."""
    first = next(iter(replay.scout.incidents()), None)
    if (
        first is None
        or first.spots
        or replay.timeline.now != Moment(0)
        or not 0 < first.group < replay.scout.skippable()
    ):
        return

    def give_way() -> None:
        if not is_wanted():
            raise Paused

    on_progress, replay.on_progress = replay.on_progress, give_way
    try:
        with suppress(Paused):
            replay.timeline.enter(first.group)
            replay.timeline.keep_start()
            first.spot(replay.timeline)
    finally:
        replay.on_progress = on_progress
        replay.timeline.enter(0)
