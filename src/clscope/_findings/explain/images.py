"""The wording of findings about an image's format, its samplers and its fences."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._compiler.builtins.image_formats import DATA_TYPES, ORDERS
from clscope._device.faults import Fault
from clscope._findings.explain.context import FaultContext, Wording
from clscope._ir.details import (
    SAMPLER_ADDRESSING,
    SAMPLER_ADDRESSING_BITS,
    SAMPLER_FILTERS,
    SAMPLER_NORMALIZED,
)

_SUFFIX_BY_KIND = {"signed": "i", "unsigned": "ui"}  # every other kind takes `f`


def word_format(context: FaultContext, fault: Fault) -> Wording:
    party, name = fault.party, context.label_of(fault.party).subject
    target, _ = context.pointed_to(party, fault.values[0])
    if target is None or target.image is None:
        return Wording(f"{_function(name)} is given no image", [context.location(party, "called here")])
    data_type, reads = DATA_TYPES[target.image.data_type], name.startswith("read")
    right = f"{name.partition('image')[0]}image{_SUFFIX_BY_KIND.get(data_type.kind, 'f')}"
    done = "read" if reads else "written"
    message = f"{target.title} is {done} with {_function(name)}, but its channels are {data_type.name}"
    notes = [
        f"{target.description()} of {ORDERS[target.image.order].name} and {data_type.name}",
        f"{'the result' if reads else 'what is stored'} is undefined, and devices differ",
        f"help: use `{right}`, or create the image with another data type",
    ]
    return Wording(message, [context.location(party, f"{done} by {context.describe_local_id(party)}")], notes)


def word_sampler(context: FaultContext, fault: Fault) -> Wording:
    party, (pointer, sampler) = fault.party, fault.values
    name, coordinates = context.label_of(party).subject.split()
    target, _ = context.pointed_to(party, pointer)
    flags, mends = zip(*_misfits(name, coordinates == "integer", sampler), strict=True)
    message = (
        f"{target.title if target else 'an image'} is read with {_function(name)}, {coordinates} coordinates "
        f"and a sampler that has {' and '.join(flags)}"
    )
    notes = ["the result is undefined, and devices differ", *(f"help: {mend}" for mend in mends)]
    return Wording(message, [context.location(party, f"read by {context.describe_local_id(party)}")], notes)


def word_missing_fence(context: FaultContext, fault: Fault) -> Wording:
    party = fault.party
    target, _ = context.pointed_to(party, fault.values[0])
    assert target and party.site is not None
    writes = context.dependence.writes_to(target.variable)
    write = max((site for site in writes if site < party.site), default=writes[-1])
    message = (
        f"{context.describe_actor(party)} reads a pixel of {target.title} that it has written, "
        "with no image fence between the two"
    )
    locations = [
        context.location(party, "read here"),
        context.location(party._replace(site=write), "written here"),
    ]
    notes = [
        "a read may come from a cache that the write has not reached",
        "help: after the write, call\n"
        "atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item)",
    ]
    return Wording(message, locations, notes)


def _misfits(name: str, has_integer_coordinates: bool, sampler: int) -> Iterator[tuple[str, str]]:
    """Yield each flag of a sampler that does not suit a call, with what to change."""
    if sampler & SAMPLER_FILTERS["linear"]:
        if not name.endswith(("imagef", "imageh")):
            yield "CLK_FILTER_LINEAR", "use CLK_FILTER_NEAREST: integer channels cannot be filtered"
        elif has_integer_coordinates:
            yield "CLK_FILTER_LINEAR", "use CLK_FILTER_NEAREST, or give float coordinates"
    normalized = sampler & SAMPLER_NORMALIZED
    if normalized and has_integer_coordinates:
        yield "CLK_NORMALIZED_COORDS_TRUE", "use CLK_NORMALIZED_COORDS_FALSE, or give float coordinates"
    for mode in ("repeat", "mirrored_repeat"):
        is_used = sampler & SAMPLER_ADDRESSING_BITS == SAMPLER_ADDRESSING[mode]
        if is_used and (has_integer_coordinates or not normalized):
            flag = f"CLK_ADDRESS_{mode.upper()}"
            yield flag, f"{flag} needs CLK_NORMALIZED_COORDS_TRUE and float coordinates from 0 to 1"


def _function(name: str) -> str:
    return "an integer function" if name.endswith("_integer") else f"`{name}`"
