"""Making samplers, and asking about them."""

from __future__ import annotations

from clscope._base.constants import SamplerInfo, Status
from clscope._device.profiles import profile_of
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.contexts import named_values
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import InvalidOperation, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.samplers import ADDRESSING_BITS, DEFAULT_MODES, FILTER_BITS, SamplerObject


@entry_point
def clCreateSampler(
    call: ApiCall, context: Context, normalized: int, addressing: int, filtering: int
) -> SamplerObject:
    if not profile_of(call.settings).image_support:
        raise InvalidOperation("the device has no images")
    if normalized > 1:
        raise InvalidValue(f"`normalized_coords` is {normalized}, which is neither CL_TRUE nor CL_FALSE")
    if addressing not in ADDRESSING_BITS:
        raise InvalidValue(f"{addressing:#x} is no addressing mode")
    if filtering not in FILTER_BITS:
        raise InvalidValue(f"{filtering:#x} is no filter mode")
    return call.add(SamplerObject(context, normalized, addressing, filtering))


@entry_point
def clCreateSamplerWithProperties(call: ApiCall, context: Context, properties: int) -> SamplerObject:
    given = call.host.properties(properties)
    values = named_values(given, set(DEFAULT_MODES), Status.INVALID_VALUE)
    sampler = clCreateSampler(call, context, *(DEFAULT_MODES | values).values())
    sampler.property_list = given
    return sampler


@entry_point
def clGetSamplerInfo(call: ApiCall, sampler: SamplerObject, *query: int) -> None:
    answers = {name: uint(mode) for name, mode in sampler.modes.items()}
    answers[SamplerInfo.SAMPLER_REFERENCE_COUNT] = uint(sampler.references)
    answers[SamplerInfo.SAMPLER_CONTEXT] = words(sampler.context.handle)
    answers[SamplerInfo.SAMPLER_PROPERTIES] = words(*sampler.property_list)
    call.answer(answers, *query)
