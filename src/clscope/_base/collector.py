"""For code that makes a great many long-lived objects, as building and rewriting the IR does."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 50_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """On a large kernel Python's collector would take longer than the work, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _MANY and not gc.get_freeze_count():
                gc.freeze()  # these two make the new objects old, without going through them
                gc.unfreeze()
            gc.enable()
