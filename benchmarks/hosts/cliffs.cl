/* Correct kernels whose cost is in their output, their hand-offs or their launch file. */

kernel void prints(global int *unused, global int *also_unused)
{
    printf("%d %f\n", (int)get_global_id(0), get_global_id(0) * 0.5f);
}

kernel void one_lock(global int *table, global int *lock)
{
    uint slot = ((uint)get_global_id(0) * 2654435761u >> 8) % (get_global_size(0) / 4);
    for (bool done = false; !done;)
        if (!atomic_cmpxchg(lock, 0, 1)) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            table[slot] += 1;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            done = true;
        }
}

kernel void chain(global int *values, global int *ready)
{
    int id = get_global_id(0), sum = 1;
    if (id) {
        while (!atomic_or(ready + id - 1, 0)) {}
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        sum = values[id - 1] ^ values[0] ^ values[id / 2];
    }
    values[id] = sum;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(ready + id, 1);
}

kernel void listed(global int *values, global int *unused) { values[get_global_id(0)] += 1; }
