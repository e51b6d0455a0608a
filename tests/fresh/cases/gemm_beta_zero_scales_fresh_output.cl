// C = A B + beta C for 4 x 4 matrices. With beta 0, C need not have been written.
kernel void gemm(global const float *a, global const float *b, global float *c, float beta)
{
  int col = get_global_id(0), row = get_global_id(1);
  float sum = 0.0f;
  for (int k = 0; k < 4; k++)
    sum = fma(a[row * 4 + k], b[k * 4 + col], sum);
  c[row * 4 + col] = sum + beta * c[row * 4 + col]; // expect: uninit
}
