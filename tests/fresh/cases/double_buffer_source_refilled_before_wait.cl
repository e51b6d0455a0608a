// Squares blocks in local memory and streams them out with async copies.
kernel void stream_squares(global const int *in, global int *out, int blocks)
{
  local int stage[8];
  int me = get_local_id(0);
  event_t sent = 0;
  for (int b = 0; b < blocks; b++) {
    int v = in[b * 8 + me];
    stage[me] = v * v; // expect: races
    if (b > 0)
      wait_group_events(1, &sent);
    barrier(CLK_LOCAL_MEM_FENCE);
    sent = async_work_group_copy(out + b * 8, stage, 8, 0); // expect: races
  }
  wait_group_events(1, &sent);
}
