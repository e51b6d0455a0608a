// Halves an image with a tent filter.
constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void halve(read_only image2d_t big, write_only image2d_t small)
{
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 2.0f * read_imagef(big, EDGE, at);
  sum += read_imagef(big, EDGE, at - (int2)(1, 0)) + read_imagef(big, EDGE, at + (int2)(1, 0));
  if (all(at % 2 == 0))
    write_imagef(small, at / 2, sum / 4.0f);
}
