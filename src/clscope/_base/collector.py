"""Pauses Python's garbage collector for code that makes many long-lived objects, as building the IR does."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_NEW_OBJECTS = 50_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn the collector off for a block. On a large kernel it is slow, and frees nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _MANY_NEW_OBJECTS and not gc.get_freeze_count():
                # This moves the new objects to the oldest generation, so the next collection skips them.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
