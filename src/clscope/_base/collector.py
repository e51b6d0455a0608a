"""Holds back Python's garbage collector where many long-lived objects are made, as in building the IR."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_NEW_OBJECTS = 50_000
_NEW_OBJECTS_IN_A_DEVICE = 5_000  # between collections; Python's own figure is 700


def collect_seldom() -> None:
    """Suit the collector to a process that is only a device, whose records of commands form no cycles."""
    gc.set_threshold(_NEW_OBJECTS_IN_A_DEVICE)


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
