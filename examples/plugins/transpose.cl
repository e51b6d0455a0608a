kernel void transpose(global const float *in, global float *out)
{
  size_t x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
  float value = in[y * n + x];
  out[x * n + y] = value;
}
