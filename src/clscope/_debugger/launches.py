"""The launches that the debugger has been shown, kept so that they can be replayed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import cached_property

from clscope._debugger.reference_run import ReferenceRun
from clscope._debugger.replay import Replay
from clscope._device.launch import Launch
from clscope._engines.compiled.stepping.memory import pages_of

_MOST_KEPT = 50
_MOST_BYTES_KEPT = 1 << 30


class DebuggedLaunch:
    """A launch as it was about to begin, with its reference run: enough to replay it at any time.

    `launch` has copies of the buffers, and `original` the program's own. The program waits until `released`
    is set.
    """

    def __init__(
        self,
        launch: Launch,
        original: Launch,
        reference_run: ReferenceRun,
        start_replay: Callable[[], Replay],
    ) -> None:
        self.launch = launch
        self.original = original
        self.reference_run = reference_run
        self.number = reference_run.number
        self.size = sum(pages.size for pages in pages_of(launch))
        self.released = threading.Event()
        self._start_replay = start_replay

    @cached_property
    def replay(self) -> Replay:
        """The replay, which is made when it is first needed, as that compiles the kernel again."""
        return self._start_replay()

    @property
    def is_held(self) -> bool:
        return not self.released.is_set()

    @property
    def sources(self) -> Mapping[str, str]:
        """The text of each file, for any thread. A kernel with no lines has a listing only once replayed."""
        replay: Replay | None = vars(self).get("replay")
        return replay.stepper.sources if replay else self.launch.program.module.sources


def drop_oldest(launches: dict[int, DebuggedLaunch], shown: DebuggedLaunch | None) -> None:
    """Drop the oldest launches while they are too many or too large. The newest and `shown` stay."""
    for old in [each for each in list(launches.values())[:-1] if each is not shown]:
        if len(launches) > _MOST_KEPT or sum(each.size for each in launches.values()) > _MOST_BYTES_KEPT:
            del launches[old.number]
