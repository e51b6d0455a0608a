// y = a x + y, launched with y as a write-only buffer.
kernel void axpy(float a, global const float *x, global float *y)
{
  size_t i = get_global_id(0);
  y[i] = mad(a, x[i], y[i]); // expect: mem
}
