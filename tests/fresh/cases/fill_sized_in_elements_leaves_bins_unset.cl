// Adds each sample to its bin.
kernel void tally(global const uchar *sample, global float *bin)
{
  bin[get_global_id(0)] += sample[get_global_id(0)]; // expect: uninit
}
