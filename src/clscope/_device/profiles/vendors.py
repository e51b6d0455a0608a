"""What a device has because of who made it: its vendor's own queries and build options."""

from __future__ import annotations

from typing import NamedTuple

_NVIDIA, _AMD, _INTEL = (f"cl_{vendor}_device_attribute_query" for vendor in ("nv", "amd", "intel"))


class VendorQuery(NamedTuple):
    """A query that an extension adds to clGetDeviceInfo. `size` is that of its answer, or 0 for text."""

    extension: str
    param_name: int
    size: int = 4
    is_recorded: bool = True  # False where the answer describes one machine, such as the card's slot


# By the name that a profile's `vendor_queries` gives each. One that a profile leaves out answers 0.
VENDOR_QUERIES = {
    "compute_capability_major_nv": VendorQuery(_NVIDIA, 0x4000),
    "compute_capability_minor_nv": VendorQuery(_NVIDIA, 0x4001),
    "registers_per_block_nv": VendorQuery(_NVIDIA, 0x4002),
    "warp_size_nv": VendorQuery(_NVIDIA, 0x4003),
    "gpu_overlap_nv": VendorQuery(_NVIDIA, 0x4004),
    "kernel_exec_timeout_nv": VendorQuery(_NVIDIA, 0x4005),
    "integrated_memory_nv": VendorQuery(_NVIDIA, 0x4006),
    "attribute_async_engine_count_nv": VendorQuery(_NVIDIA, 0x4007),
    "pci_bus_id_nv": VendorQuery(_NVIDIA, 0x4008, is_recorded=False),
    "pci_slot_id_nv": VendorQuery(_NVIDIA, 0x4009, is_recorded=False),
    "pci_domain_id_nv": VendorQuery(_NVIDIA, 0x400A, is_recorded=False),
    "preferred_work_group_size_amd": VendorQuery(_AMD, 0x4030, 8),
    "max_work_group_size_amd": VendorQuery(_AMD, 0x4031, 8),
    "preferred_constant_buffer_size_amd": VendorQuery(_AMD, 0x4033, 8),
    "pcie_id_amd": VendorQuery(_AMD, 0x4034),
    "profiling_timer_offset_amd": VendorQuery(_AMD, 0x4036, 8, is_recorded=False),
    "topology_amd": VendorQuery(_AMD, 0x4037, 24, is_recorded=False),
    "board_name_amd": VendorQuery(_AMD, 0x4038, 0),
    "global_free_memory_amd": VendorQuery(_AMD, 0x4039, 8, is_recorded=False),
    "simd_per_compute_unit_amd": VendorQuery(_AMD, 0x4040),
    "simd_width_amd": VendorQuery(_AMD, 0x4041),
    "simd_instruction_width_amd": VendorQuery(_AMD, 0x4042),
    "wavefront_width_amd": VendorQuery(_AMD, 0x4043),
    "global_mem_channels_amd": VendorQuery(_AMD, 0x4044),
    "global_mem_channel_banks_amd": VendorQuery(_AMD, 0x4045),
    "global_mem_channel_bank_width_amd": VendorQuery(_AMD, 0x4046),
    "local_mem_size_per_compute_unit_amd": VendorQuery(_AMD, 0x4047),
    "local_mem_banks_amd": VendorQuery(_AMD, 0x4048),
    "thread_trace_supported_amd": VendorQuery(_AMD, 0x4049),
    "gfxip_major_amd": VendorQuery(_AMD, 0x404A),
    "gfxip_minor_amd": VendorQuery(_AMD, 0x404B),
    "available_async_queues_amd": VendorQuery(_AMD, 0x404C),
    "max_real_time_compute_queues_amd": VendorQuery(_AMD, 0x404D),
    "max_real_time_compute_units_amd": VendorQuery(_AMD, 0x404E),
    "ip_version_intel": VendorQuery(_INTEL, 0x4250),
    "id_intel": VendorQuery(_INTEL, 0x4251),
    "num_slices_intel": VendorQuery(_INTEL, 0x4252),
    "num_sub_slices_per_slice_intel": VendorQuery(_INTEL, 0x4253),
    "num_eus_per_sub_slice_intel": VendorQuery(_INTEL, 0x4254),
    "num_threads_per_eu_intel": VendorQuery(_INTEL, 0x4255),
    "feature_capabilities_intel": VendorQuery(_INTEL, 0x4256, 8),
}
SUB_GROUP_SIZE_QUERIES = ("warp_size_nv", "wavefront_width_amd")

# How the build options of each vendor's compiler begin, by a word of the vendor's name. They only tune the
# code that it generates, so they are accepted and change nothing.
VENDOR_OPTIONS = {
    "nvidia": ("-cl-nv-",),
    "advanced": ("-cl-amd-", "-fno-bin-", "-fbin-"),
    "amd": ("-cl-amd-", "-fno-bin-", "-fbin-"),
    "intel": ("-cl-intel-", "-cl-no-subgroup-ifp"),
    "arm": ("-cl-arm-",),
    "qualcomm": ("-cl-qcom-", "-qcom-"),
}
