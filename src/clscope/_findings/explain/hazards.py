"""The wording of the hazards that a kernel's instructions meet: values on which devices differ."""

from __future__ import annotations

import math
import struct

from clscope._base.scalars import SCALAR_NAMES, SCALAR_TYPES
from clscope._device.faults import Fault
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.explain.values import word_arithmetic
from clscope._ir.dependence import decisive_operands
from clscope._ir.types import Position, Type
from clscope._ir.values import Constant

# For each builtin: what is wrong with the arguments that its fault keeps, and what to change.
_DOMAINS = {
    "sub_group_clustered_…": (
        "is given the cluster size {0}",
        "use a power of two that is no larger than the sub-group",
    ),
    "clamp": (
        "is given the least value {0} and the greatest {1}",
        "the order is `clamp(x, least, greatest)`; test for an empty range first",
    ),
    **{
        name: ("is given a NaN", f"use `f{name}`, which returns the other argument")
        for name in ("min", "max")
    },
    "smoothstep": (
        "is given the edges {0} and {1}",
        "the first edge must be the lower; for a falling step, write `1 - smoothstep(low, high, x)`",
    ),
    **dict.fromkeys(
        ("bitfield_insert", "bitfield_extract_signed", "bitfield_extract_unsigned"),
        ("is given {1} bits from bit {0}", "keep the offset plus the count within the width of the type"),
    ),
    "read_image": (
        "is given a coordinate that is infinite or NaN",
        "test the coordinates with `isfinite`, or limit them with `fmin` and `fmax`",
    ),
}


def word_deciding_overflow(context: FaultContext, fault: Fault) -> Wording:
    assert fault.party.site is not None
    overflow, values = word_arithmetic(context, fault), context.dependence.values_from(fault.party.site)
    uses = [
        site for site, each in enumerate(context.instructions) if values.intersection(decisive_operands(each))
    ]
    use = context.instructions[next((site for site in uses if site > fault.party.site), uses[0])]
    what = "an address" if use.op not in ("branch", "switch") else "a branch"
    is_long = context.instruction(fault.party).results[0].type.bits == 64
    mend = (
        "use `ulong` if it is meant to wrap"
        if is_long
        else "compute in `long`, or in `uint` if it is meant to wrap"
    )
    notes = [
        f"{overflow.notes[0]}; an optimiser may assume that this never happens",
        f"help: {mend}",
    ]
    message = f"{overflow.message} and decides {what}{_line(use.at, context.instruction(fault.party).at)}"
    return overflow._replace(message=message, notes=notes)


def word_mul24(context: FaultContext, fault: Fault) -> Wording:
    name, scalar = context.label_of(fault.party).subject.split()
    signed = scalar == "int"
    least, most = (-(1 << 23), (1 << 23) - 1) if signed else (0, (1 << 24) - 1)
    factors = _numbers(context, fault, signed=signed)
    factor = next(each for each in factors if not least <= each <= most)
    message = (
        f"{context.describe_actor(fault.party)} gives `{name}` the factor {factor}, which is past 24 bits"
    )
    notes = [
        f"a factor of type `{scalar}` must be from {least} to {most}; some devices drop its high bits",
        "help: multiply with `*`",
    ]
    return Wording(
        message, [context.location(fault.party, f"multiplies {factors[0]} by {factors[1]}")], notes
    )


def word_conversion(context: FaultContext, fault: Fault) -> Wording:
    scalar, (value,) = context.label_of(fault.party).subject, _numbers(context, fault)
    actor = context.describe_actor(fault.party)
    message = f"{actor} converts {_shown(value)} to `{scalar}`, which cannot hold it"
    result = "0" if math.isnan(value) else "the nearest value"
    notes = [
        f"clscope gives {result}; the specification lets each device choose",
        f"help: use `convert_{scalar}_sat`, or keep the value in range before it is converted",
    ]
    return Wording(message, [context.location(fault.party, "converted here, without saturation")], notes)


def word_domain(context: FaultContext, fault: Fault) -> Wording:
    """The subject is the builtin's name, after `unsigned` if its arguments are."""
    sign, _, name = context.label_of(fault.party).subject.rpartition(" ")
    complaint, mend = _DOMAINS[name]
    arguments = map(_shown, _numbers(context, fault, signed=not sign))
    message = f"`{name}` {complaint.format(*arguments)} by {context.describe_actor(fault.party)}"
    notes = ["the specification leaves that result undefined, and devices differ", f"help: {mend}"]
    return Wording(message, [context.location(fault.party, "called here")], notes)


def word_punning(context: FaultContext, fault: Fault) -> Wording:
    party = fault.party
    written, read = map(Type, context.label_of(party).subject.split())
    target, offset = context.pointed_to(party, fault.values[0])
    locations = [context.location(party, f"read as {_type_name(read)}")]
    where = ""
    for site in context.dependence.writes_to(target.variable) if target else ():
        store = context.instructions[site]
        if store.op == "store" and _type_name(store.args[1].type) == _type_name(written) and not where:
            locations.append(context.location(party._replace(site=site), f"written as {_type_name(written)}"))
            where = _line(store.at, context.instruction(party).at)
    name = target.part(offset, read.size) if target else "memory"
    message = f"{name} is written as {_type_name(written)}{where}, and read as {_type_name(read)}"
    notes = [
        "an optimiser may take pointers to different types for different memory, and read too early",
        "help: declare a union, or keep to one type and reinterpret values with `as_uint` or the like",
    ]
    return Wording(message, locations, notes)


def _numbers(context: FaultContext, fault: Fault, *, signed: bool = True) -> list[float]:
    """Return the values of a `fault_if` as numbers of their own types."""
    numbers: list[float] = []
    for operand, word in zip(context.instruction(fault.party).args[1:], fault.values, strict=True):
        value = Constant(operand.type, word & operand.type.mask)
        if value.type.is_float:
            code = SCALAR_TYPES[SCALAR_NAMES["float", value.type.bits]].code
            numbers += struct.unpack(f"<{code}", value.bits.to_bytes(value.type.size, "little"))
        else:
            numbers.append(value.signed if signed else value.bits)
    return numbers


def _shown(number: float) -> str:
    return str(number) if isinstance(number, int) else "NaN" if math.isnan(number) else f"{number:.9g}"


def _type_name(type: Type) -> str:
    """The IR does not know whether an integer is signed."""
    return f"a `{type}`" if type.is_float and type.bits > 16 else f"a {type.bits}-bit integer"


def _line(at: Position, seen_from: Position) -> str:
    """Return ` at line 7`, or nothing for the line that the reader is shown."""
    if not at.line or at[:2] == seen_from[:2]:
        return ""
    return f" at line {at.line}" if at.file == seen_from.file else f" at {at.file}:{at.line}"
