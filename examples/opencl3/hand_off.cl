// The group that takes the last ticket adds up what every group has found.
kernel void total(global int *parts, global atomic_uint *tickets, global int *sum)
{
    parts[get_group_id(0)] = get_group_id(0) + 1;
    if (atomic_fetch_add_explicit(tickets, 1, memory_order_relaxed) == 1)
        *sum = parts[0] + parts[1];
}
