"""The wording of a launch that was stopped: where its work-items were."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from clscope._base.words import counted
from clscope._device.faults import SAMPLES, Fault, Party, Sample
from clscope._device.launch import Launch
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.record import FindingRecord
from clscope._ir.module import Kernel

_MOST_PLACES = 6


def explain_stop(
    launch: Launch, kernel: Kernel, stopped: Sequence[Party], number: int, limit: float | None
) -> FindingRecord:
    """Return the finding for a stopped launch. `limit` is the time limit, or None if the user stopped it."""
    context = FaultContext(launch, kernel, number)
    by_place: dict[Hashable, list[Party]] = defaultdict(list)
    for party in stopped:
        if party.site:  # one at the very first instruction has not begun
            by_place[context.place_of(party)].append(party)

    def waits(parties: list[Party]) -> bool:
        return context.instruction(parties[0]).op in ("barrier", "wait", "collective")

    places = sorted(by_place.values(), key=lambda parties: (waits(parties), -len(parties)))
    locations = []
    for first, *rest in places[:_MOST_PLACES]:
        who = context.describe_local_id(first) + (f" and {len(rest):,} more" if rest else "")
        verb = "waiting" if waits([first]) else "running"
        locations.append(context.location(first, f"{who} {'are' if rest else 'is'} {verb} here"))
    notes = []
    if elsewhere := sum(map(len, places[_MOST_PLACES:])):
        notes.append(f"{counted(elsewhere, 'more work-item')} at other lines")
    if unbegun := sum(not party.site for party in stopped):
        notes.append(
            f"{counted(unbegun, 'more work-item')} had not begun: a group's work-items take turns, "
            "at barriers and in loops that spin"
        )
    notes.append("the launch did not finish, so its results are incomplete")
    kind, what = (
        ("timeout", f"is still running after {limit:g} s") if limit else ("interrupted", "was interrupted")
    )
    samples = [Sample(p.work_item, None, 0) for parties in places for p in parties if p.work_item]
    fault = Fault(kind, Party(None, None), samples=tuple(samples[:SAMPLES]))
    return context.finding("timeout", fault, Wording(f"kernel `{launch.kernel}` {what}", locations, notes))
