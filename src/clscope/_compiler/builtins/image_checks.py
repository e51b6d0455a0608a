"""Tests that an image function suits the image's format, and that the sampler suits the call."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from clscope._compiler.builtins import sampling
from clscope._compiler.builtins.domains import outside_domain
from clscope._compiler.builtins.image_formats import DATA_TYPES
from clscope._compiler.builtins.lane import Lane
from clscope._ir.details import SAMPLER_NORMALIZED, FaultLabel

_FLOATING = ("snorm", "unorm", "float")
# The kinds of data type that `read_image` and `write_image` take, by the suffix of their name.
# The last is SPIR-V's, where an instruction need not say whether its integers are signed.
KINDS_BY_SUFFIX = {
    "f": _FLOATING,
    "h": _FLOATING,
    "i": ("signed",),
    "ui": ("unsigned",),
    "_integer": ("signed", "unsigned"),
}


def check_format(name: str, image: Lane, data_type: Lane) -> None:
    """Report a call of the function `name` on an image whose data type it does not take."""
    kinds, first = KINDS_BY_SUFFIX[name.partition("image")[2]], min(DATA_TYPES)
    # Each data type gets a bit, so that one mask tests whether the image's is among several.
    wrong = sum(1 << number - first for number, each in DATA_TYPES.items() if each.kind not in kinds)
    own_bit = data_type.like(1) << (data_type - first)
    image.code.fault_if(own_bit.has(wrong), FaultLabel("image-format", "type", name), image)


def check_sampler(name: str, image: Lane, sampler: Lane, coordinates: Sequence[Lane]) -> None:
    """Report a sampler with which a read is undefined, and coordinates that are not finite."""
    normalized, repeats = sampler.has(SAMPLER_NORMALIZED), sampling.repeats(sampler)
    has_floats = coordinates[0].type.is_float
    if not has_floats:
        is_wrong = sampling.is_linear(sampler) | normalized | repeats
    elif KINDS_BY_SUFFIX[name.partition("image")[2]] is _FLOATING:
        is_wrong = repeats & ~normalized
    else:
        is_wrong = sampling.is_linear(sampler) | repeats & ~normalized
    subject = f"{name} {'float' if has_floats else 'integer'}"
    image.code.fault_if(is_wrong, FaultLabel("image-sampler", "type", subject), image, sampler)
    if has_floats:
        are_finite = reduce(operator.and_, (each.is_finite() for each in coordinates))
        outside_domain("read_image", ~are_finite)
