/* A gang's accesses to shared memory, where its members' addresses do not form a row or a global race is possible.
 *
 * `offsets` has each member's pointer. `words` has the first word of each member, then the second of each, and so on.
 * Anything that the scalar code would look at twice abandons the group. */
#include "gang_races.h"

INLINE bool is_defined(const u8 *known, u64 word_size) {
  u64 bits = UINT64_MAX;
  memcpy(&bits, known, word_size);
  return bits == UINT64_MAX;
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
      watch_local(worker, &target, access.granule_shift, epoch, item_of(at) + member, offset, size, false, NULL);
  }
  if (is_local || !access.is_watched || !target.object->classes) return;
  EACH_MEMBER(member, members) {
    u64 stamp = stamp_at(worker, at + make_at(0, member));
    u64 *cells = cells_at(worker, target.object, offsets[member] + target.lead);
    for (u64 *end = cells + (size >> target.object->granule_shift); cells < end; cells++)
      watch_global_read(worker, &target, stamp, cells);
  }
}

/* Local memory needs no log, and nearly always has one granule for each access, so it has a short loop of its own. */
INLINE void store_local_words(WorkerState *worker, SiteAndItem at, Target target, GangAccess access, u64 members,
                              const u64 *restrict offsets, const u8 *restrict words, u64 size) {
  u32 epoch = worker->gang.epoch, shift = __builtin_ctzll(size);
  EACH_MEMBER(member, members) {
    u64 offset = checked_offset(worker, &target, offsets[member]);
    const u8 *value = words + member * size;
    if (access.is_watched) watch_local(worker, &target, shift, epoch, item_of(at) + member, offset, size, true, value);
    memset(target.known + offset, 0xff, size);
    memcpy(target.data + offset, value, size);
  }
}

INLINE void store_each(WorkerState *worker, SiteAndItem at, u64 number, GangAccess access, u64 members,
                       const u64 *restrict offsets, const u8 *restrict words, bool is_local, u64 word_size, u64 count) {
  u64 size = word_size * count, epoch = worker->gang.epoch;
  Target target = target_of(worker, number, access, is_local, size, false, true);
  if (is_local && count == 1 && (!access.is_watched || size >> access.granule_shift == 1))
    return store_local_words(worker, at, target, access, members, offsets, words, word_size);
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
      watch_local(worker, &target, access.granule_shift, epoch, item_of(at) + member, offset, size, true, value);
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
      watch_local(worker, &target, access.granule_shift, epoch, item_of(at) + member, offset, size, true, NULL);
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
