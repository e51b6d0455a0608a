// Softmax of one short row in each group.
kernel void softmax(global const float *in, global float *out, local float *e, uint columns)
{
  uint c = get_local_id(0), row = get_group_id(0) * columns;
  if (c < columns) {
    e[c] = exp(in[row + c]);
    barrier(CLK_LOCAL_MEM_FENCE); // expect: divergence
    float sum = 0.0f;
    for (uint j = 0; j < columns; j++)
      sum += e[j];
    out[row + c] = e[c] / sum;
  }
}
