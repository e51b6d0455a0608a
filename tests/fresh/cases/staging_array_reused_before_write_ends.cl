// Two stages of a pipeline.
kernel void produce(global int *middle)
{
  middle[get_global_id(0)] = get_global_id(0) + 1;
}

kernel void consume(global const int *middle, global int *out)
{
  out[get_global_id(0)] = 2 * middle[get_global_id(0)];
}
