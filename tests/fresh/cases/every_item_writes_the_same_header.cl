// Copies records behind a header that holds their number.
kernel void with_header(global const int *in, global int *out)
{
  out[0] = get_global_size(0); // expect: uniform-writes
  out[1 + get_global_id(0)] = in[get_global_id(0)];
}
