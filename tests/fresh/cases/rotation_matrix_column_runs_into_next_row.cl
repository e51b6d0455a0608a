// The trace of the product of a 3 x 3 matrix with itself, less its last row.
kernel void partial_trace(global const float *in, global float *out)
{
  float m[3][3], sum = 0.0f;
  for (int i = 0; i < 9; i++)
    m[i / 3][i % 3] = in[get_global_id(0) * 9 + i];
  for (int r = 0; r < 2; r++)
    for (int c = 0; c <= 3; c++)
      sum += m[r][c] * m[c % 3][r]; // expect: mem
  out[get_global_id(0)] = sum;
}
