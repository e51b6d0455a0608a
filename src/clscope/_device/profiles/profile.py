"""A device's profile: the figures that hosts are told, and that builds and launches are held to."""

from typing import Annotated, NamedTuple

from clscope._base.capabilities import OPENCL_VERSIONS, Version


class Number(NamedTuple):
    """A numeric field's size in the answer to its query, in bytes, and the values that it may have."""

    size: int
    least: int
    most: int


Uint = Annotated[int, Number(4, 0, (1 << 32) - 1)]
Size = Annotated[int, Number(8, 0, (1 << 64) - 1)]
Memory = Annotated[int, Number(8, 1, 1 << 48)]
Names = tuple[str, ...]


class DeviceProfile(NamedTuple):
    """A device. The defaults are the `gpu` preset.

    Most fields are named as their query: `local_mem_size` answers CL_DEVICE_LOCAL_MEM_SIZE. Where a list of
    what the device supports is None, it has all that clscope implements.
    """

    source: str = "clscope's own: a discrete GPU with every feature that clscope implements"
    name: str = "clscope"
    vendor: str = "clscope"
    vendor_id: Uint = 0
    type: str = "gpu"
    opencl_version: Version = OPENCL_VERSIONS[-1]
    driver_version: str = ""

    extensions: Names | None = None
    opencl_c_features: Names | None = None
    unlisted: Names | None = ()  # the extensions and features that its compiler accepts, though it lists none
    svm_capabilities: Names | None = None
    spirv_versions: Names | None = None
    image_formats: Names | None = None  # each is a channel order and its data types: `RG FLOAT HALF_FLOAT`
    vendor_queries: tuple[tuple[str, int | str], ...] = ()  # see `vendors.py`

    max_compute_units: Annotated[int, Number(4, 1, 1 << 20)] = 16
    max_clock_frequency: Uint = 1000
    max_work_group_size: Annotated[int, Number(8, 1, 1 << 15)] = 1024
    max_work_item_sizes: tuple[int, ...] = (1024, 1024, 1024)
    preferred_work_group_size_multiple: Annotated[int, Number(8, 1, 1 << 15)] = 32
    non_uniform_work_group_support: bool = True
    sub_group_size: Annotated[int, Number(8, 1, 128)] = 32
    sub_group_sizes: tuple[int, ...] = (8, 16, 32, 64)  # those that a kernel may require

    global_mem_size: Memory = 8 << 30
    max_mem_alloc_size: Memory = 8 << 30
    global_mem_cache_type: Uint = 2  # CL_READ_WRITE_CACHE
    global_mem_cache_size: Size = 1 << 20
    global_mem_cacheline_size: Uint = 64
    max_constant_buffer_size: Memory = 64 << 10
    max_constant_args: Uint = 1024
    local_mem_type: Uint = 1  # CL_LOCAL
    local_mem_size: Annotated[int, Number(8, 1, 1 << 30)] = 48 << 10
    max_parameter_size: Memory = 32 << 10
    max_global_variable_size: Size = 1 << 28  # the largest that the compiler lays out
    printf_buffer_size: Size = 1 << 20
    mem_base_addr_align: Annotated[int, Number(4, 8, 1 << 20)] = 1024  # in bits
    min_data_type_align_size: Uint = 128
    host_unified_memory: bool = False
    error_correction_support: bool = False

    image_support: bool = True
    image2d_max_width: Size = 16384
    image2d_max_height: Size = 16384
    image3d_max_width: Size = 2048
    image3d_max_height: Size = 2048
    image3d_max_depth: Size = 2048
    image_max_array_size: Size = 2048
    image_max_buffer_size: Size = 1 << 27
    image_pitch_alignment: Uint = 1  # in pixels, for an image that is made from a buffer
    image_base_address_alignment: Uint = 1
    max_read_image_args: Uint = 128
    max_write_image_args: Uint = 64
    max_read_write_image_args: Uint = 64
    max_samplers: Uint = 16

    preferred_vector_width_char: Uint = 1
    preferred_vector_width_short: Uint = 1
    preferred_vector_width_int: Uint = 1
    preferred_vector_width_long: Uint = 1
    preferred_vector_width_half: Uint = 1
    preferred_vector_width_float: Uint = 1
    preferred_vector_width_double: Uint = 1
    native_vector_width_char: Uint = 1
    native_vector_width_short: Uint = 1
    native_vector_width_int: Uint = 1
    native_vector_width_long: Uint = 1
    native_vector_width_half: Uint = 1
    native_vector_width_float: Uint = 1
    native_vector_width_double: Uint = 1

    # Bit fields. By default: denormals, infinities, every rounding, fused multiply-add and exact division.
    single_fp_config: Size = 0b1011_1111
    half_fp_config: Size = 0b11_1111
    double_fp_config: Size = 0b11_1111
    execution_capabilities: Size = 0b11  # kernels and native kernels
    queue_properties: Size = 0b11  # out-of-order queues and profiling
    profiling_timer_resolution: Size = 1000


# The fields that hold one number.
NUMBERS: dict[str, Number] = {
    field: annotation.__metadata__[0]
    for field, annotation in DeviceProfile.__annotations__.items()
    if hasattr(annotation, "__metadata__")
}
SWITCHES = tuple(field for field, annotation in DeviceProfile.__annotations__.items() if annotation is bool)
DEVICE_TYPES = ("gpu", "cpu", "accelerator")
