/* Times a tiny launch and a query. Each is the median of batches. */
#include "host.h"

#include <time.h>

enum { BATCHES = 21, TURNS = 200 };
static cl_kernel kernel;
static int launches;

static void launch(void) {
  size_t one = 1;
  launches++;
  CHECK(clSetKernelArg(kernel, 1, sizeof launches, &launches));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
  CHECK(clFinish(queue));
}

static void query(void) {
  cl_uint count;
  CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
}

static double microseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) { return *(const double *)a < *(const double *)b ? -1 : 1; }

static double median(void (*action)(void)) {
  double times[BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    double start = microseconds();
    for (int turn = 0; turn < TURNS; turn++) action();
    times[batch] = (microseconds() - start) / TURNS;
  }
  qsort(times, BATCHES, sizeof *times, ascending);
  return times[BATCHES / 2];
}

int main(void) {
  open_device();
  const char *source = "kernel void put(global int* out, int value) { *out = value; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  kernel = clCreateKernel(program, "put", NULL);
  cl_mem out = clCreateBuffer(context, 0, sizeof(int), NULL, NULL);
  CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
  double loop = median(launch);
  int last;
  CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof last, &last, 0, NULL, NULL) || last != launches);
  printf("{\"platform\": \"%s\", \"loop_us\": %f, \"query_us\": %f}\n", platform_name, loop, median(query));
}
