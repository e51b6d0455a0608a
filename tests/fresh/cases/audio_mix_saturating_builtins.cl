// Mixes two loud tracks with builtins that cannot overflow, and shorts that are promoted.
kernel void mix_tracks(global const int *a, global const int *b, global int4 *out)
{
  int x = a[get_global_id(0)], y = b[get_global_id(0)];
  short top = x >> 16;
  top += (short)(y >> 16);
  out[get_global_id(0)] = (int4)(add_sat(x, y), hadd(x, y), mad_sat(x, 3, y), top + (int)(abs_diff(x, y) >> 8));
}
