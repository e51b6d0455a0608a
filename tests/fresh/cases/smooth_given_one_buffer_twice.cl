// The sum of each element and its right-hand neighbour.
kernel void smooth(global const int *in, global int *out)
{
  size_t i = get_global_id(0);
  out[i] = in[i] + in[(i + 1) % get_global_size(0)]; // expect: races
}
