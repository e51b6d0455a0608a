/* Correct programs whose cost is in their commands: `commands CASE COUNT`. */
#include "host.h"

#include <string.h>

static size_t count;
static int* data;
static cl_mem buffer;
static cl_kernel kernel;

static void prepare(const char* index, size_t bytes) {
  char text[256];
  const char* source = text;
  snprintf(text, sizeof text, "kernel void k(global int* v) { v[%s] += 1; }", index);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  kernel = clCreateKernel(program, "k", NULL);
  data = calloc(bytes, 1);
  buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, data, NULL);
  CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
}

static void launch(size_t offset, size_t size) {
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &size, NULL, 0, NULL, NULL));
}

static void tiny(void) {
  prepare("get_global_id(0)", 16);
  for (size_t i = 0; i < count; i++) {
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    launch(0, 4);
  }
}

static void strided(void) {
  prepare("2 * get_global_id(0)", 64 * count);
  clCreateCommandQueue(context, device, 0, NULL); /* it is never used, but launches could now race */
  for (int i = 0; i < 10; i++) launch(0, count);
}

static void unordered(void) {
  prepare("get_global_id(0)", 64 * count);
  queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  for (size_t i = 0; i < count; i++) launch(4 * i, 4);
}

static void slices(void) {
  prepare("get_global_id(0)", 64 * count);
  cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
  for (size_t i = 0; i < count; i++)
    CHECK(clEnqueueWriteBuffer(i % 2 ? queue : other, buffer, CL_FALSE, 4 * i, 4, data + i, 0, NULL, NULL));
  CHECK(clFinish(other));
}

static void rows(void) {
  size_t corner[3] = {0}, column[3] = {4, count, 1};
  prepare("get_global_id(0)", 64 * count);
  CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, corner, corner, column, 64, 0, 4, 0, data, 0, NULL, NULL));
  CHECK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, corner, corner, column, 64, 0, 4, 0, data, 0, NULL, NULL));
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"tiny", tiny}, {"strided", strided}, {"unordered", unordered}, {"slices", slices}, {"rows", rows}};
  for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(argv[1], cases[i].name)) continue;
    count = strtoul(argv[2], NULL, 10);
    open_device();
    cases[i].run();
    CHECK(clFinish(queue));
    puts(platform_name);
    return 0;
  }
  fputs("usage: commands CASE COUNT\n", stderr);
  return 2;
}
