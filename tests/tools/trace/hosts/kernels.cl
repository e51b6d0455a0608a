#ifndef BIAS
#define BIAS 0
#endif

kernel void scale(global int *data, int factor, global int *group, local int *spare)
{
    data[get_global_id(0)] = data[get_global_id(0)] * factor + BIAS;
    if (get_global_id(0) == 0)
        *group = get_local_size(0);
}

kernel void mirror(read_only image2d_t from, write_only image2d_t to, sampler_t sampler)
{
    int x = get_global_id(0), y = get_global_id(1);
    write_imageui(to, (int2)(x, y), read_imageui(from, sampler, (int2)(2 - x, y)));
}
