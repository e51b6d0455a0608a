// Backward differences; the first element has no neighbour.
kernel void difference(global const int *in, global int *out)
{
  uint i = get_global_id(0);
  int before = i - 1 >= 0 ? in[i - 1] : 0; // expect: mem
  out[i] = in[i] - before;
}
