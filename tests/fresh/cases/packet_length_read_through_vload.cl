// Each six-byte packet has a two-byte tag and then a four-byte length.
kernel void lengths(global const uchar *packet, global uint *length)
{
  global const uchar *field = packet + get_global_id(0) * 6 + 2;
  length[get_global_id(0)] = as_uint(vload4(0, field));
}
