"""Reads what the workers recorded, and gives it as the device's records."""

from __future__ import annotations

import ctypes
from collections import Counter
from collections.abc import Iterator

from clscope._base.c_declarations import packer
from clscope._base.indices import Index
from clscope._device.faults import CHECK_OF_KIND, SAMPLES, Fault, OffsetRange, Party, Sample
from clscope._device.launch import Run, Switch
from clscope._device.memory import Pages
from clscope._device.schedule import STUCK_TURNS
from clscope._engines.compiled.execution import Execution
from clscope._engines.compiled.runtime import library, structs
from clscope._engines.compiled.runtime.structs import (
    ACTIONS,
    KINDS,
    MOST_COPIES,
    MOST_FAULTS,
    NO_ITEM,
    NO_SITE,
    PRINTED_BYTES,
    ItemStatus,
    Unchecked,
)

_NOTICES = {
    Unchecked.TOO_MANY_FAULTS: (
        f"there were faults at more than {MOST_FAULTS:,} places, and the rest are not reported"
    ),
    Unchecked.TOO_MANY_BARRIERS: (
        "a group passed too many barriers or hand-offs, and races after that were not checked"
    ),
    Unchecked.TOO_MANY_HAND_OFFS: (
        "there were too many hand-offs to follow, and races after that were not checked"
    ),
    Unchecked.TOO_MANY_COPIES: (
        f"a group had more than {MOST_COPIES:,} async copies in flight, and the rest were not made"
    ),
    Unchecked.TOO_MUCH_PRINTED: f"more than {PRINTED_BYTES >> 20} MiB was printed, and the rest was dropped",
}


def results(execution: Execution, *, stopped: bool) -> Run:
    workers, unchecked = execution.workers, execution.plan.unchecked
    has_faults = has_printed = 0
    for worker in workers:
        has_faults |= worker.state.fault_count
        has_printed |= worker.state.printed_words
    if not (has_faults or has_printed or stopped or unchecked) and execution.quiet_run:
        return execution.quiet_run
    return Run(
        faults(execution) if has_faults else (),
        printed(execution) if has_printed else b"",
        tuple(_unfinished(execution)) if stopped else None,
        execution.objects.footprints(execution.launch.arguments) if execution.launch.footprints else {},
        _counts(execution) if execution.layout.counted_sites else {},
        tuple(_NOTICES[limit] for limit in Unchecked if unchecked & limit) if unchecked else (),
        execution.layout.ordering,
        _SwitchLog(execution) if execution.plan.switch_count else (),
        stopped and execution.plan.idle_turns > STUCK_TURNS * len(workers) * execution.plan.items,
    )


def faults(execution: Execution) -> tuple[Fault, ...]:
    """Return the faults so far, in the order of their groups. Those of one kind and place become one."""
    records = [
        record
        for worker in execution.workers
        for record in (structs.RawFault * worker.state.fault_count).from_address(worker.state.records)
    ]
    merged: dict[tuple[int, int, int], Fault] = {}
    for record in sorted(records, key=lambda record: record.party.group):
        fault, key = _fault(execution, record), (record.kind, record.party.site, record.other.site)
        merged[key] = merged[key].plus(fault) if key in merged else fault
    return tuple(merged.values())


def printed(execution: Execution) -> bytes:
    """Return the calls of printf in the order of their groups."""
    logs = (worker.pages["printed"].view(0, 8 * worker.state.printed_words) for worker in execution.workers)
    records = b"".join(logs)
    ordered = Pages(len(records))
    if not (
        words := library.sort_printed(library.address_of_bytes(records), len(records) // 8, ordered.address)
    ):
        raise MemoryError
    return bytes(ordered.view(0, 8 * words))


def _fault(execution: Execution, record: structs.RawFault) -> Fault:
    def work_item(group: int, item: int) -> Index | None:
        return None if item == NO_ITEM else execution.launch.range.global_id(group, item)

    def party(raw: structs.RawParty) -> Party:
        site, where = None if raw.site == NO_SITE else raw.site, work_item(raw.group, raw.item)
        return Party(site, where, ACTIONS[raw.action], raw.object, _signed(raw.offset), raw.size)

    kind, other = KINDS[record.kind], party(record.other) if record.has_other else None
    if other and CHECK_OF_KIND[kind] in ("races", "uniform-writes"):
        other = _through_own_argument(execution, other)
    samples = tuple(
        Sample(
            execution.launch.range.global_id(each.group, each.item),
            work_item(each.other_group, each.other_item) if other else None,
            _signed(each.offset),
            _signed(each.other_offset),
        )
        for each in record.samples[: min(record.happened, SAMPLES)]
    )
    values = tuple(map(_signed, record.values[: record.value_count]))
    ranges = OffsetRange(*record.offsets), OffsetRange(*record.other_offsets)
    return Fault(kind, party(record.party), other, values, record.happened, samples, *ranges)


def _through_own_argument(execution: Execution, other: Party) -> Party:
    """Name a race's earlier access by the argument that it used, if its site shows which alias that was."""
    rows, number = execution.objects.rows, execution.layout.objects_by_site.get(other.site or 0)
    if number is None:
        return other
    return other._replace(object=number, offset=other.offset + rows[other.object].data - rows[number].data)


def _unfinished(execution: Execution) -> Iterator[Party]:
    """Yield where each work-item of the groups that were running had got to."""
    running = [worker.state for worker in execution.workers if worker.state.running]
    for state in sorted(running, key=lambda state: state.group):
        for number, item in enumerate((structs.ItemState * state.item_count).from_address(state.items)):
            if item.status != ItemStatus.ENDED:
                yield Party(item.site, execution.launch.range.global_id(state.group, number))


class _SwitchLog:
    """The switches of a seeded order. They are many and seldom wanted, so they are decoded on demand."""

    def __init__(self, execution: Execution) -> None:
        self._raw = execution.switches.view(0, execution.plan.switch_count * ctypes.sizeof(structs.RawSwitch))

    def __iter__(self) -> Iterator[Switch]:
        return map(Switch._make, packer(structs.RawSwitch).iter_unpack(self._raw))


def _counts(execution: Execution) -> dict[int, int]:
    counts: Counter[int] = Counter()
    for worker in execution.workers:
        counters = worker.pages["counts"].view().cast("Q")
        for sites, count in zip(execution.layout.counted_sites, counters, strict=False):
            if count:
                counts.update(dict.fromkeys(sites, count))
    return counts


def _signed(word: int) -> int:
    return word - (word >> 63 << 64)
