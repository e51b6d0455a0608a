"""The extensions and the optional features of OpenCL C that clscope implements.

To offer another, add its row. The device then lists it, answers the capability queries that depend on it and
defines its macro, under every profile that has it.
"""

from __future__ import annotations

from typing import NamedTuple

Version = tuple[int, int]

OPENCL_VERSIONS: tuple[Version, ...] = ((1, 2), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1))


class Extension(NamedTuple):
    """What hosts and kernels are told of an extension."""

    has_macro: bool = True  # False if it only changes the API
    needs: Version = (1, 2)  # the first version of OpenCL in which a device may have it
    is_default: bool = True  # False if only a profile that lists it has it, as with a vendor's own
    revision: tuple[int, int, int] = (1, 0, 0)


_SUB_GROUP_EXTENSIONS = (
    "ballot", "clustered_reduce", "extended_types", "non_uniform_arithmetic", "non_uniform_vote", "rotate",
    "shuffle", "shuffle_relative",
)  # fmt: skip
EXTENSIONS = {
    "cl_khr_icd": Extension(),
    "cl_khr_fp64": Extension(),
    "cl_khr_fp16": Extension(),
    "cl_khr_3d_image_writes": Extension(),
    "cl_khr_byte_addressable_store": Extension(),
    "cl_khr_global_int32_base_atomics": Extension(),
    "cl_khr_global_int32_extended_atomics": Extension(),
    "cl_khr_local_int32_base_atomics": Extension(),
    "cl_khr_local_int32_extended_atomics": Extension(),
    "cl_khr_int64_base_atomics": Extension(),
    "cl_khr_int64_extended_atomics": Extension(),
    "cl_ext_float_atomics": Extension(needs=(2, 0)),
    "cl_khr_depth_images": Extension(),
    "cl_khr_image2d_from_buffer": Extension(),
    "cl_khr_srgb_image_writes": Extension(needs=(2, 0)),
    "cl_khr_extended_bit_ops": Extension(),
    "cl_khr_integer_dot_product": Extension(revision=(2, 0, 0)),
    "cl_khr_subgroups": Extension(needs=(2, 0)),
    **{f"cl_khr_subgroup_{name}": Extension(needs=(2, 0)) for name in _SUB_GROUP_EXTENSIONS},
    "cl_khr_work_group_uniform_arithmetic": Extension(needs=(2, 0), is_default=False),  # the CTS refuses it
    "cl_intel_subgroups": Extension(),
    "cl_intel_required_subgroup_size": Extension(),
    "cl_khr_spir": Extension(),
    "cl_khr_il_program": Extension(),
    "cl_khr_create_command_queue": Extension(has_macro=False),
    "cl_khr_device_uuid": Extension(has_macro=False),
    "cl_khr_suggested_local_work_size": Extension(has_macro=False),
    "cl_khr_spirv_queries": Extension(has_macro=False, needs=(2, 1)),
    "cl_khr_spirv_no_integer_wrap_decoration": Extension(has_macro=False),
    "cl_khr_priority_hints": Extension(has_macro=False, is_default=False),
    "cl_khr_throttle_hints": Extension(has_macro=False, is_default=False),
    "cl_nv_compiler_options": Extension(has_macro=False, is_default=False),
    "cl_nv_device_attribute_query": Extension(has_macro=False, is_default=False),
    "cl_amd_device_attribute_query": Extension(has_macro=False, is_default=False),
    "cl_intel_device_attribute_query": Extension(has_macro=False, is_default=False),
}

# The feature macros of `cl_ext_float_atomics`. Loads and stores of floats and doubles need no extension.
FLOAT_ATOMIC_FEATURES = tuple(
    f"__opencl_c_ext_fp{bits}_{space}_atomic_{operations}"
    for bits in (16, 32, 64)
    for space in ("global", "local")
    for operations in ("load_store", "add", "min_max")
    if bits == 16 or operations != "load_store"
)

# The feature macros of OpenCL C 3.0.
FEATURES = (
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    *FLOAT_ATOMIC_FEATURES,
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
)

SPIRV_VERSIONS = ("1.0", "1.1", "1.2", "1.3", "1.4")

# The kinds of shared virtual memory, as CL_DEVICE_SVM_CAPABILITIES names them: `coarse_grain_buffer`,
# `fine_grain_buffer`, `fine_grain_system` and `atomics`.
SVM: tuple[str, ...] = ("coarse_grain_buffer", "fine_grain_buffer")

# Whether a launch's last group may be smaller than the others. No macro tells a kernel of this.
NON_UNIFORM_GROUPS = True
