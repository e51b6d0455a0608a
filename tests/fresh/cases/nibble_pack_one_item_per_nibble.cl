// Packs weights into four bits each.
kernel void pack4(global const uchar *weight, global uchar *packed)
{
  size_t i = get_global_id(0);
  packed[i / 2] |= (weight[i] >> 4) << (i % 2 * 4); // expect: races
}
