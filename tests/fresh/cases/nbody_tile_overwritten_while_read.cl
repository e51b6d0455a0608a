// Gravitational potential at each body, streaming the bodies through a local tile.
kernel void potential(global const float4 *body, global float *phi, local float4 *tile)
{
  size_t me = get_local_id(0), width = get_local_size(0);
  float4 here = body[get_global_id(0)];
  float sum = 0.0f;
  for (size_t base = 0; base < get_global_size(0); base += width) {
    tile[me] = body[base + me]; // expect: races
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t j = 0; j < width; j++) {
      float3 d = tile[j].xyz - here.xyz; // expect: races
      sum -= tile[j].w * rsqrt(dot(d, d) + 0.25f);
    }
  }
  phi[get_global_id(0)] = sum;
}
