/* A host that misuses its memory in the way that its argument names. Each wrong line says what is found. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 1024, LARGE = 1 << 16 };
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static volatile int sink;
static sigjmp_buf recovery;

static int *map(cl_bool blocking, cl_map_flags flags, size_t count) {
    return clEnqueueMapBuffer(queue, buffer, blocking, flags, 0, count * sizeof(int), 0, NULL, NULL, NULL);
}

static void unmap(int *pointer) { clEnqueueUnmapMemObject(queue, buffer, pointer, 0, NULL, NULL); }

static void read_into(int *target, cl_bool blocking, size_t count) {
    clEnqueueReadBuffer(queue, buffer, blocking, 0, count * sizeof(int), target, 0, NULL, NULL);
}

static void recover(int number) { siglongjmp(recovery, number); }

static void expect(int condition) {
    if (!condition) exit(3);
}

/* Has a fault handler of its own, gives its memory to system calls, and keeps a string beside a read's target. */
static void correct(void) {
    struct {
        char name[8];
        int target[4];
    } both = {"name"};
    signal(SIGSEGV, recover);
    int *view = map(CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 5), ends[2];
    if (!sigsetjmp(recovery, 1) && !getenv("NO_FAULT")) expect(*(volatile int *)8);
    clFinish(queue);
    expect(pipe(ends) == 0 && write(ends[1], view + 3, 4) == 4 && read(ends[0], view + 1, 4) == 4);
    unmap(view);
    read_into(both.target, CL_FALSE, 4);
    expect(strlen(both.name) == 4);
    clFinish(queue);
    expect(both.target[1] == 3);

    struct {
        char tag;
        int value;
    } *padded = malloc(sizeof *padded);
    padded->tag = padded->value = 1;
    clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof *padded, padded, 0, NULL, NULL);
    int *large = malloc(LARGE * sizeof *large);
    read_into(large, CL_TRUE, LARGE);
    expect(large[LARGE - 1] == LARGE - 1);
    const char *source = strdup("kernel void k(void) {}");
    expect(clCreateProgramWithSource(context, 1, &source, NULL, NULL) != NULL);
}

int main(int count, char **arguments) {
    static int values[LARGE];
    cl_device_id device;
    cl_platform_id platform;
    for (int i = 0; i < LARGE; i++) values[i] = i;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    int *view, *target = malloc(COUNT * sizeof *target);
#define CASE(name) if (strcmp(arguments[1], name) == 0)
    CASE("correct") correct();
    CASE("stale") {
        unmap(view = map(CL_TRUE, CL_MAP_WRITE, COUNT));
        map(CL_TRUE, CL_MAP_WRITE, COUNT);
        view[3] = 1; /* stale: use-after-unmap */
        view[4] = 1;
    }
    CASE("released") {
        view = map(CL_TRUE, CL_MAP_READ, COUNT);
        clReleaseMemObject(buffer);
        memcpy(target, view, count * 100); /* released: use-after-unmap */
    }
    CASE("given") {
        unmap(view = map(CL_TRUE, CL_MAP_WRITE, COUNT));
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, view, 0, NULL, NULL); /* given: use-after-unmap */
    }
    CASE("written") {
        view = map(CL_TRUE, CL_MAP_READ, COUNT);
        view[7] += 1; /* written: write-to-read-map */
        unmap(view);
    }
    CASE("past") {
        view = map(CL_TRUE, CL_MAP_READ, COUNT);
        sink = view[COUNT]; /* past: outside-map */
    }
    CASE("just-past") {
        view = map(CL_TRUE, CL_MAP_WRITE, 5);
        view[5] = 1; /* just-past: outside-map */
        unmap(view);
    }
    CASE("early-map") {
        view = map(CL_FALSE, CL_MAP_READ, COUNT);
        sink = view[9]; /* early-map: early-use */
    }
    CASE("early-read") {
        read_into(target, CL_FALSE, COUNT);
        if (target[COUNT - 1] != COUNT - 1) puts("poison"); /* early-read: early-use */
        clFinish(queue);
    }
    CASE("unwritten") {
        buffer = clCreateBuffer(context, 0, 8, NULL, NULL);
        clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, values, 0, NULL, NULL);
        read_into(target, CL_TRUE, 2);
        expect(target[0] == 0);
        if (target[1]) puts("not zero"); /* unwritten: unwritten-output */
    }
    CASE("crash") {
        map(CL_TRUE, CL_MAP_READ, COUNT);
        sink = *(volatile int *)8;
    }
    return 0;
}
