// Fetches a matrix column with a strided async copy, and doubles it.
kernel void column(global const float *matrix, global float *out, local float *col)
{
  size_t rows = get_local_size(0), columns = get_num_groups(0), me = get_local_id(0);
  event_t fetched = 0;
  fetched = async_work_group_strided_copy(col, matrix + get_group_id(0), rows, columns, 0);
  wait_group_events(1, &fetched);
  out[get_global_id(0)] = 2.0f * col[me];
}
