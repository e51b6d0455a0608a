/* The types and macros that OpenCL C 2.0 and later add. clang itself declares `atomic_int` and its kin. */
#pragma clang system_header

#define CL_VERSION_3_1 310
#ifdef __CLSCOPE_C_3_1
#undef __CLSCOPE_C_3_1
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ 310
#endif

#ifdef __OPENCL_CPP_VERSION__
#undef NULL
#define NULL nullptr
#endif

/* Atomics and fences */
typedef enum memory_order {
    memory_order_relaxed = 0,
    memory_order_acquire = 2,
    memory_order_release = 3,
    memory_order_acq_rel = 4,
    memory_order_seq_cst = 5
} memory_order;

typedef enum memory_scope {
    memory_scope_work_item = 0,
    memory_scope_work_group = 1,
    memory_scope_device = 2,
    memory_scope_all_svm_devices = 3,
    memory_scope_all_devices = 3,
    memory_scope_sub_group = 4
} memory_scope;

#define ATOMIC_VAR_INIT(value) (value)
#define ATOMIC_FLAG_INIT 0
#define CLK_IMAGE_MEM_FENCE 4

/* Channel orders */
#define CLK_DEPTH 0x10BD
#define CLK_sRGB 0x10BF
#define CLK_sRGBx 0x10C0
#define CLK_sRGBA 0x10C1
#define CLK_sBGRA 0x10C2
#define CLK_ABGR 0x10C3
