"""The parts of SPIR-V that a device takes, which follow from its extensions and features."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.errors import BuildError
from clscope._compiler.readers.spirv.grammar import CAPABILITIES
from clscope._compiler.readers.spirv.words import statements
from clscope._device.profiles.profile import DeviceProfile, Names
from clscope._device.profiles.support import dialect_of, support_of

INSTRUCTION_SETS = ("OpenCL.std", "OpenCL.DebugInfo.100", "NonSemantic.Shader.DebugInfo.100")


class _Optional(NamedTuple):
    """What a device needs, to have a capability, and the extension of SPIR-V that defines it."""

    needs: str
    extension: str = ""


# Every device has the capabilities that the reader knows and that are not here.
# fmt: off
_OPTIONAL = {
    "Float16": _Optional("cl_khr_fp16"),
    "Float64": _Optional("cl_khr_fp64"),
    "Int64Atomics": _Optional("cl_khr_int64_base_atomics"),
    **dict.fromkeys(("ImageBasic", "LiteralSampler", "Sampled1D", "Image1D", "SampledBuffer", "ImageBuffer"),
                    _Optional("images")),
    "ImageReadWrite": _Optional("__opencl_c_read_write_images"),
    "GenericPointer": _Optional("__opencl_c_generic_address_space"),
    "Groups": _Optional("group functions"),
    "SubgroupDispatch": _Optional("sub-groups"),
    "GroupNonUniform": _Optional("sub-groups"),
    "GroupNonUniformVote": _Optional("cl_khr_subgroup_non_uniform_vote"),
    "GroupNonUniformArithmetic": _Optional("cl_khr_subgroup_non_uniform_arithmetic"),
    "GroupNonUniformBallot": _Optional("cl_khr_subgroup_ballot"),
    "GroupNonUniformShuffle": _Optional("cl_khr_subgroup_shuffle"),
    "GroupNonUniformShuffleRelative": _Optional("cl_khr_subgroup_shuffle_relative"),
    "GroupNonUniformClustered": _Optional("cl_khr_subgroup_clustered_reduce"),
    "GroupNonUniformRotateKHR": _Optional("cl_khr_subgroup_rotate", "SPV_KHR_subgroup_rotate"),
    **dict.fromkeys(("SubgroupShuffleINTEL", "SubgroupBufferBlockIOINTEL", "SubgroupImageBlockIOINTEL"),
                    _Optional("cl_intel_subgroups", "SPV_INTEL_subgroups")),
    "GroupUniformArithmeticKHR": _Optional("cl_khr_work_group_uniform_arithmetic",
                                           "SPV_KHR_uniform_group_instructions"),
    "BitInstructions": _Optional("cl_khr_extended_bit_ops", "SPV_KHR_bit_instructions"),
    **dict.fromkeys(("DotProduct", "DotProductInputAll", "DotProductInput4x8Bit",
                     "DotProductInput4x8BitPacked"),
                    _Optional("cl_khr_integer_dot_product", "SPV_KHR_integer_dot_product")),
    **dict.fromkeys(("AtomicFloat32AddEXT", "AtomicFloat64AddEXT"),
                    _Optional("cl_ext_float_atomics", "SPV_EXT_shader_atomic_float_add")),
    "AtomicFloat16AddEXT": _Optional("cl_ext_float_atomics", "SPV_EXT_shader_atomic_float16_add"),
    **dict.fromkeys(("AtomicFloat16MinMaxEXT", "AtomicFloat32MinMaxEXT", "AtomicFloat64MinMaxEXT"),
                    _Optional("cl_ext_float_atomics", "SPV_EXT_shader_atomic_float_min_max")),
    "ExpectAssumeKHR": _Optional("SPIR-V", "SPV_KHR_expect_assume"),
    "OptNoneEXT": _Optional("SPIR-V", "SPV_EXT_optnone"),
    "UniformDecoration": _Optional("SPIR-V 1.6"),
}
# fmt: on
_EXTENSIONS_OF_EVERY_DEVICE = ("SPV_KHR_no_integer_wrap_decoration", "SPV_KHR_non_semantic_info")
# Translators declare these for plain OpenCL C 1.2, or only as hints, so no module is refused for them.
_NEVER_REFUSED = ("GenericPointer", "Groups", "ImageReadWrite", "UniformDecoration")


def spirv_capabilities(profile: DeviceProfile) -> dict[int, str]:
    """Return the names of the device's capabilities, by their numbers."""
    support = support_of(profile)
    has_collectives = "__opencl_c_work_group_collective_functions" in support.features
    facts = {
        "SPIR-V": True,
        "images": profile.image_support,
        "sub-groups": support.has_sub_groups,
        "group functions": support.has_sub_groups or has_collectives,
    }
    has = {*support.extensions, *support.features, *(fact for fact, holds in facts.items() if holds)}
    return {
        n: name for n, name in CAPABILITIES.items() if name not in _OPTIONAL or _OPTIONAL[name].needs in has
    }


def spirv_extensions(profile: DeviceProfile) -> Names:
    rows = (_OPTIONAL[name] for name in spirv_capabilities(profile).values() if name in _OPTIONAL)
    return (*_EXTENSIONS_OF_EVERY_DEVICE, *dict.fromkeys(row.extension for row in rows if row.extension))


def check_module(code: bytes, profile: DeviceProfile) -> None:
    """Refuse a module that clscope has read, if it needs a capability that the profile leaves out."""
    offered, unlisted = spirv_capabilities(profile), dialect_of(profile).unlisted
    for op, words, _ in statements(code):
        if op == "Capability" and words[0] not in offered:
            name = CAPABILITIES[words[0]]
            if name not in _NEVER_REFUSED and (needs := _OPTIONAL[name].needs) not in unlisted:
                raise BuildError(
                    f"error: the SPIR-V capability `{name}` needs {needs}, which {profile.name} lacks"
                )
