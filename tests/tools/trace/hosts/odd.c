/* Programs that are wrong or unusual, each in its own way. The argument says which. */
#include "common.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_kernel scale(void) { return clCreateKernel(build_file("kernels.cl", "-cl-kernel-arg-info"), "scale", NULL); }

static cl_mem buffer(cl_mem_flags flags, size_t size) { return clCreateBuffer(context, flags, size, NULL, NULL); }

static void launch(cl_kernel kernel, cl_mem data, size_t whole, const size_t *part, cl_event *after) {
    static cl_mem group;
    int factor = 2;
    if (!group) group = buffer(CL_MEM_READ_WRITE, 4);
    clSetKernelArg(kernel, 0, sizeof data, &data);
    clSetKernelArg(kernel, 1, sizeof factor, &factor);
    clSetKernelArg(kernel, 2, sizeof group, &group);
    clSetKernelArg(kernel, 3, 4, NULL);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &whole, part, after != NULL, after, NULL);
}

static void mistakes(void) {
    char bytes[64];
    size_t whole = 10, big = 1 << 20;
    cl_event event;
    cl_mem data = buffer(CL_MEM_READ_WRITE, 40);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE, 1, &(cl_device_id){0}, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &(cl_device_id){0}, NULL);
    clCreateContextFromType(NULL, CL_DEVICE_TYPE_GPU, NULL, NULL, NULL);
    clGetDeviceInfo(device, CL_PLATFORM_NAME, sizeof bytes, bytes, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_PROFILE, 4, bytes, NULL);
    buffer(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4);
    buffer(CL_MEM_COPY_HOST_PTR, 4);
    buffer(CL_MEM_READ_WRITE, 0);
    clEnqueueReadBuffer(queue, buffer(CL_MEM_HOST_NO_ACCESS, 4), CL_TRUE, 0, 4, bytes, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, NULL, CL_TRUE, 0, 4, bytes, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, data, CL_TRUE, 0, 4, bytes, 1, NULL, NULL);
    clEnqueueCopyBuffer(queue, data, buffer(CL_MEM_READ_WRITE, 8), 0, 0, 16, 0, NULL, NULL);
    cl_context elsewhere = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    clEnqueueReadBuffer(queue, clCreateBuffer(elsewhere, 0, 4, NULL, NULL), CL_TRUE, 0, 4, bytes, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, data, CL_TRUE, 0, 4, bytes, 0, NULL, &event);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, bytes, NULL);
    clCreateKernel(from_source("kernel void unbuilt() {}"), "unbuilt", NULL);
    clCreateKernel(build_file("kernels.cl", "-cl-kernel-arg-info"), "sclae", NULL);
    cl_kernel kernel = scale();
    clSetKernelArg(kernel, 4, 4, bytes);
    clSetKernelArg(kernel, 1, 8, bytes);
    clSetKernelArg(kernel, 0, sizeof data, &data);
    clSetKernelArg(kernel, 3, 4, NULL);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &whole, NULL, 0, NULL, NULL);
    launch(kernel, data, whole, &(size_t){4}, NULL);
    launch(kernel, data, big, &big, NULL);
}

static void nulls(void) {
    size_t one[3] = {1, 1, 1}, zero[3] = {0};
    cl_mem data = buffer(CL_MEM_READ_WRITE, 256);
    cl_program program = build_file("kernels.cl", "");
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, &(cl_device_id){0}, NULL);
    clCreateContext(NULL, 1, &device, NULL, one, NULL);
    clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, NULL, NULL);
    clCreateImage(context, 0, NULL, &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 1, 1}, NULL, NULL);
    clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, NULL, NULL, NULL);
    clCreateProgramWithSource(context, 2, (const char *[]){"// one", NULL}, NULL, NULL);
    clCreateProgramWithSource(context, 0, (const char *[]){"// one"}, NULL, NULL);
    clCreateProgramWithBinary(context, 1, &device, one, (const unsigned char *[]){NULL}, NULL, NULL);
    clBuildProgram(program, 1, NULL, NULL, NULL, NULL);
    clCreateKernel(program, NULL, NULL);
    clEnqueueReadBuffer(queue, data, CL_TRUE, 0, 4, NULL, 0, NULL, NULL);
    clEnqueueReadBufferRect(queue, data, CL_TRUE, zero, zero, NULL, 0, 0, 0, 0, one, 0, NULL, NULL);
    clEnqueueFillBuffer(queue, data, NULL, 4, 0, 4, 0, NULL, NULL);
    clEnqueueMigrateMemObjects(queue, 1, NULL, 0, 0, NULL, NULL);
    clSetMemObjectDestructorCallback(data, NULL, NULL);
}

static void discard(cl_mem memory) {
    void *mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 32, 0, 0, 0, 0);
    memset(mapped, 0, 32);
    clEnqueueUnmapMemObject(queue, memory, mapped, 0, NULL, NULL);
}

/* Each discard here is sound: of an input, and of an output that has been read. */
static void refills(void) {
    cl_kernel kernel = scale();
    cl_mem input = buffer(CL_MEM_READ_WRITE, 32), output = buffer(CL_MEM_READ_WRITE, 32);
    for (int round = 0; round < 2; round++) {
        discard(input);
        launch(kernel, input, 8, NULL, NULL);
    }
    launch(kernel, output, 8, NULL, NULL);
    clEnqueueReadBuffer(queue, output, CL_TRUE, 0, 32, (char[32]){0}, 0, NULL, NULL);
    discard(output);
    clFinish(queue);
}

static void *query_often(void *unused) {
    for (int i = 0; i < 3000; i++) clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, 4, &(cl_uint){0}, NULL);
    return unused;
}

static void threads(void) {
    pthread_t started[3];
    for (int i = 0; i < 3; i++) pthread_create(&started[i], NULL, query_often, NULL);
    for (int i = 0; i < 3; i++) pthread_join(started[i], NULL);
}

static void forks(void) {
    if (fork() == 0) _exit(clGetPlatformInfo(platform, CL_PLATFORM_VENDOR, 0, NULL, &(size_t){0}));
    wait(NULL);
    clFinish(queue);
}

static void on_complete(cl_event event, cl_int status, void *flag) {
    clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, 4, &(cl_uint){0}, NULL);
    *(volatile int *)flag = 1;
}

static void gated(void) {
    volatile int done = 0;
    cl_event gate = clCreateUserEvent(context, NULL);
    clSetEventCallback(gate, CL_COMPLETE, on_complete, (void *)&done);
    launch(scale(), buffer(CL_MEM_READ_WRITE, 32), 8, NULL, &gate);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
    while (!done) usleep(1000);
    puts("finished");
}

static void wait_lists(void) {
    cl_event events[2];
    clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL);
    clEnqueueMarkerWithWaitList(queue, 0, NULL, &events[0]);
    events[1] = NULL;
    clEnqueueMarkerWithWaitList(queue, 2, events, NULL);
    clEnqueueMarkerWithWaitList(queue, 1, &events[0], &events[0]); /* last, as PoCL aborts */
}

static void crashes(void) { clSetKernelArg(scale(), 1, sizeof(int), (void *)16); }

static void on_message(const char *text, const void *private_info, size_t size, void *label) {
    printf("%s %s\n", (char *)label, text);
}

static void messages(void) {
    context = clCreateContext(NULL, 1, &device, on_message, "heard", NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    launch(scale(), buffer(CL_MEM_READ_WRITE, 4), 2, NULL, NULL);
    clFinish(queue);
}

static void mangled(void) {
    cl_program program = from_source("kernel void _Z4blurIfEvv() {}");
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    clEnqueueTask(queue, clCreateKernel(program, "_Z4blurIfEvv", NULL), 0, NULL, NULL);
    clFinish(queue);
}

static void spirv(void) {
    static char module[4096];
    clCreateProgramWithIL(context, module, fread(module, 1, sizeof module, fopen("module.spv", "rb")), NULL);
}

int main(int count, char **words) {
#define RUN(name) if (strcmp(words[1], #name) == 0) name()
    open_device();
    RUN(mistakes);
    RUN(nulls);
    RUN(refills);
    RUN(threads);
    RUN(forks);
    RUN(gated);
    RUN(wait_lists);
    RUN(crashes);
    RUN(messages);
    RUN(mangled);
    RUN(spirv);
}
