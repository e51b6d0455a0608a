// Correct kernels in OpenCL C 3.0, one for each feature. workloads.py launches and verifies them.

float dot_product(const float* a, const float* b, int count) {
  float sum = 0;
  for (int k = 0; k < count; k++) sum += a[k] * b[k];
  return sum;
}

void scale_into(float* to, const float* from, int count, float factor) {
  for (int k = 0; k < count; k++) to[k] = from[k] * factor;
}

// Each helper is given global, local and private memory.
kernel void generic_helpers(global float* out, global const float* rows, global const float* weights) {
  local float shared[16];
  float own[16];
  if (get_local_id(0) == 0) scale_into(shared, weights, 16, 2);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float* row = rows + 16 * get_global_id(0);
  scale_into(own, row, 16, 0.5f);
  out[get_global_id(0)] = dot_product(own, shared, 16) + dot_product(row, row, 16);
}
