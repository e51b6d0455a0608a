"""Samplers, and the modes that they can have."""

from __future__ import annotations

from clscope._base.constants import AddressingMode, FilterMode, SamplerInfo, Status
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._ir.details import SAMPLER_ADDRESSING, SAMPLER_FILTERS, SAMPLER_NORMALIZED

ADDRESSING_BITS: dict[int, int] = {
    AddressingMode[f"ADDRESS_{n.upper()}"]: b for n, b in SAMPLER_ADDRESSING.items()
}
FILTER_BITS: dict[int, int] = {FilterMode[f"FILTER_{n.upper()}"]: b for n, b in SAMPLER_FILTERS.items()}
DEFAULT_MODES: dict[int, int] = {
    SamplerInfo.SAMPLER_NORMALIZED_COORDS: True,
    SamplerInfo.SAMPLER_ADDRESSING_MODE: AddressingMode.ADDRESS_CLAMP,
    SamplerInfo.SAMPLER_FILTER_MODE: FilterMode.FILTER_NEAREST,
}


class SamplerObject(ApiObject):
    """A `cl_sampler`. `bits` is its `sampler_t`, which is the CLK_ constants of its three modes together."""

    noun, invalid = "sampler", Status.INVALID_SAMPLER

    def __init__(self, context: Context, normalized: int, addressing: int, filtering: int) -> None:
        self.context = context
        self.modes = dict(zip(DEFAULT_MODES, (normalized, addressing, filtering), strict=True))
        self.bits = normalized * SAMPLER_NORMALIZED | ADDRESSING_BITS[addressing] | FILTER_BITS[filtering]
