"""The table that tells a running kernel where each object is, and what it may do there."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from math import prod

from clscope._device.launch import Buffer, Footprint, Launch, LocalMemory, Span
from clscope._device.memory import Allocation, Pages
from clscope._engines.compiled import native
from clscope._engines.compiled.codegen.cells import CELL_BYTES, Cells, Shadow, plane_for
from clscope._engines.compiled.layout import Layout, round_up
from clscope._engines.compiled.native import CELL_PLANES, NONE, SPACES, Object
from clscope._engines.compiled.variant import Variant
from clscope._ir.types import Space

_CONSTANT, _LOCAL = SPACES[Space.CONSTANT], SPACES[Space.LOCAL]
_WIDEST_ACCESS = 4096
_ALL_KNOWN = ctypes.create_string_buffer(b"\xff" * _WIDEST_ACCESS)
_DENSE_GRANULES_PER_ITEM = 16


def blank_rows(layout: Layout) -> bytes:
    """Return the rows as far as they are the same in every launch."""
    rows = (Object * (len(layout.homes) + 2))()
    for row, home in zip(rows[1:], layout.homes, strict=False):
        row.known = ctypes.addressof(_ALL_KNOWN)
        if home.size is not None:
            row.space, row.data, row.alive = home.space, home.distance, home.alive
            row.size = row.read_limit = home.size
            row.write_limit = 0 if home.space == _CONSTANT else home.size
    return bytes(rows)


class Objects:
    """One launch's table. Each group needs `local_bytes` of memory, and `cell_bytes` of shadow for it."""

    def __init__(self, launch: Launch, variant: Variant, layout: Layout, blank: bytes, cells: Cells) -> None:
        self._launch, self._variant = launch, variant
        self.rows = (Object * (len(layout.homes) + 2)).from_buffer_copy(blank)
        self.local_bytes, self.cell_bytes = layout.local_bytes, 0
        self._kept: list[object] = []
        constants = bytearray(layout.constants or b"\0")
        for index, argument in enumerate(launch.arguments):
            row, home = self.rows[index + 1], layout.homes[index]
            if isinstance(argument, Buffer):
                row.space = home.space
                self._describe_buffer(row, argument, index in variant.undefined)
            elif isinstance(argument, LocalMemory):
                row.space, row.data = _LOCAL, round_up(self.local_bytes, 16)
                row.size = row.read_limit = row.write_limit = argument.size
                self.local_bytes = row.data + argument.size
            elif argument is not None:
                value = argument[: home.size]
                constants[home.distance : home.distance + len(value)] = value
        self.local_bytes = round_up(self.local_bytes, 64)

        self._constants = ctypes.c_char.from_buffer(constants)
        for number, home in enumerate(layout.homes, 1):
            if home.space == _CONSTANT and home.size is not None:
                self.rows[number].data += ctypes.addressof(self._constants)
        if layout.watches:
            self._give_cells(layout, cells)

    def footprints(self) -> dict[int, Footprint]:
        found = {}
        for index, argument in enumerate(self._launch.arguments):
            row = self.rows[index + 1]
            if isinstance(argument, Buffer) and row.touched_end:
                found[index] = Footprint(*(tuple(_spans(row, bits, argument.offset)) for bits in row.touched))
        return found

    def _describe_buffer(self, row: Object, buffer: Buffer, has_undefined_bits: bool) -> None:
        allocation, start, size = buffer.allocation, buffer.offset, buffer.size
        row.data, row.size = allocation.data.address + start, size
        can_read, can_write = True, row.space != _CONSTANT
        if "mem" in self._variant.checks:
            row.unreadable, row.unwritable = not buffer.readable, not buffer.writable
            can_read = buffer.readable and not buffer.mapped
            can_write = can_write and buffer.writable and not buffer.mapped
            if buffer.mapped:
                held = [
                    max(n, 0) for m in buffer.mapped for n in (m.start - start, m.end - start, m.for_writing)
                ]
                self._kept.append(words := (ctypes.c_uint64 * len(held))(*held))
                row.mapped, row.mapped_count = ctypes.addressof(words), len(buffer.mapped)
        row.read_limit, row.write_limit = size * can_read, size * can_write
        if has_undefined_bits and allocation.known:
            self._kept.append(allocation.known)
            row.known, row.known_mask = allocation.known.address + start, NONE
        if buffer.image:
            for name, value in buffer.image._asdict().items():
                setattr(row, name, value)
        if self._variant.footprints:
            plane = round_up(size, 64) // 8
            self._kept.append(bits := Pages(2 * plane))
            row.touched[:], row.touched_start = (bits.address, bits.address + plane), NONE
        if size > Pages.HUGE and self._is_dense(size, 4):
            allocation.expect_dense_use(start, size)

    def _is_dense(self, size: int, granule: int) -> bool:
        """Guess whether the launch touches so much of a buffer that huge pages waste nothing."""
        return prod(self._launch.range.global_size) * granule * _DENSE_GRANULES_PER_ITEM >= size

    def _give_cells(self, layout: Layout, cells: Cells) -> None:
        shadows: dict[Allocation, tuple[Shadow, int]] = {}
        arguments = self._launch.arguments
        for number, (classes, granule) in layout.watches.items():
            row, buffer = self.rows[number], arguments[number - 1] if number <= len(arguments) else None
            if row.space == _LOCAL:
                row.cells, row.plane = self.cell_bytes, plane_for(row.size // granule + 1)
                self.cell_bytes += CELL_PLANES * CELL_BYTES * row.plane
            elif isinstance(buffer, Buffer):
                if (allocation := buffer.allocation) not in shadows:
                    granule = self._common_granule(allocation, granule)
                    is_dense = self._is_dense(allocation.size, granule)
                    shadows[allocation] = (
                        cells.lend(-(-allocation.size // granule), is_dense=is_dense),
                        granule,
                    )
                shadow, granule = shadows[allocation]
                row.cells, row.plane = (
                    shadow.pages.address + buffer.offset // granule * CELL_BYTES,
                    shadow.plane,
                )
            else:
                continue
            row.classes, row.granule_shift = classes, granule.bit_length() - 1

    def _common_granule(self, allocation: Allocation, granule: int) -> int:
        for argument in self._launch.arguments:
            if isinstance(argument, Buffer) and argument.allocation is allocation:
                granule |= argument.offset
                if image := argument.image:
                    granule |= image.pixel_size | image.row_pitch | image.slice_pitch
        return granule & -granule


def _spans(row: Object, bits: int, base: int) -> Iterator[Span]:
    end, limit = row.touched_start, row.touched_end
    while (start := native.find_bit(bits, end, limit, 1)) < limit:
        end = native.find_bit(bits, start, limit, 0)
        yield base + start, base + end
