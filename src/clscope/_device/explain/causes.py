"""One bug is one finding: leaves out the faults that only follow from another of the same launch."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from clscope._device.explain.scene import Scene
from clscope._device.faults import CHECK_OF_KIND, Fault

_RACES = frozenset({"read-write", "write-write", "atomic-plain", "same-value"})


def bug_of(scene: Scene, fault: Fault) -> Hashable:
    """Return what the faults of one finding share."""
    if CHECK_OF_KIND[fault.kind] == "uninit" and fault.other and fault.other.object:
        # One array that was never cleared is one bug, however many reads lead from it to this use.
        return fault.kind, scene.place_of(fault.party), fault.other.object
    return fault.kind, scene.places_of(fault)


def without_consequences(scene: Scene, faults: Sequence[Fault]) -> list[Fault]:
    # Work-items collide at an address that is garbage.
    wild = {fault.party.site for fault in faults if fault.kind == "undefined-address"}
    # A copy that is never waited for races with all that comes after it.
    wild |= {fault.party.site for fault in faults if fault.kind == "wait-missing"}
    kept = [fault for fault in faults if not (fault.kind in _RACES and _sites(fault) & wild)]

    # A group that disagrees on a wait leaves some copy without one.
    if any(fault.kind == "wait-mismatch" for fault in faults):
        kept = [fault for fault in kept if fault.kind != "wait-missing"]

    # An index that runs out of its array may go on, out of the whole object.
    outside = {scene.place_of(fault.party) for fault in kept if fault.kind == "out-of-bounds"}
    kept = [f for f in kept if not (f.kind == "array-index" and scene.place_of(f.party) in outside)]

    # A read that comes too early finds memory that is not yet written.
    racy = {site for fault in kept if CHECK_OF_KIND[fault.kind] == "races" for site in _sites(fault)}
    kept = [f for f in kept if not (CHECK_OF_KIND[f.kind] == "uninit" and f.other and f.other.site in racy)]

    # Writes that differ are now and then the same.
    differing = {scene.places_of(fault) for fault in kept if fault.kind == "write-write"}
    kept = [f for f in kept if not (f.kind == "same-value" and scene.places_of(f) in differing)]

    # In `total += x`, the writes race with each other as well as with the reads.
    updates = {_one_line(scene, fault) for fault in kept if fault.kind == "read-write"} - {None}
    return [
        f for f in kept if not (f.kind in ("write-write", "same-value") and _one_line(scene, f) in updates)
    ]


def _sites(fault: Fault) -> set[int | None]:
    return {party.site for party in (fault.party, fault.other) if party}


def _one_line(scene: Scene, fault: Fault) -> Hashable:
    """Return the write's place and object, if both sides of a race are on one line."""
    parties = [party for party in (fault.party, fault.other) if party]
    lines = {scene.instruction(party).at[:2] for party in parties}
    writes = {(scene.place_of(party), party.object) for party in parties if party.action == "write"}
    return writes.pop() if len(lines) == 1 and len(writes) == 1 else None
