/* Async copies. For the race check a copy is like one more work-item, which runs from the first call of the copy
 * until the group's wait. Its bytes are moved at both of those times. */
#include "runtime.h"

/* Returns the bytes from a side's first element to the end of its last, saturating. */
static u64 span_of(const Copy *copy, CopySide side) {
  u64 span;
  if (__builtin_mul_overflow(copy->request.count - 1, side.stride, &span) || __builtin_add_overflow(span, 1, &span) ||
      __builtin_mul_overflow(span, copy->element_size, &span))
    return INT64_MAX;
  return span;
}

static ObjectAddress element_of(const WorkerState *worker, const Copy *copy, CopySide side, u64 index) {
  ObjectRow *object = &worker->plan->objects[side.object];
  u64 offset = side.offset + index * side.stride * copy->element_size;
  uintptr_t base = object->space == LOCAL ? (uintptr_t)worker->memory : 0;
  return (ObjectAddress){side.object, object, offset, (u8 *)(base + object->data + offset)};
}

/* Returns how many elements a side has. With a stride of 0, every element is the same one. */
static u64 count_of(const Copy *copy, CopySide side) { return side.stride ? copy->request.count : 1; }

static const u8 ZEROS[128]; /* the widest element, long16, for a source that cannot be read */

static void begin_copy(WorkerState *worker, Copy *copy, bool quiet) {
  CopySide to = copy->request.to, source = copy->request.source;
  u64 size = copy->element_size;
  SiteAndItem at = make_at(copy->site, 0);
  if (!copy->request.count) return;
  ObjectAddress place;
  AccessMode mode = {.space = copy->to_space == LOCAL ? GLOBAL : LOCAL,
                     .action = ACTION_READ,
                     .align_shift = __builtin_ctzll(size),
                     .quiet = quiet};
  copy->can_read = locate(worker, at, source.object, source.offset, span_of(copy, source), mode, &place);
  mode.space = copy->to_space;
  mode.action = ACTION_WRITE;
  copy->can_write = locate(worker, at, to.object, to.offset, span_of(copy, to), mode, &place);
  for (u64 i = 0; copy->can_read && i < count_of(copy, source); i++) {
    place = element_of(worker, copy, source, i);
    touch(worker, place.number, place.offset, size, false);
    watch_place(worker, at, place, size, READ, NULL, true);
  }
  /* The destination is defined for now, so that reading it too early is a race and nothing else. */
  for (u64 i = 0; copy->can_write && i < count_of(copy, to); i++) {
    place = element_of(worker, copy, to, i);
    touch(worker, place.number, place.offset, size, true);
    const u8 *value = copy->can_read ? element_of(worker, copy, source, i).address : ZEROS;
    watch_place(worker, at, place, size, WRITE, value, true);
    if (!place.object->classes) memcpy(place.address, value, size); /* otherwise the race check has stored it */
    mark_defined(worker, place, size);
  }
}

static void end_copy(WorkerState *worker, const Copy *copy, bool waited) {
  CopySide to = copy->request.to, source = copy->request.source;
  u64 size = copy->element_size;
  for (u64 i = 0; copy->can_write && i < count_of(copy, to); i++) {
    ObjectAddress place = element_of(worker, copy, to, i),
                  from = copy->can_read ? element_of(worker, copy, source, i) : place;
    memcpy(place.address, copy->can_read ? from.address : ZEROS, size);
    move_definedness(worker, make_at(copy->site, 0), place, copy->can_read ? &from : NULL, size, NULL, copy->used);
    complete_copy_cells(worker, copy->site, place, size, WRITE);
  }
  for (u64 i = 0; copy->can_read && i < count_of(copy, source); i++)
    complete_copy_cells(worker, copy->site, element_of(worker, copy, source, i), size, READ);
  RawParty first = party_at(worker, make_at(copy->site, copy->first_item));
  if (copy->issued < worker->item_count) report(worker, COPY_MISSED, first, NULL, 1, &copy->issued);
  if (!waited) report(worker, WAIT_MISSING, first, NULL, 0, NULL);
}

/* Ends the copies that the group has waited for or, at the group's end, all that are left. */
void end_copies(WorkerState *worker, bool waited) {
  Copy *copies = worker->records->copies;
  u64 kept = 0;
  for (u64 i = 0; i < worker->copy_count; i++) {
    if (waited && !copies[i].awaited) copies[kept++] = copies[i];
    else end_copy(worker, &copies[i], waited);
  }
  worker->copy_count = kept;
  worker->copies_of_caller = 0;
  for (u64 i = 0; i < kept; i++) worker->copies_of_caller += copies[i].last_item == worker->copy_caller;
  if (waited && worker->plan->hand_offs) wait_for_hand_offs(worker);
}

/* Joins the copy that another work-item began here, in this iteration, or else begins it. Returns its event. */
EXPORT u64 issue_copy(WorkerState *worker, SiteAndItem at, const CopyRequest *request, u64 iteration, u64 to_space,
                      u64 element_size, u64 used, u64 quiet) {
  Copy *copies = worker->records->copies;
  u64 item = item_of(at), count = worker->copy_count;
  if (worker->copy_caller != item) worker->copy_caller = item, worker->copies_of_caller = 0;
  /* A work-item that has joined every copy in flight is beginning a new one. Searching then, as the first
   * work-item would for each of its copies, takes quadratic time. The others find theirs at the cursor. */
  bool may_join = worker->copies_of_caller < count;
  for (u64 i = 0; may_join && i < count; i++) {
    Copy *copy = &copies[(worker->copy_cursor + i) % count];
    if (copy->site != site_of(at) || copy->iteration != iteration || copy->last_item == item) continue;
    worker->copy_cursor = copy - copies + 1;
    copy->issued++;
    copy->last_item = item;
    worker->copies_of_caller++;
    RawParty first = party_at(worker, make_at(copy->site, copy->first_item));
    if (memcmp(request, &copy->request, sizeof *request))
      report(worker, COPY_MISMATCH, party_at(worker, at), &first, 0, NULL);
    return copy->event;
  }
  if (count == MOST_COPIES) return note_unchecked(worker->plan, TOO_MANY_COPIES), request->event;
  worker->last_event++;
  worker->copies_of_caller++;
  Copy *copy = &copies[worker->copy_count++];
  *copy = (Copy){*request, site_of(at), iteration, request->event ? request->event : worker->last_event,
                 item, item, 1, to_space, element_size, used, false, false, false};
  begin_copy(worker, copy, quiet);
  return copy->event;
}

/* Notes that a work-item waits for some events. The first to arrive decides which copies end. Returns a hash of the
 * events, which shows whether the others wait for the same ones. It is a sum, so that their order does not matter. */
EXPORT u64 note_wait(WorkerState *worker, SiteAndItem at, int64_t count, u64 number, u64 offset, AccessMode mode) {
  ObjectAddress place;
  Copy *copies = worker->records->copies;
  bool is_first = !worker->wait_seen;
  worker->wait_seen = true;
  if (count > 0 && !locate(worker, at, number, offset, count * sizeof(u64), mode, &place)) {
    for (u64 i = 0; is_first && i < worker->copy_count; i++) copies[i].awaited = true;
    return 0;
  }
  u32 hash = 0;
  for (int64_t index = 0; index < count; index++) {
    u64 event;
    memcpy(&event, place.address + index * sizeof event, sizeof event);
    hash += (event * HASH_MULTIPLIER >> 32) * (event | 1);
    bool known = !event;
    for (u64 i = 0; is_first && i < worker->copy_count; i++)
      if (copies[i].event == event) copies[i].awaited = known = true;
    if (is_first && !known) worker->wait_invalid = true;
  }
  return hash;
}
