/* A correct program that uses a little of everything. usual.py makes the same calls, and prints the same. */
#include "common.h"

static void print_text(const char *label, cl_uint name) {
    char text[4096];
    if (name < CL_DEVICE_TYPE)
        clGetPlatformInfo(platform, name, sizeof text, text, NULL);
    else
        clGetDeviceInfo(device, name, sizeof text, text, NULL);
    printf("%s: %s\n", label, text);
}

static void print_facts(void) {
    cl_device_type type;
    cl_uint units;
    print_text("PlatformName", CL_PLATFORM_NAME);
    print_text("PlatformVendor", CL_PLATFORM_VENDOR);
    print_text("PlatformVersion", CL_PLATFORM_VERSION);
    print_text("DeviceName", CL_DEVICE_NAME);
    print_text("DeviceVendor", CL_DEVICE_VENDOR);
    print_text("DeviceVersion", CL_DEVICE_VERSION);
    print_text("DeviceCVersion", CL_DEVICE_OPENCL_C_VERSION);
    print_text("DeviceExtensions", CL_DEVICE_EXTENSIONS);
    print_text("DriverVersion", CL_DRIVER_VERSION);
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    printf("DeviceType: %d\nDeviceMaxComputeUnits: %u\n", (int)type, units);

    cl_queue_properties wanted[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0}, got;
    cl_command_queue other = clCreateCommandQueueWithProperties(context, device, wanted, NULL);
    clGetCommandQueueInfo(other, CL_QUEUE_PROPERTIES, sizeof got, &got, NULL);
    printf("queue: %d\n", (int)got);
    clReleaseCommandQueue(other);
}

static void build_in_other_ways(cl_program program) {
    size_t size;
    cl_int status;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    const unsigned char *binary = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &status);
    printf("from binary: %d\n", status);

    cl_program part = from_source("kernel void nothing() {}");
    clCompileProgram(part, 0, NULL, "-DPART", 0, NULL, NULL, NULL, NULL);
    clLinkProgram(context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL);
}

int main(int count, char **words) {
    const char *extra = count > 1 ? words[1] : "";
    open_device();
    /* The environment may move as it grows, so let it grow before the driver's threads are reading it. */
    setenv("CLI_ENABLE_PERFORMANCE_TIMING", "1", 1);
    unsetenv("CLI_ENABLE_PERFORMANCE_TIMING");
    print_facts();
    cl_program program = build_file("kernels.cl", "-DUNUSED");
    cl_kernel scale = clCreateKernel(program, "scale", NULL), mirror = clCreateKernel(program, "mirror", NULL);

    int data[8] = {0, 1, 2, 3, 4, 5, 6, 7}, group = -1;
    unsigned char pixels[8][4] = {{10}, {11}, {12}, {13}, {14}, {15}, {16}, {17}};
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 4, 2};
    cl_mem numbers = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
    cl_mem sizes = clCreateBuffer(context, CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY, sizeof group, NULL, NULL);
    cl_mem from = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, NULL);
    cl_mem to = clCreateImage(context, CL_MEM_WRITE_ONLY, &format, &shape, NULL, NULL);
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);

    size_t whole = 8, part = 2, origin[3] = {0}, region[3] = {4, 2, 1};
    cl_event written;
    clEnqueueWriteBuffer(queue, numbers, CL_TRUE, 0, sizeof data, data, 0, NULL, &written);
    clSetKernelArg(scale, 0, sizeof numbers, &numbers);
    clSetKernelArg(scale, 2, sizeof sizes, &sizes);
    clSetKernelArg(scale, 3, 16, NULL);
    for (int factor = 2; factor <= 3; factor++) {
        if (factor == 3) setenv("CLI_ENABLE_PERFORMANCE_TIMING", "1", 1);
        clSetKernelArg(scale, 1, sizeof factor, &factor);
        clEnqueueNDRangeKernel(queue, scale, 1, NULL, &whole, &part, 1, &written, NULL);
        unsetenv("CLI_ENABLE_PERFORMANCE_TIMING");
    }
    clSetKernelArg(mirror, 0, sizeof from, &from);
    clSetKernelArg(mirror, 1, sizeof to, &to);
    clSetKernelArg(mirror, 2, sizeof sampler, &sampler);
    clEnqueueNDRangeKernel(queue, mirror, 2, origin, region, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, numbers, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, sizes, CL_TRUE, 0, sizeof group, &group, 0, NULL, NULL);
    clEnqueueReadImage(queue, to, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL);
    printf("data:");
    for (int i = 0; i < 8; i++) printf(" %d", data[i]);
    printf("\ngroup: %d\npixels:", group);
    for (int i = 0; i < 8; i++) printf(" %d", pixels[i][0]);
    printf("\n");
    fflush(stdout);

    if (strcmp(extra, "builds") == 0) build_in_other_ways(program);
    if (strcmp(extra, "fails") == 0) {
        cl_event failed = clCreateUserEvent(context, NULL);
        clSetUserEventStatus(failed, -5);
        clWaitForEvents(1, &failed);
        printf("too far: %d\n", clEnqueueReadBuffer(queue, numbers, CL_TRUE, 4, sizeof data, data, 0, NULL, NULL));
    }
    if (strcmp(extra, "leaks") == 0) clRetainMemObject(numbers);
    clReleaseEvent(written);
    clReleaseSampler(sampler);
    for (int i = 0; i < 4; i++) clReleaseMemObject((cl_mem[]){numbers, sizes, from, to}[i]);
    clReleaseKernel(scale);
    clReleaseKernel(mirror);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
