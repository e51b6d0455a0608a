// One bug for each check. `clscope kernel examples/checks/races.sim` runs one of them.

kernel void smooth(global const float *in, global float *out)
{
    size_t i = get_global_id(0);
    out[i] = (in[i] + in[i + 1]) / 2;
}

typedef struct { int near[4]; int count; } Node;

kernel void connect(global Node *nodes, int links)
{
    size_t i = get_global_id(0);
    for (int k = 0; k <= links; k++) nodes[i].near[k] = k;
}

kernel void rebase(global int *v, int n)
{
    size_t i = get_global_id(0);
    if (i >= n) return;
    int base = v[get_group_id(0) * get_local_size(0)];
    barrier(CLK_GLOBAL_MEM_FENCE);
    v[i] -= base;
}

kernel void reduce(global const uint *in, global uint *sums, local uint *part)
{
    size_t me = get_local_id(0);
    part[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t gap = get_local_size(0) / 2; gap > 0; gap /= 2)
        if (me < gap) part[me] += part[me + gap];
    if (me == 0) sums[get_group_id(0)] = part[0];
}

kernel void histogram(global const uchar *pixels, global uint *counts)
{
    local uint bins[16];
    atomic_inc(&bins[pixels[get_global_id(0)] / 16]);
    barrier(CLK_LOCAL_MEM_FENCE);
    counts[get_global_id(0)] = bins[get_local_id(0)];
}

kernel void mean(global int *sums, global const int *counts)
{
    size_t i = get_global_id(0);
    sums[i] /= counts[i];
}
