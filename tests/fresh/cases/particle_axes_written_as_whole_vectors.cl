// Two work-items share a particle: one moves it along x and the other along y.
kernel void drift(global float2 *place, float step)
{
  size_t p = get_global_id(0);
  if (get_global_id(1) == 0)
    place[p] += (float2)(step, 0.0f); // expect: races
  else
    place[p] -= (float2)(0.0f, step); // expect: races
}
