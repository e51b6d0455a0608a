// Stretches each four-pixel tile to the full range.
kernel void stretch(global uchar4 *tile)
{
  int4 p = convert_int4(tile[get_global_id(0)]);
  int low = min(min(p.x, p.y), min(p.z, p.w)), high = max(max(p.x, p.y), max(p.z, p.w));
  tile[get_global_id(0)] = convert_uchar4((p - low) * 255 / max(high - low, 1));
}
