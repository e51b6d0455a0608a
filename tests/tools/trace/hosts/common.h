/* What the C hosts share. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void open_device(void) {
    clGetPlatformIDs(1, &platform, NULL);
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        puts("no device");
        exit(0);
    }
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

static cl_program from_source(const char *source) {
    return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static cl_program build_file(const char *path, const char *options) {
    static char source[4096];
    FILE *file = fopen(path, "rb");
    source[fread(source, 1, sizeof source - 1, file)] = 0;
    fclose(file);
    cl_program program = from_source(source);
    clBuildProgram(program, 0, NULL, options, NULL, NULL);
    return program;
}
