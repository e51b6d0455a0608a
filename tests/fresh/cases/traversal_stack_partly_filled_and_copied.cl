// Sums a binary tree with an explicit stack, which is saved and restored whole.
typedef struct { uchar depth; int node[8]; } Stack;

kernel void tree_sum(global const int *value, global int *sum, int nodes)
{
  Stack stack, saved;
  stack.depth = 0;
  stack.node[stack.depth++] = get_global_id(0);
  int total = 0;
  while (stack.depth) {
    saved = stack;
    int at = saved.node[--saved.depth];
    total += value[at];
    for (int child = 2 * at + 1; child <= 2 * at + 2 && child < nodes; child++)
      saved.node[saved.depth++] = child;
    stack = saved;
  }
  sum[get_global_id(0)] = total;
}
