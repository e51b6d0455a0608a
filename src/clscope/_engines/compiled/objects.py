"""The table that tells a running kernel where each object is, and what it may do there."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from math import prod
from typing import Any

from clscope._device.addresses import AddressMap
from clscope._device.launch import Argument, BufferArgument, Footprint, Launch, LocalMemory
from clscope._device.memory import Allocation, Pages
from clscope._device.spans import Span, room_for_spans, spans_between
from clscope._engines.compiled.layout import KernelLayout, round_up
from clscope._engines.compiled.race_shadow import CELL_BYTES, ShadowPlanes, ShadowPool, plane_for
from clscope._engines.compiled.runtime import library
from clscope._engines.compiled.runtime.race_structs import CELL_PLANES
from clscope._engines.compiled.runtime.structs import ALL_ONES, SPACES, LaunchPlan, ObjectRow, RawAddressRange
from clscope._engines.compiled.variant import Variant
from clscope._ir.types import Space
from clscope._ir.values import OFFSET_BITS

_CONSTANT, _LOCAL = SPACES[Space.CONSTANT], SPACES[Space.LOCAL]
_WIDEST_ACCESS = 4096
# The defined bits of every buffer that has no undefined ones. A `known_mask` of 0 leads all offsets here.
_ALL_KNOWN = ctypes.create_string_buffer(b"\xff" * _WIDEST_ACCESS)
_DENSE_GRANULES_PER_ITEM = 16
_QUICKER_TO_CLEAR_THAN_TO_MAP = 64 << 10


def blank_rows(layout: KernelLayout) -> bytes:
    """Return the rows as far as they are the same in every launch."""
    rows = (ObjectRow * (len(layout.placements) + 2))()
    for row, placement in zip(rows[1:], layout.placements, strict=False):
        row.known = ctypes.addressof(_ALL_KNOWN)
        if placement.size is not None:
            row.space, row.data, row.alive = placement.space, placement.distance, placement.alive
            row.size = row.read_limit = placement.size
            row.write_limit = 0 if placement.space == _CONSTANT else placement.size
    return bytes(rows)


class LaunchObjects:
    """The objects of the launches of one form, of which `begin` takes each in turn.

    Each group needs `local_bytes` of memory, and `cell_bytes` of shadow for it.
    """

    def __init__(
        self, launch: Launch, variant: Variant, layout: KernelLayout, blank: bytes, pool: ShadowPool
    ) -> None:
        self._variant, self._items = variant, prod(launch.range.global_size)
        self.rows = (ObjectRow * (len(layout.placements) + 2)).from_buffer_copy(blank)
        self.local_bytes, self.cell_bytes = layout.local_bytes, 0
        self._kept: list[object] = []  # what the rows point to
        self._kept_for_launch: list[object] = []
        self._buffers: list[tuple[int, ObjectRow]] = []  # each with its argument's index
        self._values: list[tuple[int, slice, int]] = []  # an index, a place in the constants, and a size
        self._constants = bytearray(layout.constants or b"\0")
        for index, argument in enumerate(launch.arguments):
            row, placement = self.rows[index + 1], layout.placements[index]
            if isinstance(argument, BufferArgument):
                row.space = placement.space
                self._describe_buffer(row, argument)
                self._buffers.append((index, row))
            elif isinstance(argument, LocalMemory):
                row.space, row.data = _LOCAL, round_up(self.local_bytes, 16)
                row.size = row.read_limit = row.write_limit = argument.size
                self.local_bytes = row.data + argument.size
            elif argument is not None:
                size = len(argument[: placement.size])
                self._values.append((index, slice(placement.distance, placement.distance + size), size))
        self.local_bytes = round_up(self.local_bytes, 64)

        self._kept.append(constants := ctypes.c_char.from_buffer(self._constants))
        for number, placement in enumerate(layout.placements, 1):
            if placement.space == _CONSTANT and placement.size is not None:
                self.rows[number].data += ctypes.addressof(constants)
        if layout.watches:
            self._give_cells(launch.arguments, layout, pool)

    def begin(self, arguments: Sequence[Any]) -> None:
        """Fill in where a launch's buffers are, and the values of its other arguments."""
        for index, place, size in self._values:
            self._constants[place] = arguments[index][:size]
        undefined, footprints = self._variant.undefined, self._variant.footprints
        for index, row in self._buffers:
            allocation, start, size = arguments[index][:3]
            row.data = allocation.data.address + start
            if undefined and index in undefined:
                row.known, row.known_mask = ctypes.addressof(_ALL_KNOWN), 0
                if known := allocation.known:
                    self._kept_for_launch.append(known)
                    row.known, row.known_mask = known.address + start, ALL_ONES
            if footprints:
                plane = round_up(size, 64) // 8
                bits = self._zeroed(2 * plane)
                row.touched[:] = bits, bits + plane
                row.touched_start, row.touched_end = ALL_ONES, 0
            if size >= Pages.LEAST_DENSE and self._is_dense(size, 4):
                allocation.expect_dense_use(start, size)

    def end(self) -> None:
        self._kept_for_launch.clear()

    def describe_addresses(self, plan: LaunchPlan, launch: Launch) -> None:
        """Give the plan its table of the objects that have addresses."""
        ranges = [
            RawAddressRange(*each[:3], each.object << OFFSET_BITS) for each in AddressMap(launch).ranges
        ]
        self._kept.append(table := (RawAddressRange * len(ranges))(*ranges))
        plan.address_ranges, plan.address_range_count = ctypes.addressof(table), len(ranges)

    def footprints(self, arguments: Sequence[Any]) -> dict[int, Footprint]:
        return {
            index: Footprint(*(_spans(row, bits, arguments[index].offset) for bits in row.touched))
            for index, row in self._buffers
            if row.touched_end
        }

    def _zeroed(self, size: int) -> int:
        """Return the address of zeros that last as long as the launch."""
        if size > _QUICKER_TO_CLEAR_THAN_TO_MAP:
            self._kept_for_launch.append(pages := Pages(size))
            return pages.address
        self._kept_for_launch.append(zeros := bytearray(size + 1))
        return ctypes.addressof(ctypes.c_char.from_buffer(zeros))

    def _describe_buffer(self, row: ObjectRow, buffer: BufferArgument) -> None:
        start, size = buffer.offset, buffer.size
        row.size = size
        row.address, row.lead = buffer.address, buffer.lead
        row.freed = bool(buffer.svm and buffer.svm.state == "freed")
        can_read, can_write = True, row.space != _CONSTANT
        if "mem" in self._variant.checks:
            row.unreadable, row.unwritable = not buffer.readable, not buffer.writable
            row.undeclared = bool(buffer.svm and buffer.svm.state == "undeclared")
            is_free_to_use = not buffer.mapped and not row.undeclared
            can_read = buffer.readable and is_free_to_use
            can_write = can_write and buffer.writable and is_free_to_use
            if buffer.mapped:
                held = [
                    max(n, 0) for m in buffer.mapped for n in (m.start - start, m.end - start, m.for_writing)
                ]
                self._kept.append(words := (ctypes.c_uint64 * len(held))(*held))
                row.mapped, row.mapped_count = ctypes.addressof(words), len(buffer.mapped)
        row.read_limit, row.write_limit = size * can_read, size * can_write
        if buffer.image:
            for name, value in buffer.image._asdict().items():
                setattr(row, name, value)

    def _is_dense(self, size: int, granule: int) -> bool:
        """Guess whether the launch touches so much of a buffer that huge pages waste nothing."""
        return self._items * granule * _DENSE_GRANULES_PER_ITEM >= size

    def _give_cells(self, arguments: Sequence[Argument], layout: KernelLayout, pool: ShadowPool) -> None:
        """Give each watched object its race shadow. Arguments that share an allocation share one."""
        shadows: dict[Allocation, tuple[ShadowPlanes, int]] = {}
        for number, watch in layout.watches.items():
            granule = watch.granule
            row, buffer = self.rows[number], arguments[number - 1] if number <= len(arguments) else None
            if row.space == _LOCAL:
                row.cells, row.plane = self.cell_bytes, plane_for(row.size // granule + 1)
                self.cell_bytes += CELL_PLANES * CELL_BYTES * row.plane
            elif isinstance(buffer, BufferArgument):
                if (allocation := buffer.allocation) not in shadows:
                    granule = self._common_granule(arguments, allocation, granule)
                    is_dense = self._is_dense(allocation.size, granule)
                    shadows[allocation] = (
                        pool.lend(-(-allocation.size // granule), is_dense=is_dense),
                        granule,
                    )
                shadow, granule = shadows[allocation]
                row.cells, row.plane = (
                    shadow.pages.address + buffer.offset // granule * CELL_BYTES,
                    shadow.plane,
                )
            else:
                continue
            row.classes, row.granule_shift = watch.classes, granule.bit_length() - 1
            row.is_handed_off, row.has_image_fence = watch.is_handed_off, watch.has_image_fence
            row.carries, row.narrow_scopes = watch.carries, watch.narrow_scopes

    def _common_granule(self, arguments: Sequence[Argument], allocation: Allocation, granule: int) -> int:
        """Return the largest granule that no argument's start, and no pixel, would cut in two."""
        for argument in arguments[: len(self._variant.objects)]:
            if isinstance(argument, BufferArgument) and argument.allocation is allocation:
                granule |= argument.offset
                if image := argument.image:
                    granule |= image.pixel_size | image.row_pitch | image.slice_pitch
        return granule & -granule  # the lowest set bit is the largest power of two that divides them all


def _spans(row: ObjectRow, bits: int, base: int) -> Sequence[Span]:
    """Return the runs of set bits in one of a row's `touched` maps."""
    run = bits, row.touched_start, row.touched_end, base
    edges = room_for_spans(library.list_runs(*run, 0))
    library.list_runs(*run, edges.buffer_info()[0])
    return spans_between(edges)
