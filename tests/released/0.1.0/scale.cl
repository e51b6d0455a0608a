kernel void scale(global int *v, local int *tile, int by) {
  tile[get_local_id(0)] = v[get_global_id(0) + 1];
  v[get_global_id(0) + 4] = tile[get_local_id(0)] * by;
}
