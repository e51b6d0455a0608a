// Two work-items share a particle: one moves it along x and the other along y.
kernel void drift(global float2 *place, float step)
{
  size_t p = get_global_id(0);
  if (get_global_id(1) == 0)
    place[p].x += step;
  else
    place[p].y -= step;
}
