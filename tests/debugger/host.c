/* host FILE KERNEL LAUNCHES [crash]: launches a kernel on four groups of 64 keys, and prints what it wrote.
 * Work-items 140 and 169 get the same key. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 256 };

int main(int count, char **words) {
    static char text[1 << 16];
    static cl_int keys[ITEMS], results[ITEMS];
    const char *source = text;
    if (!fread(text, 1, sizeof text - 1, fopen(words[1], "r"))) return 3;
    for (int i = 0; i < ITEMS; i++) keys[i] = i * 37 % 257;
    keys[169] = keys[140];

    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL)) return 3;
    cl_kernel kernel = clCreateKernel(program, words[2], NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof results, results, NULL);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof keys, keys, NULL);
    clSetKernelArg(kernel, 0, sizeof out, &out);
    clSetKernelArg(kernel, 1, sizeof in, &in);
    size_t global = ITEMS, local = 64;
    for (int launch = 0; launch < atoi(words[3]); launch++)
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    if (clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof results, results, 0, NULL, NULL)) return 4;
    if (count > 4) abort();
    for (int i = 0; i < ITEMS; i++) printf("%d ", results[i]);
    return 0;
}
