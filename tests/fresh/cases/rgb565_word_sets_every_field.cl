// Builds an RGB565 pixel one field at a time.
void put(ushort *word, int shift, int bits, uint value)
{
  uint mask = ((1u << bits) - 1) << shift;
  *word = (*word & ~mask) | (value << shift & mask);
}

kernel void to_565(global const uchar4 *in, global ushort *out)
{
  uchar4 p = in[get_global_id(0)];
  ushort word;
  put(&word, 0, 5, p.z >> 3);
  put(&word, 5, 6, p.y >> 2);
  put(&word, 11, 5, p.x >> 3);
  out[get_global_id(0)] = word;
}
