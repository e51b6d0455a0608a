// The luminance of each pixel.
kernel void luminance(read_only image2d_t picture, global float *luma)
{
  int x = get_global_id(0), y = get_global_id(1);
  float4 p = read_imagef(picture, (int2)(x, y)); // expect: uninit
  luma[y * get_image_width(picture) + x] = dot(p.xyz, (float3)(0.299f, 0.587f, 0.114f)); // expect: uninit
}
