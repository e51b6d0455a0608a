/* Cells: the words in which the race check records accesses. From the highest bits to the lowest, a cell is
 *
 *     base + [group][time][work-item][folded site][site][flags]
 *
 * One word can be stored and compared at once. With the group and the time on top, "before this group's latest
 * barrier" is one comparison. The base rises with each launch, so cells never need clearing: older ones are simply
 * smaller. race_shadow.py chooses the widths for each launch.
 *
 * The folded site saves memory. When a work-item replaces its own write, the earlier write differs only in its site.
 * That site, plus one, is kept in the same cell, and the pages of the REPLACED_PLANE stay untouched. */
#pragma once

#include "runtime.h"

#define LOCKED ((u64)1 << 63) /* put in a granule's first cell, to guard all of its cells */

/* The bits of a cell that hold the time. */
INLINE u64 time_mask(const LaunchPlan *plan) { return ((u64)1 << plan->group_shift) - ((u64)1 << plan->time_shift); }
INLINE u64 site_in(const LaunchPlan *plan, u64 cell) {
  return (cell & (((u64)1 << plan->folded_shift) - 1)) >> SITE_SHIFT;
}
INLINE u64 item_in(const LaunchPlan *plan, u64 cell) {
  return (cell & (((u64)1 << plan->time_shift) - 1)) >> plan->item_shift;
}
INLINE u64 folded_mask(const LaunchPlan *plan) { return ((u64)1 << plan->item_shift) - ((u64)1 << plan->folded_shift); }
INLINE bool same_group(const WorkerState *worker, u64 cell) {
  return !((cell - worker->group_stamp) >> worker->plan->group_shift);
}

/* Returns the first of the work-items that share a scope with this one, for a scope within a group. */
INLINE u64 first_in_scope(const LaunchPlan *plan, u64 item, u64 scope) {
  return scope == SCOPE_WORK_ITEM ? item : scope == SCOPE_SUB_GROUP ? item & -plan->sub_group_size : 0;
}

/* Says whether a cell's access was made within a scope of the running group's work-item. */
INLINE bool is_in_scope(const WorkerState *worker, u64 item, u64 scope, u64 cell) {
  const LaunchPlan *plan = worker->plan;
  return same_group(worker, cell) &&
         first_in_scope(plan, item, scope) == first_in_scope(plan, item_in(plan, cell), scope);
}

/* Returns the stamps of the latest barriers of a work-item's sub-group, one for each space that they can name. */
INLINE u64 *sub_group_epochs_of(const WorkerState *worker, u64 item) {
  return worker->sub_group_epochs + 3 * (item >> __builtin_ctzll(worker->plan->sub_group_size));
}

/* Says whether a cell's access is ordered before the one with this stamp, without the help of hand-offs. */
INLINE bool plainly_ordered(const WorkerState *worker, u64 fenced, u64 stamp, u64 cell) {
  if (cell < worker->floor[fenced]) return true;
  /* An earlier group's cell wraps round to a huge number, so this one comparison also tests the group. */
  if (cell - worker->group_stamp < worker->epoch[fenced] - worker->group_stamp) return true;
  if (UNLIKELY(stamp & BY_COPY)) return worker->item_count == 1 && !(cell & BY_COPY) && same_group(worker, cell);
  if (!((cell ^ stamp) & worker->plan->actor_mask)) return true;
  if (LIKELY(!worker->plan->orders_sub_groups)) return false;
  u64 item = item_in(worker->plan, stamp);
  return is_in_scope(worker, item, SCOPE_SUB_GROUP, cell) && cell < sub_group_epochs_of(worker, item)[fenced];
}

/* Says whether every access that a cell stands for is certain to be ordered before the running ones. */
INLINE bool is_outdated(const WorkerState *worker, u64 fenced, u64 cell) {
  return cell < (fenced == FENCED_LOCAL && !worker->plan->has_copies ? worker->epoch[fenced] : worker->floor[fenced]);
}

u64 wait_for_lock(u64 *cell);

/* Takes a granule's lock and returns its first cell. Memory that only one thread can reach needs no lock. */
INLINE u64 lock(const WorkerState *worker, u64 fenced, u64 *cell) {
  if (fenced == FENCED_LOCAL || !worker->plan->threaded) return *cell;
  u64 before = __atomic_exchange_n(cell, LOCKED, __ATOMIC_ACQUIRE);
  return LIKELY(before != LOCKED) ? before : wait_for_lock(cell);
}

/* Releases the lock by storing the first cell's new value. */
INLINE void unlock(u64 *cell, u64 value) { __atomic_store_n(cell, value, __ATOMIC_RELEASE); }

/* Moves a replaced write that is folded into a cell to its own plane, and returns the cell without it. */
INLINE u64 unfold(const WorkerState *worker, u64 fenced, u64 written, u64 *replaced) {
  const LaunchPlan *plan = worker->plan;
  u64 folded = (written & folded_mask(plan)) >> plan->folded_shift;
  if (!folded || is_outdated(worker, fenced, written)) return written;
  *replaced = (written >> plan->item_shift << plan->item_shift) | (folded - 1) << SITE_SHIFT;
  return written & ~folded_mask(plan);
}

/* Says whether a cell stands for at most one access that still matters, and that one is ordered before this. */
INLINE bool is_alone(const WorkerState *worker, u64 fenced, u64 stamp, u64 cell) {
  return is_outdated(worker, fenced, cell) || (!(cell & HAS_SECOND) && plainly_ordered(worker, fenced, stamp, cell));
}

/* Says whether a granule has only been read, and by two groups. Those reads already conflict with any write, so another
 * needs no lock and no record. `read` is its latest. */
INLINE bool is_read_by_two_groups(const WorkerState *worker, u64 fenced, const u64 *cells, u64 read) {
  return read & SPANS_GROUPS && read >= worker->floor[fenced] &&
         __atomic_load_n(cells, __ATOMIC_RELAXED) < worker->floor[fenced];
}

/* Says whether a write plainly races with nothing. The granule is locked, and `written` is its first cell. */
INLINE bool may_write_alone(const WorkerState *worker, u64 fenced, u64 stamp, const u64 *cells, u64 written,
                            const ObjectRow *object) {
  return (!(object->classes >> READ & 1) || is_alone(worker, fenced, stamp, cells[2 * READ * object->plane])) &&
         is_alone(worker, fenced, stamp, written);
}

/* Makes such a write, and returns the granule's new first cell. */
INLINE u64 write_alone(const WorkerState *worker, u64 fenced, u64 stamp, u64 *cells, u64 written,
                       const ObjectRow *object, u8 *address, const u8 *value, u64 granule) {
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
  return stamp;
}

INLINE u64 fenced_of(const ObjectRow *object) {
  return object->space == LOCAL ? FENCED_LOCAL : object->has_image_fence ? FENCED_IMAGE : FENCED_GLOBAL;
}

INLINE u64 *cells_at(const WorkerState *worker, const ObjectRow *object, u64 offset) {
  uintptr_t base = object->space == LOCAL ? (uintptr_t)worker->cells : 0;
  return (u64 *)(base + object->cells) + (offset >> object->granule_shift);
}

/* Returns the cell that records an access made now. */
INLINE u64 stamp_at(const WorkerState *worker, SiteAndItem at) {
  return worker->now + (item_of(at) << worker->plan->item_shift) + (site_of(at) << SITE_SHIFT);
}

/* Notes that a work-item's next release has more to release. */
INLINE void note_access_for_hand_offs(const WorkerState *worker, SiteAndItem at, const ObjectRow *object) {
  if (UNLIKELY(object->is_handed_off)) view_of(worker, item_of(at), fenced_of(object))->idleness = 0;
}

void watch_rest(WorkerState *, SiteAndItem, u64 object, u64 offset, u64 size, u64 done, u8 *address, const u8 *value);
