// Square roots by Newton's method, iterated until they settle.
kernel void roots(global const float *a, global float *root)
{
  local int unsettled;
  float target = a[get_global_id(0)], x = target;
  for (int round = 0; round < 40; round++) {
    if (get_local_id(0) == 0)
      unsettled = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = 0.5f * (x + target / x);
    bool settled = fabs(x * x - target) < 0.001f * target;
    if (!settled)
      atomic_inc(&unsettled);
    barrier(CLK_LOCAL_MEM_FENCE);
    bool stop = unsettled == 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (stop)
      break;
  }
  root[get_global_id(0)] = x;
}
