/* The race check's part in the end of an async copy. */
#include "race_cells.h"

/* Marks the accesses of an async copy as complete, by changing their time. A complete copy has time 0, which is
 * before every epoch. With hand-offs it has the time of its wait, so that an earlier hand-off does not cover it. */
void complete_copy_cells(WorkerState *worker, u64 site, ObjectAddress place, u64 size, u64 class) {
  const ObjectRow *object = place.object;
  LaunchPlan *plan = worker->plan;
  if (!object->classes) return;
  u64 in_flight = worker->group_stamp | time_mask(plan) | site << SITE_SHIFT | BY_COPY;
  u64 *cells = cells_at(worker, object, place.offset), plane = object->plane;
  u64 time_filter = ~time_mask(plan) | (object->is_handed_off ? worker->now : 0);
#define COMPLETE(cell) if (((cell) & ~(u64)(HAS_SECOND | SPANS_GROUPS)) == in_flight) (cell) &= time_filter
  for (u64 count = size >> object->granule_shift; count; count--, cells++) {
    u64 written = lock(worker, fenced_of(object), cells);
    u64 *latest = class == WRITE ? &written : cells + 2 * class * plane, *second = cells + (2 * class + 1) * plane;
    COMPLETE(*latest);
    if (*latest & HAS_SECOND && !object->is_handed_off) COMPLETE(*second);
    for (u64 link = *latest & HAS_SECOND && object->is_handed_off ? *second : 0; link;
         link = link_at(plan, link)->next)
      COMPLETE(link_at(plan, link)->cell);
    if (class == WRITE && (written & ~(u64)(HAS_SECOND | SPANS_GROUPS)) != (in_flight & time_filter))
      COMPLETE(cells[REPLACED_PLANE * plane]);
    unlock(cells, written);
  }
}
