// One round of connected components on a ring; whoever changes a label raises the same flag.
kernel void propagate(global const uint *label, global uint *next, global uchar *changed)
{
  uint i = get_global_id(0), n = get_global_size(0);
  uint least = min(label[i], min(label[(i + 1) % n], label[(i + n - 1) % n]));
  next[i] = least;
  if (least != label[i])
    *changed = 1;
}
