// Work-efficient exclusive scan of 16 values, which also gives their total.
kernel void blelloch(global int *data, global int *total)
{
  local int t[16];
  int me = get_local_id(0), gap = 1;
  vstore2(vload2(me, data), me, t);
  for (int active = 8; active > 0; active /= 2, gap *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < active)
      t[gap * (2 * me + 2) - 1] += t[gap * (2 * me + 1) - 1];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 7)
    *total = t[15]; // expect: races
  if (me == 0)
    t[15] = 0; // expect: races
  for (int active = 1; active < 16; active *= 2) {
    gap /= 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < active) {
      int left = gap * (2 * me + 1) - 1, right = left + gap, kept = t[left];
      t[left] = t[right];
      t[right] += kept;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore2(vload2(me, t), me, data);
}
