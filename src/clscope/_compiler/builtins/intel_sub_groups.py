"""`cl_intel_subgroups`: shuffles across two values, and blocks that a sub-group reads or writes together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from clscope._compiler.builtins import collectives
from clscope._compiler.builtins.call import BuiltinCall, Expansion, access
from clscope._compiler.builtins.collectives import NO_LANE, meet, meeting_of, pick
from clscope._compiler.builtins.lane import Lane, choose, clamp
from clscope._compiler.builtins.sub_groups import lane_number, lanes_in_sub_group
from clscope._ir.code import ImageInfo, Load, LoadTexel, Store, StoreTexel
from clscope._ir.details import ImageField
from clscope._ir.types import I32, I64, Type


def _shuffle_across(is_up: bool, call: BuiltinCall) -> Sequence[Lane]:
    """The two values lie end to end, as if the sub-group were twice as long."""
    low, high, (delta,) = call.args
    ours, lanes, delta = (
        each.as_integer().to(I64, False) for each in (lane_number(call), lanes_in_sub_group(call), delta)
    )
    index = ours + lanes - delta if is_up else ours + delta
    both = pick(call, choose(index < lanes * 2, index & (lanes - 1), NO_LANE), [*low, *high])
    return [
        choose(index < lanes, first, second) for first, second in zip(both, both[len(low) :], strict=False)
    ]


def _elements(call: BuiltinCall, type: Type, count: int) -> Iterator[Lane]:
    """Yield the pointer to each of this work-item's elements of a block in a buffer."""
    (block,), builder = call.args[0], call.code.builder
    address = Lane(call.code, builder.convert("ptrtoint", block.operand, I64))
    meet(meeting_of(call, "gather", needs_all=True, agreed="pointer"), address)
    for row in range(count):
        index = (lane_number(call) + lanes_in_sub_group(call) * row).to(I64)
        yield Lane(call.code, builder.offset(block.operand, index.operand, type.size))


class _ImageBlock:
    """A block of an image, which has one row for each element of the value. Its x counts bytes."""

    def __init__(self, call: BuiltinCall, type: Type) -> None:
        (self.image,), (x, self.y) = call.args[:2]
        self.code = call.code
        both = x.as_integer().to(I64) << 32 | self.y.as_integer().to(I64)
        meet(meeting_of(call, "gather", needs_all=True, agreed="coordinates"), both)
        self.first_byte = x + lane_number(call) * type.size
        self.pixel_size = self.info("pixel_size")

    def info(self, field: ImageField) -> Lane:
        return self.code.emit(ImageInfo, [I32], [self.image], field)[0]

    def locate(self, byte: int) -> tuple[Lane, Lane]:
        """Return the column of the pixel that has one of this work-item's bytes, and its place in there."""
        place, within = self.first_byte + byte, self.pixel_size - 1
        return place >> within.apply("popcount"), place & within

    def read(self, row: int, type: Type) -> Lane:
        """Outside the image, the pixel at its edge is read."""
        value, y = self.code.constant(type, 0), clamp(self.y + row, 0, self.info("height") - 1)
        for byte in range(type.size):
            x, place = self.locate(byte)
            texel = [self.image, clamp(x, 0, self.info("width") - 1), y, y.like(0)]
            pixel, _ = self.code.emit(LoadTexel, [I64, I64], texel, None)
            value |= (pixel >> (place * 8).to(I64) & 0xFF).to(type) << 8 * byte
        return value

    def write(self, row: int, value: Lane) -> None:
        """Outside the image, nothing is written."""
        y, word = self.y + row, value.as_integer().to(I64)
        for byte in range(value.type.size):
            x, place = self.locate(byte)
            is_inside = (x.as_integer() < self.info("width")) & (y.as_integer() < self.info("height"))
            with self.code.builder.when((place.eq(0) & is_inside).operand):
                pixel = word.as_integer() >> 8 * byte, word.like(0)
                self.code.emit(StoreTexel, (), [self.image, x, y, y.like(0), *pixel], None)


def _read_block(call: BuiltinCall) -> Sequence[Lane]:
    type, count = call.result_type, call.builtin.result.lanes
    if len(call.args) == 2:
        block = _ImageBlock(call, type)
        return [block.read(row, type) for row in range(count)]
    lane = access(call.space(0), type, 1, 1)
    return [call.code.emit(Load, [type], [pointer], lane)[0] for pointer in _elements(call, type, count)]


def _write_block(call: BuiltinCall) -> Sequence[Lane]:
    values = call.args[-1]
    type = values[0].type
    if len(call.args) == 3:
        block = _ImageBlock(call, type)
        for row, value in enumerate(values):
            block.write(row, value)
    else:
        for pointer, value in zip(_elements(call, type, len(values)), values, strict=True):
            call.code.emit(Store, (), [pointer, value], access(call.space(0), type, 1, 1))
    return ()


BUILTINS: dict[str, Expansion] = {
    "intel_sub_group_shuffle": collectives.BUILTINS["sub_group_shuffle"],
    "intel_sub_group_shuffle_xor": collectives.BUILTINS["sub_group_shuffle_xor"],
    "intel_sub_group_shuffle_up": partial(_shuffle_across, True),
    "intel_sub_group_shuffle_down": partial(_shuffle_across, False),
    **{f"intel_sub_group_block_read{count}": _read_block for count in ("", 2, 4, 8)},
    **{f"intel_sub_group_block_write{count}": _write_block for count in ("", 2, 4, 8)},
}
