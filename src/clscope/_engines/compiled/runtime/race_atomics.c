/* The race check's entry points for atomics, which may race and may take part in hand-offs. */
#include "race_cells.h"

/* Says whether an atomic only repeats its work-item's previous access. A spin would fill the lists with those. */
static bool is_repeated_poll(WorkerState *worker, SiteAndItem at, const ObjectRow *object, u64 *cells, u64 old) {
  u64 poll = 0, parts[] = {site_of(at), (uintptr_t)cells, old, worker->last_barrier};
  for (u64 i = 0; i < sizeof parts / sizeof *parts; i++) poll = (poll ^ poll >> 32 ^ parts[i]) * HASH_MULTIPLIER;
  HandOffView *view = used_view_of(worker, item_of(at), fenced_of(object));
  bool is_repeat = view->idleness & ONLY_POLLED && view->last_poll == poll;
  view->last_poll = poll;
  return is_repeat;
}

/* Checks and records an atomic that has been made, and that found the value `old`. */
EXPORT void watch_atomic(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, AtomicMode mode,
                         u64 wrote, u64 old) {
  ObjectRow *object = &worker->plan->objects[number];
  if (!mode.write_class || !(object->classes >> mode.write_class & 3)) return;
  if (object->is_handed_off && is_repeated_poll(worker, at, object, cells_at(worker, object, offset), old + wrote))
    return;
  watch_place(worker, at, (ObjectAddress){number, object, offset, NULL}, size, mode.write_class + !wrote, NULL, false);
  if (!object->is_handed_off) return;
  HandOffView *view = view_of(worker, item_of(at), fenced_of(object));
  view->idleness = ONLY_POLLED;
  view->has_new_atomics = true;
}

/* A kernel calls this before an atomic that can take part in a hand-off, and `end_hand_off_atomic` after it. */
EXPORT void begin_hand_off_atomic(WorkerState *worker, SiteAndItem at, u64 number, u64 offset) {
  const ObjectRow *object = &worker->plan->objects[number];
  if (object->carries) lock_location(worker, object, cells_at(worker, object, offset));
}

/* What the atomic acquires is ordered before the atomic itself, and that before what it releases. */
EXPORT void end_hand_off_atomic(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, AtomicMode mode,
                                u64 wrote, u64 old) {
  const ObjectRow *object = &worker->plan->objects[number];
  if (!object->carries) return watch_atomic(worker, at, number, offset, size, mode, wrote, old);
  u64 *cells = cells_at(worker, object, offset);
  read_hand_offs(worker, item_of(at), object, cells, mode, wrote);
  watch_atomic(worker, at, number, offset, size, mode, wrote, old);
  if (wrote) write_hand_offs(worker, item_of(at), object, cells, mode);
  /* Once this has published the polls of other places, their next ones are not repeats. */
  if (wrote) view_of(worker, item_of(at), !fenced_of(object))->idleness &= ~ONLY_POLLED;
  if (wrote && !mode.write_class) view_of(worker, item_of(at), fenced_of(object))->idleness &= ~ONLY_POLLED;
  unlock_location(worker, object, cells);
}
