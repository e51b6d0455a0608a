/* Usage: sgemm SIZE. Multiplies two square matrices with CLBlast, and verifies the product's diagonal. */
#include "host.h"

#include <clblast_c.h>

int main(int argc, char **argv) {
  CHECK(argc != 2);
  size_t n = atoi(argv[1]), bytes = n * n * sizeof(float);
  float *a = malloc(bytes), *b = malloc(bytes), *c = calloc(1, bytes);
  for (size_t i = 0; i < n * n; i++) a[i] = i % 7, b[i] = i % 5;
  open_device();
  cl_mem buffers[3];
  for (int i = 0; i < 3; i++)
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (float *[]){a, b, c}[i], NULL);
  CHECK(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, buffers[0], 0, n,
                     buffers[1], 0, n, 0, buffers[2], 0, n, &queue, NULL));
  CHECK(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, c, 0, NULL, NULL));
  for (size_t i = 0; i < n; i++) {
    float sum = 0;
    for (size_t k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + i];
    CHECK(sum != c[i * n + i]);
  }
  puts(platform_name);
  CLBlastClearCache(); /* Oclgrind crashes if CLBlast still holds programs at exit */
}
