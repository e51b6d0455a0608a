// Shades each ray by where it meets a unit circle.
typedef struct { float depth; int material; } Hit;

bool intersect(float height, Hit *hit)
{
  if (fabs(height) > 1.0f)
    return false;
  hit->depth = sqrt(1.0f - height * height);
  hit->material = height > 0.0f;
  return true;
}

kernel void shade(global const float *height, global float *colour)
{
  Hit hit;
  bool met = intersect(height[get_global_id(0)], &hit);
  float value = 0.0f;
  if (met && hit.material == 1)
    value = hit.depth;
  colour[get_global_id(0)] = value;
}
