/* What the C hosts share: a queue on the first device. */
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
  if (call) fprintf(stderr, "%s failed\n", #call), exit(1)

static char platform_name[256];
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void open_device(void) {
  cl_platform_id platform;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
}
