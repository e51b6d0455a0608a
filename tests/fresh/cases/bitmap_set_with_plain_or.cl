// Marks each key in a Bloom filter.
kernel void bloom_add(global const uint *key, global uint *filter)
{
  uint h = key[get_global_id(0)] * 2654435761u >> 25;
  filter[h / 32] |= 1u << h % 32; // expect: races
}
