"""The functions of cl_khr_extended_bit_ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from clscope._compiler.builtins.call import BuiltinCall, Expansion, lanewise
from clscope._compiler.builtins.domains import outside_domain
from clscope._compiler.builtins.lane import Lane, choose


def _low_bits(count: Lane) -> Lane:
    """Return a mask of the lowest bits. A shift by the whole width would shift by 0."""
    return choose(count.eq(count.type.bits), -1, (count.like(1) << count) - 1)


def _insert(base: Lane, insert: Lane, offset: Lane, count: Lane) -> Lane:
    field = _low_bits(count) << offset
    return base & ~field | insert << offset & field


def _extract_unsigned(base: Lane, offset: Lane, count: Lane) -> Lane:
    return base.as_integer() >> offset & _low_bits(count)


def _extract_signed(base: Lane, offset: Lane, count: Lane) -> Lane:
    unused = base.type.bits - count
    at_the_top = (base << unused - offset).as_integer(signed=True)
    return choose(count.eq(0), 0, at_the_top >> unused)


def _on_field(definition: Callable[..., Lane], call: BuiltinCall) -> Sequence[Lane]:
    """Apply a definition whose last two arguments are a field's offset and its count of bits."""
    *_, offset, count = call.scalars()
    type = call.args[0][0].type
    is_outside = (offset > type.bits) | (count > type.bits - offset)
    outside_domain(f"unsigned {call.builtin.name}", is_outside, offset, count)
    field = offset.to(type, signed=False), count.to(type, signed=False)
    return [definition(*lanes, *field) for lanes in call.by_lane(len(call.args) - 2)]


def _reverse(x: Lane) -> Lane:
    """Swap the halves, then the halves of each half, and so on down to single bits."""
    x, width = x.as_integer(), x.type.bits
    while width := width // 2:
        lower_halves = x.type.mask // ((1 << width) + 1)
        x = (x & lower_halves) << width | x >> width & lower_halves
    return x


BUILTINS: dict[str, Expansion] = {
    "bitfield_insert": partial(_on_field, _insert),
    "bitfield_extract_signed": partial(_on_field, _extract_signed),
    "bitfield_extract_unsigned": partial(_on_field, _extract_unsigned),
    "bit_reverse": lanewise(_reverse),
}
