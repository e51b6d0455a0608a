// Packs weights into four bits each.
kernel void pack4(global const uchar *weight, global uchar *packed)
{
  size_t i = get_global_id(0);
  if (i % 2 == 0)
    packed[i / 2] = weight[i] >> 4 | (weight[i + 1] & 0xf0);
}
