// Stages two operands in local memory; the second is needed only in one mode.
kernel void staged_add(global const int *a, global const int *b, global int *out, int use_b)
{
  local int la[4], lb[4];
  size_t base = get_group_id(0) * 4, me = get_local_id(0);
  event_t e = async_work_group_copy(la, a + base, 4, 0);
  async_work_group_copy(lb, b + base, 4, e);
  wait_group_events(1, &e);
  out[base + me] = la[me] + (use_b ? lb[me] : 0);
}
