/* Goes through the rows of a box of bytes, for the API's rectangles and images. */
#include "runtime.h"

/* A `ByteRegion` of _host/opencl/regions.py. */
typedef struct {
  u64 start, width, rows, slices, row_pitch, slice_pitch;
} Box;

static u64 row_start(const Box *box, u64 slice, u64 row) {
  return box->start + slice * box->slice_pitch + row * box->row_pitch;
}

/* Copies between two boxes of one shape, whose starts are addresses. A source with no pitches repeats one row. */
EXPORT void copy_rows(const Box *to, const Box *from) {
  for (u64 slice = 0; slice < to->slices; slice++)
    for (u64 row = 0; row < to->rows; row++)
      memmove((void *)row_start(to, slice, row), (void *)row_start(from, slice, row), to->width);
}

/* Gives `edges` the start and the end of each row. */
EXPORT void list_rows(const Box *box, u64 *edges) {
  for (u64 slice = 0; slice < box->slices; slice++)
    for (u64 row = 0; row < box->rows; row++, edges += 2)
      edges[0] = row_start(box, slice, row), edges[1] = edges[0] + box->width;
}

/* Finds the first bytes that two ascending lists of spans share, and returns whether there are any. */
EXPORT u64 first_shared(const u64 *one, u64 one_count, const u64 *other, u64 other_count, u64 shared[2]) {
  for (const u64 *one_end = one + 2 * one_count, *other_end = other + 2 * other_count;
       one < one_end && other < other_end;) {
    shared[0] = one[0] > other[0] ? one[0] : other[0];
    shared[1] = one[1] < other[1] ? one[1] : other[1];
    if (shared[0] < shared[1]) return true;
    if (one[1] <= other[1]) one += 2;
    else other += 2;
  }
  return false;
}
