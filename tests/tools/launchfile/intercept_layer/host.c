/* The program whose launches the Intercept Layer captured in the folders here. The argument names the case.
 * Each ran with the layer preloaded and CLI_CaptureReplay=1: `spirv` and `linked` on Intel's CPU runtime, the
 * others on PoCL 3.1. PoCL's large binaries are left out or cut short. add.spv is SOURCE with SHIFT as 0. */
#include "../../trace/hosts/common.h"

static const char *SOURCE =
    "kernel void add(global int *to, global const int *from, global const int *bias) {\n"
    "    int id = get_global_id(0);\n"
    "    to[id] = from[id + SHIFT] + (bias ? bias[id] : 0);\n"
    "}\n";
static const char *PICTURES =
    "kernel void add(read_only image2d_t from, sampler_t sampler, write_only image1d_array_t to, local int *row,\n"
    "                int3 step) {\n"
    "    int id = get_global_id(0);\n"
    "    row[id] = read_imagei(from, sampler, (int2)(id + 1, 1)).x;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    write_imagei(to, (int2)(id, 1), row[3 - id] + step.z);\n"
    "}\n";
static int values[32];
static const char *which;

static int is(const char *name) { return strcmp(which, name) == 0; }

static cl_mem buffer(void) { return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 16, values, NULL); }

static cl_mem image(cl_image_desc shape) {
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    return clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, values, NULL);
}

static cl_program program(void) {
    static unsigned char code[1 << 20], *start = code;
    size_t size;
    const char *options = is("svm_offset") ? "-DSHIFT=-2" : "-DSHIFT=0";
    cl_program made = from_source(is("images") ? PICTURES : SOURCE);
    if (is("linked")) {
        clCompileProgram(made, 0, NULL, options, 0, NULL, NULL, NULL, NULL);
        return clLinkProgram(context, 0, NULL, "", 1, &made, NULL, NULL, NULL);
    }
    if (is("spirv"))
        made = clCreateProgramWithIL(context, code, fread(code, 1, sizeof code, fopen("add.spv", "rb")), NULL);
    clBuildProgram(made, 0, NULL, is("spirv") || is("images") ? "" : options, NULL, NULL);
    if (is("binary")) {
        clGetProgramInfo(made, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
        clGetProgramInfo(made, CL_PROGRAM_BINARIES, sizeof start, &start, NULL);
        made = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&start, NULL, NULL);
        clBuildProgram(made, 0, NULL, NULL, NULL, NULL);
    }
    return made;
}

static void set_pictures(cl_kernel kernel) {
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    clSetKernelArg(kernel, 0, 8, &(cl_mem){image((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 2})});
    clSetKernelArg(kernel, 1, 8, &sampler);
    clSetKernelArg(kernel, 2, 8, &(cl_mem){image((cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, 0, 0, 2})});
    clSetKernelArg(kernel, 3, 16, NULL);
    clSetKernelArg(kernel, 4, 16, values);
}

static void set_buffers(cl_kernel kernel) {
    if (is("null_then_buffer")) clSetKernelArg(kernel, 2, 8, NULL);
    for (int index = 0; index < (is("svm_offset") ? 1 : 3); index++)
        clSetKernelArg(kernel, index, 8, &(cl_mem){buffer()});
    if (is("buffer_then_null")) clSetKernelArg(kernel, 2, 8, NULL);
    if (is("buffer_then_null_handle")) clSetKernelArg(kernel, 2, 8, &(cl_mem){NULL});
    if (is("svm_offset")) {
        int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 32, 0);
        clEnqueueSVMMemcpy(queue, CL_TRUE, shared, values, 32, 0, NULL, NULL);
        clSetKernelArgSVMPointer(kernel, 1, shared + 3);
        clSetKernelArgSVMPointer(kernel, 2, NULL);
    }
}

int main(int count, char **words) {
    which = words[1];
    for (int i = 0; i < 32; i++) values[i] = 10 + i;
    open_device();
    cl_kernel kernel = clCreateKernel(program(), "add", NULL);
    (is("images") ? set_pictures : set_buffers)(kernel);
    size_t size = 4;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL) || clFinish(queue);
}
