// Applies a gain to samples, both in Q16.16.
kernel void gain(global int *sample, int factor)
{
  size_t i = get_global_id(0);
  sample[i] = sample[i] * factor >> 16; // expect: overflow
}
