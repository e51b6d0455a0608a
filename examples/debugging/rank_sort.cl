// Each group sorts its keys: a key's rank is the slot that it goes to.
int rank_of(int key, local const int *keys) {
  int rank = 0;
  for (int other = 0; other < get_local_size(0); other++)
    rank += keys[other] < key;
  return rank;
}

kernel void rank_sort(global int *order, global const int *input) {
  local int keys[64];
  int me = get_local_id(0);
  int base = get_group_id(0) * get_local_size(0);
  int key = input[base + me];
  keys[me] = key;
  barrier(CLK_LOCAL_MEM_FENCE);

  int rank = rank_of(key, keys);
  order[base + rank] = me;
}
