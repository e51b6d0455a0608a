// A tone curve: linear interpolation between knots, for inputs from 0 to 1 inclusive.
float curve(global const float *knot, int knots, float x)
{
  float place = x * (knots - 1);
  int below = (int)place;
  return mix(knot[below], knot[below + 1], place - below); // expect: mem
}

kernel void tone(global float *pixel, global const float *knot, int knots)
{
  pixel[get_global_id(0)] = curve(knot, knots, pixel[get_global_id(0)]);
}
