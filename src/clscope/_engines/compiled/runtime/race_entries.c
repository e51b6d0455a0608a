/* The race check's entry points, which kernels call at each watched load and store.
 *
 * Most accesses are to granules that no other work-item is using. Those are settled here: recorded, with no search
 * for a race. races.c checks the rest. */
#include "race_cells.h"

#include <sched.h>

enum { PREFETCH_BYTES = 512 };
enum { FIRST_DELAY = 1 << 13, LONGEST_DELAY = 1 << 16 }; /* turns of an empty loop */

/* Takes a lock that another thread was found to hold. Two threads that keep taking one lock spend their time passing
 * its cache line to and fro, so this one stays away while the other takes it many times. */
__attribute__((noinline)) u64 wait_for_lock(u64 *cell) {
  for (u64 delay = FIRST_DELAY;;) {
    for (u64 turn = 0; turn < delay; turn++) __asm__ volatile("");
    u64 before = __atomic_exchange_n(cell, LOCKED, __ATOMIC_ACQUIRE);
    if (before != LOCKED) return before;
    if (delay < LONGEST_DELAY) delay *= 2;
    else sched_yield(); /* the holder may have no core */
  }
}

INLINE bool has_only_plain_accesses(const ObjectRow *object) { return object->classes < 1 << ATOMIC_WRITE; }

/* Records a read of one granule if it plainly races with nothing, and says whether it did. */
INLINE bool settle_read(WorkerState *worker, u64 fenced, u64 stamp, u64 *cells, const ObjectRow *object) {
  u64 *read = cells + 2 * READ * object->plane, earlier = __atomic_load_n(read, __ATOMIC_RELAXED);
  if (!object->is_handed_off && is_read_by_two_groups(worker, fenced, cells, earlier)) return true;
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
  if (UNLIKELY(!may_write_alone(worker, fenced, stamp, cells, written, object))) return unlock(cells, written), false;
  return unlock(cells, write_alone(worker, fenced, stamp, cells, written, object, address, value, granule)), true;
}

EXPORT void watch_read(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size) {
  const ObjectRow *object = &worker->plan->objects[number];
  if (!object->classes) return;
  note_access_for_hand_offs(worker, at, object);
  u64 done = 0, granule = (u64)1 << object->granule_shift;
  if (LIKELY(has_only_plain_accesses(object))) {
    u64 fenced = fenced_of(object), stamp = stamp_at(worker, at), *cells = cells_at(worker, object, offset);
    for (; done + granule <= size && settle_read(worker, fenced, stamp, cells, object); cells++) done += granule;
  }
  if (UNLIKELY(done < size)) watch_rest(worker, at, number, offset, size, done, NULL, NULL);
}

static __attribute__((noinline)) void watch_any_write(WorkerState *worker, SiteAndItem at, u64 number, u8 *address,
                                                      u64 size, const u8 *value) {
  const ObjectRow *object = &worker->plan->objects[number];
  if (!object->classes) return;
  note_access_for_hand_offs(worker, at, object);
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

/* The commonest watched write is the launch's first to one granule of an output, so that case comes first, where it
 * needs few registers. The lock waits for earlier stores, so the memory of later ones is fetched ahead. */
EXPORT void watch_write(WorkerState *worker, SiteAndItem at, u64 number, u8 *address, u64 size, const u8 *value) {
  const ObjectRow *object = &worker->plan->objects[number];
  if (object->classes != 1 << WRITE || object->space == LOCAL || object->is_handed_off ||
      size != (u64)1 << object->granule_shift || (size != 4 && size != 16))
    return watch_any_write(worker, at, number, address, size, value);
  u64 *cell = (u64 *)object->cells + (((uintptr_t)address - object->data) >> object->granule_shift);
  __builtin_prefetch(address + PREFETCH_BYTES, 1);
  __builtin_prefetch((u8 *)cell + PREFETCH_BYTES, 1);
  u64 written = worker->plan->threaded ? __atomic_exchange_n(cell, LOCKED, __ATOMIC_ACQUIRE) : *cell;
  if (UNLIKELY(written >= worker->floor[FENCED_GLOBAL])) {
    if (written != LOCKED) unlock(cell, written);
    return watch_any_write(worker, at, number, address, size, value);
  }
  if (size == 4) memcpy(address, value, 4);
  else memcpy(address, value, 16);
  unlock(cell, stamp_at(worker, at));
}
