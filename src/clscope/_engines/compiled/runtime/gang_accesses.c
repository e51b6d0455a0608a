/* A gang's accesses to shared memory, where its members' addresses do not form a row or a global race is possible.
 *
 * `offsets` has each member's pointer. `words` has the first word of each member, then the second of each, and so on.
 * Anything that the scalar code would look at twice abandons the group. */
#include "gangs.h"

enum { PREFETCH_BYTES = 512, CELLS_PER_LINE = 8 };

/* One call's object, as its members need it. */
typedef struct {
  const ObjectRow *object;
  u8 *data, *known; /* `known` is null if all of the object is defined */
  u32 *local_cells;
  u64 number, limit, misalignment, lead;
} Target;

INLINE Target target_of(WorkerState *worker, u64 number, GangAccess access, bool is_local, u64 size, bool reads,
                        bool writes) {
  const ObjectRow *object = object_numbered(worker, number);
  u64 extent = writes ? object->write_limit : object->read_limit;
  if (UNLIKELY(object->space != access.space || extent < size || (reads && !object->read_limit))) abandon_group(worker);
  Target target = {object, (u8 *)object->data, object->known_mask ? (u8 *)object->known : NULL};
  if (is_local) {
    target.data = worker->memory + object->data;
    target.known = worker->known + object->data;
    target.local_cells = worker->gang.cells + object->data;
  }
  target.number = number;
  target.limit = extent - size;
  target.misalignment = ((u64)1 << access.align_shift) - 1;
  target.lead = access.lead;
  return target;
}

INLINE u64 checked_offset(WorkerState *worker, const Target *target, u64 pointer) {
  u64 offset = pointer + target->lead;
  if (UNLIKELY(offset > target->limit || pointer & target->misalignment)) abandon_group(worker);
  return offset;
}

INLINE bool is_defined(const u8 *known, u64 word_size) {
  u64 bits = UINT64_MAX;
  memcpy(&bits, known, word_size);
  return bits == UINT64_MAX;
}

/* The same rules as the rows in gangs/rows.py. */
INLINE void watch_local(WorkerState *worker, const Target *target, u64 shift, u32 epoch, u64 item, u64 offset, u64 size,
                        bool writes) {
  u32 stamp = epoch | item << 1, *cell = target->local_cells + (offset >> shift), *end = cell + (size >> shift);
  do {
    u32 earlier = *cell;
    bool is_old = earlier < epoch, is_own = (earlier & ~LOCAL_WRITTEN) == stamp;
    if (UNLIKELY(!is_old & !is_own & (writes | (earlier & LOCAL_WRITTEN)))) abandon_group(worker);
    *cell = writes ? stamp | LOCAL_WRITTEN : is_old ? stamp : is_own ? earlier : epoch | LOCAL_MANY_READERS;
  } while (UNLIKELY(++cell < end));
}

/* Returns the cell that takes the place of `latest`, which is a read that still matters.
 *
 * This is `record_access`, for reads that come out of turn. The scalar code runs the work-items of a group one after
 * another, so a higher one's read at the same time belongs after this. */
INLINE u64 record_shared_read(const WorkerState *worker, u64 stamp, u64 latest, u64 *second) {
  u64 flags = latest & (HAS_SECOND | SPANS_GROUPS), shift = worker->plan->item_shift;
  if (!same_group(worker, latest)) return *second = latest, stamp | HAS_SECOND | SPANS_GROUPS;
  if (flags & SPANS_GROUPS) return stamp | flags;
  if (plainly_ordered(worker, FENCED_GLOBAL, stamp, latest))
    return flags && !plainly_ordered(worker, FENCED_GLOBAL, stamp, *second) ? stamp | flags : stamp;
  if (latest >> shift < stamp >> shift) return *second = latest, stamp | HAS_SECOND;
  if (!flags || *second >> shift <= stamp >> shift) *second = stamp;
  return latest | HAS_SECOND;
}

INLINE void watch_global_read(WorkerState *worker, const Target *target, u64 stamp, u64 *cells) {
  u64 plane = target->object->plane, *reads = cells + 2 * READ * plane, shift = worker->plan->item_shift;
  u64 latest = __atomic_load_n(reads, __ATOMIC_RELAXED);
  if (is_read_by_two_groups(worker, FENCED_GLOBAL, cells, latest) &&
      !(latest >> shift > stamp >> shift && same_group(worker, latest)))
    return;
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
    *reads = record_shared_read(worker, stamp, latest, reads + plane);
  }
  unlock(cells, written);
}

INLINE void write_granule(WorkerState *worker, const Target *target, u64 stamp, u64 *cells, u8 *address,
                          const u8 *value, u64 granule) {
  const ObjectRow *object = target->object;
  need_log(worker, in_whole_words(granule) + sizeof(SavedCells));
  u8 *bytes = worker->gang.log;
  u64 written = lock(worker, FENCED_GLOBAL, cells);
  if (UNLIKELY(!may_write_alone(worker, FENCED_GLOBAL, stamp, cells, written, object)))
    unlock(cells, written), abandon_group(worker);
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

INLINE void save_bytes(WorkerState *worker, u8 *address, u64 size) {
  need_log(worker, in_whole_words(size) + sizeof(SavedBytes));
  u8 *bytes = worker->gang.log;
  SavedBytes *saved = (SavedBytes *)(bytes + in_whole_words(size));
  worker->gang.log = (u8 *)(saved + 1);
  *saved = (SavedBytes){address, size};
  memcpy(bytes, address, size);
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

INLINE void load_each(WorkerState *worker, SiteAndItem at, u64 number, GangAccess access, u64 members,
                      const u64 *restrict offsets, u8 *restrict words, bool is_local, u64 word_size, u64 count) {
  u64 size = word_size * count, epoch = worker->gang.epoch;
  Target target = target_of(worker, number, access, is_local, size, true, false);
  EACH_MEMBER(member, members) {
    u64 offset = checked_offset(worker, &target, offsets[member]);
    for (u64 word = 0; word < count; word++) {
      if (UNLIKELY(target.known && !is_defined(target.known + offset + word * word_size, word_size)))
        abandon_group(worker);
      memcpy(words + (word * MOST_MEMBERS + member) * word_size, target.data + offset + word * word_size, word_size);
    }
    if (is_local && access.is_watched)
      watch_local(worker, &target, access.granule_shift, epoch, item_of(at) + member, offset, size, false);
  }
  if (is_local || !access.is_watched || !target.object->classes) return;
  EACH_MEMBER(member, members) {
    u64 stamp = stamp_at(worker, at + make_at(0, member));
    u64 *cells = cells_at(worker, target.object, offsets[member] + target.lead);
    for (u64 *end = cells + (size >> target.object->granule_shift); cells < end; cells++)
      watch_global_read(worker, &target, stamp, cells);
  }
}

INLINE void store_each(WorkerState *worker, SiteAndItem at, u64 number, GangAccess access, u64 members,
                       const u64 *restrict offsets, const u8 *restrict words, bool is_local, u64 word_size, u64 count) {
  u64 size = word_size * count, epoch = worker->gang.epoch;
  Target target = target_of(worker, number, access, is_local, size, false, true);
  if (!is_local && access.is_watched && count == 1)
    if (write_fresh_row(worker, at, &target, members, offsets, words, size)) return;
  EACH_MEMBER(member, members) {
    u64 offset = checked_offset(worker, &target, offsets[member]);
    u8 value[MOST_RUN_BYTES];
    for (u64 word = 0; word < count; word++)
      memcpy(value + word * word_size, words + (word * MOST_MEMBERS + member) * word_size, word_size);
    if (target.known && !is_local) save_bytes(worker, target.known + offset, size);
    if (target.known) memset(target.known + offset, 0xff, size);
    if (!is_local && access.is_watched && target.object->classes) {
      write_watched(worker, &target, stamp_at(worker, at + make_at(0, member)), offset, value, size);
      continue;
    }
    if (!is_local) save_bytes(worker, target.data + offset, size);
    else if (access.is_watched)
      watch_local(worker, &target, access.granule_shift, epoch, item_of(at) + member, offset, size, true);
    memcpy(target.data + offset, value, size);
  }
}

/* With a constant size, each copy of a word becomes one instruction. */
#define FOR_THE_SIZE(function, is_local)                                                       \
  do {                                                                                         \
    u64 size = access.word_size, count = access.words;                                         \
    if (size == 4 && count == 1) function(ARGUMENTS, is_local, 4, 1);                          \
    else if (size == 4) function(ARGUMENTS, is_local, 4, count);                               \
    else if (size == 1 && count == 1) function(ARGUMENTS, is_local, 1, 1);                     \
    else if (size == 2 && count == 1) function(ARGUMENTS, is_local, 2, 1);                     \
    else if (size == 8 && count == 1) function(ARGUMENTS, is_local, 8, 1);                     \
    else function(ARGUMENTS, is_local, size, count);                                           \
  } while (0)
#define ARGUMENTS worker, at, number, access, members, offsets, words

EXPORT void gang_load(WorkerState *worker, SiteAndItem at, u64 number, GangAccess access, u64 members,
                      const u64 *offsets, u8 *words) {
  if (access.space == LOCAL) FOR_THE_SIZE(load_each, true);
  else FOR_THE_SIZE(load_each, false);
}

EXPORT void gang_store(WorkerState *worker, SiteAndItem at, u64 number, GangAccess access, u64 members,
                       const u64 *offsets, const u8 *words) {
  if (access.space == LOCAL) FOR_THE_SIZE(store_each, true);
  else FOR_THE_SIZE(store_each, false);
}

INLINE void update_each(WorkerState *worker, SiteAndItem at, u64 number, GangAccess access, u64 members,
                        const u64 *restrict offsets, const u8 *restrict words, bool is_local, u64 size, u64 update) {
  u64 epoch = worker->gang.epoch;
  Target target = target_of(worker, number, access, is_local, size, true, true);
  if (!is_local) need_log(worker, MOST_MEMBERS * sizeof(DeferredUpdate));
  EACH_MEMBER(member, members) {
    u64 offset = checked_offset(worker, &target, offsets[member]), operand = 0, value = 0;
    if (UNLIKELY(target.known && !is_defined(target.known + offset, size))) abandon_group(worker);
    memcpy(&operand, words + member * size, size);
    if (!is_local) {
      worker->gang.log_end -= sizeof(DeferredUpdate);
      *(DeferredUpdate *)worker->gang.log_end = (DeferredUpdate){target.data + offset, operand, size, update};
      continue;
    }
    if (access.is_watched)
      watch_local(worker, &target, access.granule_shift, epoch, item_of(at) + member, offset, size, true);
    memcpy(&value, target.data + offset, size);
    value = updated(update, value, operand, size);
    memcpy(target.data + offset, &value, size);
  }
}

EXPORT void gang_update(WorkerState *worker, SiteAndItem at, u64 number, GangAccess access, u64 members,
                        const u64 *offsets, const u8 *words, u64 update) {
  bool is_local = access.space == LOCAL;
  if (access.word_size == 8) update_each(ARGUMENTS, is_local, 8, update);
  else if (is_local && update == UPDATE_ADD) update_each(ARGUMENTS, true, 4, UPDATE_ADD);
  else update_each(ARGUMENTS, is_local, 4, update);
}
