/* Makes the calls that came after OpenCL 1.2, some wrongly. Its argument is a module with constant 7. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

static void CL_CALLBACK destroyed(cl_context context, void *data) {}

int main(int count, char **words) {
    static char module[4096];
    size_t length = fread(module, 1, sizeof module, fopen(words[1], "rb")), one = 1, lanes;
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    clSetContextDestructorCallback(context, destroyed, NULL);
    cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, profiled, NULL);
    cl_ulong device_time, host_time;
    clGetDeviceAndHostTimer(device, &device_time, &host_time);
    clGetHostTimer(device, NULL);

    int value = 21;
    cl_program program = clCreateProgramWithIL(context, module, length, NULL);
    clSetProgramSpecializationConstant(program, 6, sizeof value, &value);
    clSetProgramSpecializationConstant(program, 7, 1, &value);
    clSetProgramSpecializationConstant(program, 7, sizeof value, &value);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    value = 5; /* too late for the build */
    clSetProgramSpecializationConstant(program, 7, sizeof value, &value);

    clCreateBufferWithProperties(context, (cl_mem_properties[]){0x7777, 1, 0}, 0, sizeof value, NULL, NULL);
    cl_mem buffer = clCreateBufferWithProperties(context, NULL, 0, sizeof value, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL, sizeof lanes, &lanes, NULL);
    clEnqueueNDRangeKernel(queue, clCloneKernel(kernel, NULL), 1, NULL, &one, &one, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    printf("result: %d\n", value);
    clCreatePipe(context, 0, 4, 4, NULL, NULL);
}
