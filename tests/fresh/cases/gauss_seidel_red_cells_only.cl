// One in-place relaxation sweep over the interior of a 10 x 10 grid.
kernel void relax(global float *u, int colour)
{
  int x = get_global_id(0) + 1, y = get_global_id(1) + 1, at = y * 10 + x;
  if (((x + y) & 1) == colour)
    u[at] = 0.25f * (u[at - 1] + u[at + 1] + u[at - 10] + u[at + 10]) + 1.0f;
}
