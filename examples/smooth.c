/* Smooths a signal with a kernel whose guard is off by one, so that it reads a sample past the end.
 *
 *     cc -g examples/smooth.c -lOpenCL -o smooth && clscope run -- ./smooth
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 1000, GROUP = 64 };

static const char *source =
    "kernel void smooth(global const float *signal, global float *out, int count) {\n"
    "  int i = get_global_id(0);\n"
    "  if (i >= count) return;\n"
    "  float left = i > 0 ? signal[i - 1] : signal[i];\n"
    "  float right = i < count ? signal[i + 1] : signal[i];\n" /* the bug: it should be i + 1 < count */
    "  out[i] = (left + 2 * signal[i] + right) / 4;\n"
    "}\n";

static void check(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with %d\n", what, status);
    exit(3);
}

int main(void) {
    static float signal[SAMPLES], smoothed[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) signal[i] = (float)(i % 10);

    cl_platform_id platform;
    cl_device_id device;
    cl_int status, count = SAMPLES;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making the context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "building");
    cl_kernel kernel = clCreateKernel(program, "smooth", &status);

    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof signal, signal, &status);
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof smoothed, NULL, &status);
    clSetKernelArg(kernel, 0, sizeof in, &in);
    clSetKernelArg(kernel, 1, sizeof out, &out);
    clSetKernelArg(kernel, 2, sizeof count, &count);
    size_t local = GROUP, global = (SAMPLES + GROUP - 1) / GROUP * GROUP;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL), "launching");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof smoothed, smoothed, 0, NULL, NULL), "reading");
    printf("the last sample is %g, and should be 8.75\n", smoothed[SAMPLES - 1]);

    clReleaseMemObject(in);
    clReleaseMemObject(out);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
