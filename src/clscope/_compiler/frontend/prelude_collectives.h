/* The collective functions that clang does not declare by itself. */
#pragma clang system_header

#if defined(cl_khr_subgroups) || defined(cl_intel_subgroups) || defined(__opencl_c_subgroups)
#define __opencl_subgroup_builtins 1 /* with this, clang declares those of cl_khr_subgroups */
#endif

#define __CLSCOPE_COLLECTIVE __attribute__((__overloadable__, __convergent__))

#ifdef cl_intel_subgroups
#define __CLSCOPE_SHUFFLES(type)                                              \
    type __CLSCOPE_COLLECTIVE intel_sub_group_shuffle(type, uint);            \
    type __CLSCOPE_COLLECTIVE intel_sub_group_shuffle_xor(type, uint);        \
    type __CLSCOPE_COLLECTIVE intel_sub_group_shuffle_up(type, type, uint);   \
    type __CLSCOPE_COLLECTIVE intel_sub_group_shuffle_down(type, type, uint);
#define __CLSCOPE_VECTOR_SHUFFLES(type)                                                      \
    __CLSCOPE_SHUFFLES(type) __CLSCOPE_SHUFFLES(type##2) __CLSCOPE_SHUFFLES(type##3)         \
    __CLSCOPE_SHUFFLES(type##4) __CLSCOPE_SHUFFLES(type##8) __CLSCOPE_SHUFFLES(type##16)
__CLSCOPE_VECTOR_SHUFFLES(float)
__CLSCOPE_VECTOR_SHUFFLES(int)
__CLSCOPE_VECTOR_SHUFFLES(uint)
__CLSCOPE_SHUFFLES(long)
__CLSCOPE_SHUFFLES(ulong)
#ifdef cl_khr_fp64
__CLSCOPE_SHUFFLES(double)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
/* The extension has no vectors of half, but CLBlast shuffles them on every device that offers it. */
__CLSCOPE_VECTOR_SHUFFLES(half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif

#define __CLSCOPE_BLOCKS(count)                                                                   \
    uint##count __CLSCOPE_COLLECTIVE intel_sub_group_block_read##count(const __global uint *);    \
    void __CLSCOPE_COLLECTIVE intel_sub_group_block_write##count(__global uint *, uint##count);
#define __CLSCOPE_IMAGE_BLOCKS(count, reading, writing)                                           \
    uint##count __CLSCOPE_COLLECTIVE intel_sub_group_block_read##count(reading image2d_t, int2);  \
    void __CLSCOPE_COLLECTIVE intel_sub_group_block_write##count(writing image2d_t, int2, uint##count);
#define __CLSCOPE_EACH_IMAGE_BLOCK(reading, writing)                                              \
    __CLSCOPE_IMAGE_BLOCKS(, reading, writing) __CLSCOPE_IMAGE_BLOCKS(2, reading, writing)        \
    __CLSCOPE_IMAGE_BLOCKS(4, reading, writing) __CLSCOPE_IMAGE_BLOCKS(8, reading, writing)
__CLSCOPE_BLOCKS() __CLSCOPE_BLOCKS(2) __CLSCOPE_BLOCKS(4) __CLSCOPE_BLOCKS(8)
#ifdef __IMAGE_SUPPORT__
__CLSCOPE_EACH_IMAGE_BLOCK(__read_only, __write_only)
#endif
#ifdef __opencl_c_read_write_images
__CLSCOPE_EACH_IMAGE_BLOCK(__read_write, __read_write)
#endif
#endif

#if defined(cl_khr_work_group_uniform_arithmetic) && defined(__opencl_c_work_group_collective_functions)
#define __CLSCOPE_SCANS(type, operation)                                  \
    type __CLSCOPE_COLLECTIVE work_group_reduce_##operation(type);         \
    type __CLSCOPE_COLLECTIVE work_group_scan_inclusive_##operation(type); \
    type __CLSCOPE_COLLECTIVE work_group_scan_exclusive_##operation(type);
/* In C++, `and`, `or` and `xor` are operators, but they can still be pasted. */
#define __CLSCOPE_INTEGER_SCANS(type) \
    __CLSCOPE_SCANS(type, mul) __CLSCOPE_SCANS(type, and) __CLSCOPE_SCANS(type, or) __CLSCOPE_SCANS(type, xor)
__CLSCOPE_INTEGER_SCANS(int)
__CLSCOPE_INTEGER_SCANS(uint)
__CLSCOPE_INTEGER_SCANS(long)
__CLSCOPE_INTEGER_SCANS(ulong)
__CLSCOPE_SCANS(int, logical_and)
__CLSCOPE_SCANS(int, logical_or)
__CLSCOPE_SCANS(int, logical_xor)
__CLSCOPE_SCANS(float, mul)
#ifdef cl_khr_fp64
__CLSCOPE_SCANS(double, mul)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__CLSCOPE_SCANS(half, mul)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#endif
