/* What the files for gangs share. gangs/__init__.py explains how a group is run as gangs. */
#pragma once

#include "race_cells.h"

/* The undo log is a stack of records. Each is some saved bytes, padded to whole words, and then one of these, so the
 * last word of a record says which kind it is. Generated code adds records of the first kind too. */
typedef struct { u8 *address; u64 size; } SavedBytes;
typedef struct {
  u64 latest, other; /* the cell of the access's class, and the second cell or that of the replaced write */
  u64 *cells;
  u8 *address; /* null for a read */
  u32 granules; /* whose bytes are saved: none unless they change, and several only if none had been written before */
  int32_t negated_object;
} SavedCells;

/* An atomic on global memory, which is put off until the group has ended. */
typedef struct { u8 *address; u64 operand; u32 size, update; } DeferredUpdate;

INLINE u64 in_whole_words(u64 size) { return (size + 7) & -8; }

#define EACH_MEMBER(member, members) \
  for (u64 left = members, member; left && (member = __builtin_ctzll(left), true); left &= left - 1)

EXPORT _Noreturn void abandon_group(WorkerState *);
EXPORT void gang_load(WorkerState *, SiteAndItem, u64 object, GangAccess, u64 members, const u64 *offsets, u8 *words);
EXPORT void gang_store(WorkerState *, SiteAndItem, u64 object, GangAccess, u64 members, const u64 *offsets,
                       const u8 *words);

/* Abandons the group unless its log has this much room. */
INLINE void need_log(WorkerState *worker, u64 size) {
  if (UNLIKELY(size > (u64)(worker->gang.log_end - worker->gang.log))) abandon_group(worker);
}

/* Returns what an atomic leaves in memory. Its values are zero-extended. */
INLINE u64 updated(u64 update, u64 old, u64 operand, u64 size) {
  u64 spare = 64 - 8 * size; /* shifted up by this, values compare as signed words do */
  switch (update) {
  case UPDATE_ADD: return old + operand;
  case UPDATE_SUB: return old - operand;
  case UPDATE_AND: return old & operand;
  case UPDATE_OR: return old | operand;
  case UPDATE_XOR: return old ^ operand;
  case UPDATE_SMIN: return (i64)(operand << spare) < (i64)(old << spare) ? operand : old;
  case UPDATE_SMAX: return (i64)(operand << spare) > (i64)(old << spare) ? operand : old;
  case UPDATE_UMIN: return operand < old ? operand : old;
  case UPDATE_UMAX: return operand > old ? operand : old;
  default: return operand;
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
  if (UNLIKELY(offset > target->limit)) abandon_group(worker);
  __asm__("" : "+r"(pointer)); /* or the compiler joins the two tests, which takes more instructions */
  if (UNLIKELY(pointer & target->misalignment)) abandon_group(worker);
  return offset;
}
