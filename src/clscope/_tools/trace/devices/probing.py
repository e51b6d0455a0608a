"""Records an installed device, with what only its compiler can tell. No kernel is run."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from clscope._device.profiles.profile import DeviceProfile
from clscope._tools.trace.devices.installed import InstalledDriver
from clscope._tools.trace.devices.recording import record_device

_PLAIN = "kernel void probe(global int *a) { a[get_global_id(0)] = 0; }"
_ATOMIC = (
    "kernel void probe(global atomic_int *a) "
    "{{ atomic_store_explicit(a, 1, memory_order_{}, memory_scope_{}); }}"
)

# A program that needs each extension or feature. NVIDIA's compiler builds several, and lists none of them.
_NEEDING = {
    "cl_khr_fp16": "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    "kernel void probe(global half *a) { half h = a[0]; a[1] = h * h; }",
    "__opencl_c_generic_address_space": "void set(int *p) { *p = 1; } "
    "kernel void probe(global int *a) { set(a); }",
    "__opencl_c_program_scope_global_variables": "global int n; "
    "kernel void probe(global int *a) { *a = n++; }",
    "__opencl_c_atomic_order_acq_rel": _ATOMIC.format("release", "work_group"),
    "__opencl_c_atomic_order_seq_cst": _ATOMIC.format("seq_cst", "work_group"),
    "__opencl_c_atomic_scope_device": _ATOMIC.format("relaxed", "device"),
    "__opencl_c_atomic_scope_all_devices": _ATOMIC.format("relaxed", "all_svm_devices"),
    "__opencl_c_read_write_images": "kernel void probe(read_write image2d_t i) "
    "{ write_imagef(i, (int2)0, read_imagef(i, (int2)1)); }",
    "__opencl_c_work_group_collective_functions": "kernel void probe(global int *a) "
    "{ *a = work_group_reduce_add(*a); }",
}


def probe_device(driver: InstalledDriver, device: int) -> DeviceProfile:
    with _standard_error_discarded():
        profile = record_device(driver, device, driver.build_kernel(device, _PLAIN))
        listed = (*(profile.extensions or ()), *(profile.opencl_c_features or ()))
        has_features = profile.opencl_version >= (3, 0)
        unlisted = tuple(
            name
            for name, source in _NEEDING.items()
            if name not in listed and (has_features or name.startswith("cl_"))
            if driver.build_kernel(device, source, "-cl-std=CL3.0" if has_features else "")
        )
    return profile._replace(unlisted=unlisted)


@contextmanager
def _standard_error_discarded() -> Iterator[None]:
    """Hide the "1 error generated" that compilers print for each program that they refuse."""
    saved = os.dup(2)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
