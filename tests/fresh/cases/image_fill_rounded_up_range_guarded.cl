// Paints a gradient. The range is rounded up to whole groups.
kernel void gradient(write_only image2d_t canvas)
{
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (any(at >= get_image_dim(canvas)))
    return;
  write_imagef(canvas, at, (float4)(at.x, at.y, 0.0f, 1.0f));
}
