/* The race check for gangs. It records the accesses that race with nothing, and abandons the group at any other.
 *
 * Local memory has cells of its own, which only have to notice a race. Global memory has those of race_cells.h, which
 * must end up as the scalar code would leave them, since a later group's race is reported from them. */
#pragma once

#include "gangs.h"

enum { PREFETCH_BYTES = 512, CELLS_PER_LINE = 8 };

INLINE bool may_repeat_values(const WorkerState *worker) { return !(worker->plan->reported >> SAME_VALUE & 1); }

/* Records a member's access to local memory. Between barriers, a granule may have one user, or only readers, or only
 * writers of one value. `value` is that of a plain store. gangs/rows.py has the commonest of these rules too. */
INLINE void watch_local(WorkerState *worker, const Target *target, u64 shift, u32 epoch, u64 item, u64 offset, u64 size,
                        bool writes, const u8 *value) {
  u32 stamp = epoch | item << LOCAL_ITEM_SHIFT, many = epoch | LOCAL_MANY_USERS;
  u32 *cell = target->local_cells + (offset >> shift), *end = cell + (size >> shift);
  do {
    u32 earlier = *cell;
    bool is_own = earlier >> LOCAL_ITEM_SHIFT == stamp >> LOCAL_ITEM_SHIFT;
    if (earlier < epoch) {
      *cell = stamp | (writes ? LOCAL_WRITTEN : 0) | (value ? LOCAL_ONE_VALUE : 0);
    } else if (!writes) {
      if (UNLIKELY(!is_own & earlier & LOCAL_WRITTEN)) abandon_group(worker);
      *cell = is_own ? earlier & ~LOCAL_ONE_VALUE : many;
    } else if (value && earlier & LOCAL_ONE_VALUE && !memcmp(target->data + offset, value, size) &&
               may_repeat_values(worker)) {
      *cell = is_own ? earlier : many | LOCAL_WRITTEN | LOCAL_ONE_VALUE;
    } else {
      if (UNLIKELY(!is_own)) abandon_group(worker);
      *cell = stamp | LOCAL_WRITTEN;
    }
  } while (UNLIKELY(++cell < end));
}

/* Says whether a cell's access is of this group, and would come after this one in the scalar code. That runs the
 * work-items one after another, from each barrier to the next. */
INLINE bool is_ahead(const WorkerState *worker, u64 stamp, u64 cell) {
  return same_group(worker, cell) && cell >> worker->plan->item_shift > stamp >> worker->plan->item_shift;
}

/* Returns the cell that takes the place of `latest`, which still matters and does not race with this access.
 * It is `record_access`, for accesses that come out of turn. */
INLINE u64 record_out_of_turn(const WorkerState *worker, u64 stamp, u64 latest, u64 *second) {
  u64 flags = latest & (HAS_SECOND | SPANS_GROUPS);
  if (!same_group(worker, latest)) return *second = latest, stamp | HAS_SECOND | SPANS_GROUPS;
  if (flags & SPANS_GROUPS) return stamp | flags;
  if (plainly_ordered(worker, FENCED_GLOBAL, stamp, latest))
    return flags && !plainly_ordered(worker, FENCED_GLOBAL, stamp, *second) ? stamp | flags : stamp;
  if (!is_ahead(worker, stamp, latest)) return *second = latest, stamp | HAS_SECOND;
  if (!flags || !is_ahead(worker, stamp, *second)) *second = stamp;
  return latest | HAS_SECOND;
}

INLINE void watch_global_read(WorkerState *worker, const Target *target, u64 stamp, u64 *cells) {
  u64 plane = target->object->plane, *reads = cells + 2 * READ * plane;
  u64 latest = __atomic_load_n(reads, __ATOMIC_RELAXED);
  if (is_read_by_two_groups(worker, FENCED_GLOBAL, cells, latest) && !is_ahead(worker, stamp, latest)) return;
  need_log(worker, sizeof(SavedCells));
  u64 written = lock(worker, FENCED_GLOBAL, cells);
  if (UNLIKELY(!is_alone(worker, FENCED_GLOBAL, stamp, written))) unlock(cells, written), abandon_group(worker);
  SavedCells *saved = (SavedCells *)worker->gang.log;
  worker->gang.log = (u8 *)(saved + 1);
  *saved = (SavedCells){latest = *reads, 0, cells, NULL, 0, -target->number};
  if (LIKELY(is_outdated(worker, FENCED_GLOBAL, latest))) {
    *reads = stamp;
  } else {
    if (latest & HAS_SECOND) saved->other = reads[plane];
    *reads = record_out_of_turn(worker, stamp, latest, reads + plane);
  }
  unlock(cells, written);
}

/* Records a write of the value that others have written, as many work-items do to a flag, or else abandons the group.
 * The granule is locked, and `written` is its first cell. */
static __attribute__((noinline)) void repeat_value(WorkerState *worker, u64 number, u64 stamp, u64 *cells, u64 written,
                                                   const u8 *address, const u8 *value) {
  const LaunchPlan *plan = worker->plan;
  const ObjectRow *object = &plan->objects[number];
  if (!may_repeat_values(worker) || memcmp(address, value, (u64)1 << object->granule_shift) ||
      !is_alone(worker, FENCED_GLOBAL, stamp, cells[2 * READ * object->plane]) || written & folded_mask(plan) ||
      !plainly_ordered(worker, FENCED_GLOBAL, stamp, cells[REPLACED_PLANE * object->plane]))
    unlock(cells, written), abandon_group(worker);
  SavedCells *saved = (SavedCells *)worker->gang.log;
  worker->gang.log = (u8 *)(saved + 1);
  *saved = (SavedCells){written, cells[object->plane], cells, (u8 *)address, 0, -number};
  bool is_early = written & SPANS_GROUPS && is_ahead(worker, stamp, written);
  unlock(cells, is_early ? written : record_out_of_turn(worker, stamp, written, cells + object->plane));
}

INLINE void write_granule(WorkerState *worker, const Target *target, u64 stamp, u64 *cells, u8 *address,
                          const u8 *value, u64 granule) {
  const ObjectRow *object = target->object;
  need_log(worker, in_whole_words(granule) + sizeof(SavedCells));
  u8 *bytes = worker->gang.log;
  u64 written = lock(worker, FENCED_GLOBAL, cells);
  if (UNLIKELY(!may_write_alone(worker, FENCED_GLOBAL, stamp, cells, written, object)))
    return repeat_value(worker, target->number, stamp, cells, written, address, value);
  SavedCells *saved = (SavedCells *)(bytes + in_whole_words(granule));
  worker->gang.log = (u8 *)(saved + 1);
  memcpy(bytes, address, granule);
  u64 replaced = is_outdated(worker, FENCED_GLOBAL, written) ? 0 : cells[REPLACED_PLANE * object->plane];
  *saved = (SavedCells){written, replaced, cells, address, 1, -target->number};
  unlock(cells, write_alone(worker, FENCED_GLOBAL, stamp, cells, written, object, address, value, granule));
}

INLINE void write_watched(WorkerState *worker, const Target *target, u64 stamp, u64 offset, const u8 *value, u64 size) {
  u64 granule = (u64)1 << target->object->granule_shift, *cells = cells_at(worker, target->object, offset);
  u8 *address = target->data + offset;
  __builtin_prefetch(address + PREFETCH_BYTES, 1); /* the lock waits for earlier stores */
  __builtin_prefetch((u8 *)cells + PREFETCH_BYTES, 1);
  if (LIKELY(granule == size)) return write_granule(worker, target, stamp, cells, address, value, size);
  for (u64 done = 0; done < size; done += granule, cells++) {
    if (granule == 1) write_granule(worker, target, stamp, cells, address + done, value + done, 1);
    else if (granule == 4) write_granule(worker, target, stamp, cells, address + done, value + done, 4);
    else write_granule(worker, target, stamp, cells, address + done, value + done, granule);
  }
}

/* Says whether the active members are the gang's first, and each one's bytes follow its neighbour's. */
INLINE bool is_row(u64 members, const u64 *offsets, u64 size) {
  u64 differences = members & (members + 1), count = 64 - __builtin_clzll(members);
  for (u64 member = 1; member < count; member++) differences |= offsets[member] - offsets[member - 1] - size;
  return !differences;
}

/* The commonest watched store is the launch's first to a row of an output. This makes one, with a single record in the
 * log, or says that it is not such a store. It waits for no lock, since it holds several. */
INLINE bool write_fresh_row(WorkerState *worker, SiteAndItem at, const Target *target, u64 members, const u64 *offsets,
                            const u8 *values, u64 size) {
  const ObjectRow *object = target->object;
  if (object->classes != 1 << WRITE || !is_row(members, offsets, size)) return false;
  u64 count = 64 - __builtin_clzll(members), bytes = count * size, offset = checked_offset(worker, target, offsets[0]);
  checked_offset(worker, target, offsets[count - 1]);
  if (size & target->misalignment) return false;
  need_log(worker, 2 * (in_whole_words(bytes) + sizeof(SavedCells)));

  u64 *cells = cells_at(worker, object, offset), per_member = size >> object->granule_shift;
  u64 granules = count * per_member, floor = worker->floor[FENCED_GLOBAL], locked = 0, written = 0;
  u8 *address = target->data + offset;
  __builtin_prefetch(address + bytes, 1); /* a lock waits for earlier stores, so the next group's memory is fetched */
  for (u64 ahead = granules; ahead < 2 * granules + CELLS_PER_LINE; ahead += CELLS_PER_LINE)
    __builtin_prefetch(cells + ahead, 1);
  if (worker->plan->threaded)
    while (locked < granules && (written = __atomic_exchange_n(cells + locked, LOCKED, __ATOMIC_ACQUIRE)) < floor)
      locked++;
  else
    while (locked < granules && (written = cells[locked]) < floor) locked++;
  if (UNLIKELY(locked < granules)) {
    if (written != LOCKED) unlock(cells + locked, written);
    while (locked) unlock(cells + --locked, 0);
    return false;
  }

  if (target->known) save_bytes(worker, target->known + offset, bytes), memset(target->known + offset, 0xff, bytes);
  SavedCells *saved = (SavedCells *)(worker->gang.log + in_whole_words(bytes));
  memcpy(worker->gang.log, address, bytes);
  *saved = (SavedCells){0, 0, cells, address, granules, -target->number};
  worker->gang.log = (u8 *)(saved + 1);
  memcpy(address, values, bytes);
  u64 stamp = stamp_at(worker, at), step = (u64)1 << worker->plan->item_shift;
  for (u64 member = 0; member < count; member++, stamp += step)
    for (u64 left = per_member; left; left--) unlock(cells++, stamp);
  return true;
}
