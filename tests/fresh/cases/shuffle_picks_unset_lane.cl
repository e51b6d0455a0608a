// Expands grey and alpha to RGBA with a shuffle.
kernel void expand(global const uint2 *in, global uint4 *out)
{
  uint4 wide;
  wide.xy = in[get_global_id(0)];
  out[get_global_id(0)] = shuffle(wide, (uint4)(0, 0, 0, 3)); // expect: uninit
}
