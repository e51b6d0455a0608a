/* The race check's entry points, which kernels call at each watched access.
 *
 * Most accesses are to granules that no other work-item is using. Those are settled here: recorded, with no search
 * for a race. races.c checks the rest. */
#include "race_cells.h"

/* Says whether a cell stands for at most one access that still matters, and that one is ordered before this. */
INLINE bool is_alone(const WorkerState *worker, u64 fenced, u64 stamp, u64 cell) {
  return is_outdated(worker, fenced, cell) || (!(cell & HAS_SECOND) && plainly_ordered(worker, fenced, stamp, cell));
}

INLINE bool has_only_plain_accesses(const ObjectRow *object) { return object->classes < 1 << ATOMIC_WRITE; }

/* Records a read of one granule if it plainly races with nothing, and says whether it did. */
INLINE bool settle_read(WorkerState *worker, u64 fenced, u64 stamp, u64 *cells, u64 plane) {
  u64 *read = cells + 2 * READ * plane, earlier = __atomic_load_n(read, __ATOMIC_RELAXED);
  /* Two groups' reads already conflict with any write, so a much-read granule needs no lock. */
  if (earlier & SPANS_GROUPS && earlier >= worker->floor[fenced] &&
      __atomic_load_n(cells, __ATOMIC_RELAXED) < worker->floor[fenced])
    return true;
  u64 written = lock(worker, fenced, cells);
  bool settled = is_alone(worker, fenced, stamp, written) && is_alone(worker, fenced, stamp, *read);
  if (LIKELY(settled)) *read = stamp;
  unlock(cells, written);
  return settled;
}

/* Makes and records a write of one granule if it plainly races with nothing, and says whether it did. */
INLINE bool settle_write(WorkerState *worker, u64 fenced, u64 stamp, u64 *cells, const ObjectRow *object, u8 *address,
                         const u8 *value, u64 granule) {
  u64 written = lock(worker, fenced, cells);
  bool unread = !(object->classes >> READ & 1) || is_alone(worker, fenced, stamp, cells[2 * READ * object->plane]);
  if (UNLIKELY(!unread || !is_alone(worker, fenced, stamp, written))) return unlock(cells, written), false;
  if (!is_outdated(worker, fenced, written)) {
    const LaunchPlan *plan = worker->plan;
    bool changes = memcmp(address, value, granule);
    if (folded_mask(plan) && !((written ^ stamp) >> plan->item_shift) && !(written & BY_COPY)) {
      stamp |= changes ? (site_in(plan, written) + 1) << plan->folded_shift : written & folded_mask(plan);
    } else {
      written = unfold(worker, fenced, written, cells + REPLACED_PLANE * object->plane);
      if (changes) cells[REPLACED_PLANE * object->plane] = written;
    }
  }
  memcpy(address, value, granule);
  return unlock(cells, stamp), true;
}

EXPORT void watch_read(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size) {
  const ObjectRow *object = &worker->plan->objects[number];
  if (!object->classes) return;
  u64 done = 0, granule = (u64)1 << object->granule_shift;
  if (LIKELY(has_only_plain_accesses(object))) {
    u64 fenced = fenced_of(object), stamp = stamp_at(worker, at), *cells = cells_at(worker, object, offset);
    for (; done + granule <= size && settle_read(worker, fenced, stamp, cells, object->plane); cells++) done += granule;
  }
  if (UNLIKELY(done < size)) watch_rest(worker, at, number, offset, size, done, NULL, NULL);
}

EXPORT void watch_write(WorkerState *worker, SiteAndItem at, u64 number, u8 *address, u64 size, const u8 *value) {
  const ObjectRow *object = &worker->plan->objects[number];
  if (!object->classes) return;
  u64 done = 0, granule = (u64)1 << object->granule_shift, fenced = fenced_of(object);
  u64 offset = (uintptr_t)address - object->data - (fenced == FENCED_LOCAL ? (uintptr_t)worker->memory : 0);
  if (LIKELY(has_only_plain_accesses(object))) {
    u64 stamp = stamp_at(worker, at), *cells = cells_at(worker, object, offset);
/* With a constant width, the comparison and the copy of each granule become single instructions. */
#define SETTLE_ALL(width)                                                                         \
  for (; done + width <= size &&                                                                  \
         settle_write(worker, fenced, stamp, cells, object, address + done, value + done, width); \
       cells++)                                                                                   \
  done += width
    if (granule == 4) SETTLE_ALL(4);
    else if (granule == 1) SETTLE_ALL(1);
    else if (granule == 8) SETTLE_ALL(8);
    else if (granule == 16) SETTLE_ALL(16);
    else SETTLE_ALL(granule);
  }
  if (UNLIKELY(done < size)) watch_rest(worker, at, number, offset, size, done, address, value);
}

EXPORT void watch_atomic(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, u64 writes) {
  ObjectRow *object = &worker->plan->objects[number];
  if (!object->classes) return;
  u64 *cells = cells_at(worker, object, offset), *handed = cells + HAND_OFF_PLANE * object->plane;
  /* At the launch's first atomic write here, drop what an earlier launch left to be handed on. */
  if (worker->plan->hand_offs && cells[2 * ATOMIC_WRITE * object->plane] < worker->floor[fenced_of(object)])
    handed[0] = handed[object->plane] = 0;
  if (object->classes & (1 << WRITE | 1 << READ))
    watch_place(worker, at, (ObjectAddress){number, object, offset, NULL}, size, writes ? ATOMIC_WRITE : ATOMIC_READ,
                NULL, false);
  else if (writes)
    cells[2 * ATOMIC_WRITE * object->plane] = worker->now;
  if (worker->plan->hand_offs) exchange_hand_offs(worker, item_of(at), handed, object->plane, writes);
}
