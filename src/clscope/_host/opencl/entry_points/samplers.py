"""Samplers."""

from __future__ import annotations

from clscope._base.constants import AddressingMode, FilterMode, SamplerInfo, Status
from clscope._host.opencl.call import Call, entry_point, uint, words
from clscope._host.opencl.entry_points.contexts import Context, named_values
from clscope._host.opencl.errors import InvalidValue
from clscope._host.opencl.objects import Object
from clscope._ir.code import SAMPLER_ADDRESSING, SAMPLER_FILTERS, SAMPLER_NORMALIZED

_ADDRESSING: dict[int, int] = {
    AddressingMode[f"ADDRESS_{n.upper()}"]: b for n, b in SAMPLER_ADDRESSING.items()
}
_FILTERS: dict[int, int] = {FilterMode[f"FILTER_{n.upper()}"]: b for n, b in SAMPLER_FILTERS.items()}
_DEFAULTS: dict[int, int] = {
    SamplerInfo.SAMPLER_NORMALIZED_COORDS: True,
    SamplerInfo.SAMPLER_ADDRESSING_MODE: AddressingMode.ADDRESS_CLAMP,
    SamplerInfo.SAMPLER_FILTER_MODE: FilterMode.FILTER_NEAREST,
}


class Sampler(Object):
    """`bits` is the sampler as a kernel sees it."""

    noun, invalid = "sampler", Status.INVALID_SAMPLER

    def __init__(self, context: Context, normalized: int, addressing: int, filtering: int) -> None:
        self.context = context
        self.modes = dict(zip(_DEFAULTS, (normalized, addressing, filtering), strict=True))
        self.bits = normalized * SAMPLER_NORMALIZED | _ADDRESSING[addressing] | _FILTERS[filtering]


@entry_point
def clCreateSampler(
    call: Call, context: Context, normalized: int, addressing: int, filtering: int
) -> Sampler:
    if normalized > 1:
        raise InvalidValue(f"`normalized_coords` is {normalized}, which is neither CL_TRUE nor CL_FALSE")
    if addressing not in _ADDRESSING:
        raise InvalidValue(f"{addressing:#x} is no addressing mode")
    if filtering not in _FILTERS:
        raise InvalidValue(f"{filtering:#x} is no filter mode")
    return call.add(Sampler(context, normalized, addressing, filtering))


@entry_point
def clCreateSamplerWithProperties(call: Call, context: Context, properties: int) -> Sampler:
    values = named_values(call.host.properties(properties), set(_DEFAULTS), Status.INVALID_VALUE)
    return clCreateSampler(call, context, *(_DEFAULTS | values).values())


@entry_point
def clGetSamplerInfo(call: Call, sampler: Sampler, *query: int) -> None:
    answers = {name: uint(mode) for name, mode in sampler.modes.items()}
    answers[SamplerInfo.SAMPLER_REFERENCE_COUNT] = uint(sampler.references)
    answers[SamplerInfo.SAMPLER_CONTEXT] = words(sampler.context.handle)
    call.answer(answers, *query)
