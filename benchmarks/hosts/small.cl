kernel void reverse(global int* data) {
  local int tile[16];
  size_t me = get_local_id(0);
  tile[me] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = tile[15 - me];
}
