/* Runs groups as gangs, and undoes one that is abandoned so that the scalar code can run it from its start. */
#include "gangs.h"

#include <setjmp.h>

enum { WAS_ABANDONED = 1, WAS_STOPPED };
enum { LONGEST_SKIP = 63, BARRIERS_PER_POLL = 256 };
enum { LONGEST_WAIT = 100000000 }; /* nanoseconds, for a gang's first member */

EXPORT _Noreturn void abandon_group(WorkerState *worker) { _longjmp(*(jmp_buf *)worker->gang.escape, WAS_ABANDONED); }

/* Says where the work-items are, as the scalar code does when it is stopped. */
static _Noreturn void stop_group(WorkerState *worker, SiteAndItem at) {
  const GangState *gang = &worker->gang;
  ItemState before = {.site = gang->site, .status = gang->point ? AT_BARRIER : ENDED};
  for (u64 item = 0; item < worker->item_count; item++)
    worker->items[item] = item < item_of(at) ? before : (ItemState){.site = gang->passed_site};
  note_stop(worker, item_of(at), site_of(at));
  _longjmp(*(jmp_buf *)gang->escape, WAS_STOPPED);
}

/* Gang code calls this now and then in its loops. `at` names the first active member of the gang at `first_item`.
 *
 * Members that wait for an endless loop never come to their own faults, which the scalar code would have found if they
 * are earlier work-items. So a group is abandoned once a gang's first member has waited long. */
EXPORT void poll_group(WorkerState *worker, SiteAndItem at, u64 first_item) {
  GangState *gang = &worker->gang;
  if (*worker->plan->stop) stop_group(worker, at);
  if (item_of(at) == first_item) gang->waiting_item = NO_ITEM;
  else if (gang->waiting_item != first_item) gang->waiting_item = first_item, gang->waiting_since = nanoseconds();
  else if (nanoseconds() - gang->waiting_since > LONGEST_WAIT) abandon_group(worker);
}

/* Cells that another thread's group has changed since are left as they are. An access is then on record that this
 * group will make again, or that has raced. */
static void undo_record(WorkerState *worker, const SavedCells *saved, const ObjectRow *object) {
  u64 written = lock(worker, FENCED_GLOBAL, saved->cells);
  u64 *place = saved->cells + 2 * (saved->address ? WRITE : READ) * object->plane;
  u64 *latest = saved->address ? &written : place;
  if (same_group(worker, *latest)) {
    *latest = saved->latest;
    if (saved->latest & HAS_SECOND && !is_outdated(worker, FENCED_GLOBAL, saved->latest))
      place[object->plane] = saved->other;
  }
  unlock(saved->cells, written);
}

static void undo_write(WorkerState *worker, const SavedCells *saved, const ObjectRow *object, const u8 *bytes) {
  u64 granule = (u64)1 << object->granule_shift;
  for (u64 i = 0; i < saved->granules; i++) {
    u64 *cells = saved->cells + i, *replaced = cells + REPLACED_PLANE * object->plane;
    u64 written = lock(worker, FENCED_GLOBAL, cells);
    if (same_group(worker, written)) {
      memcpy(saved->address + i * granule, bytes + i * granule, granule);
      written = saved->latest;
      if (!is_outdated(worker, FENCED_GLOBAL, written) && *replaced != saved->other) *replaced = saved->other;
    }
    unlock(cells, written);
  }
}

static void undo(WorkerState *worker) {
  for (u8 *end = worker->gang.log; end > worker->gang_memory;) {
    if (((i64 *)end)[-1] > 0) {
      SavedBytes *saved = (SavedBytes *)end - 1;
      end = (u8 *)saved - in_whole_words(saved->size);
      memcpy(saved->address, end, saved->size);
    } else {
      SavedCells *saved = (SavedCells *)end - 1;
      const ObjectRow *object = &worker->plan->objects[-saved->negated_object];
      end = (u8 *)saved - in_whole_words((u64)saved->granules << object->granule_shift);
      if (saved->granules) undo_write(worker, saved, object, end);
      else undo_record(worker, saved, object);
    }
  }
}

#define MAKE_UPDATE(type, deferred)                                                                          \
  do {                                                                                                       \
    type *place = (type *)deferred->address, old = __atomic_load_n(place, __ATOMIC_RELAXED), new;            \
    do new = updated(deferred->update, old, deferred->operand, sizeof(type));                                \
    while (new != old && !__atomic_compare_exchange_n(place, &old, new, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
  } while (0)

/* Their order does not matter, as a kernel whose atomics do not commute never runs as gangs. */
static void make_deferred_updates(WorkerState *worker) {
  const DeferredUpdate *end = (DeferredUpdate *)(worker->gang_memory + UNDO_LOG_BYTES);
  for (const DeferredUpdate *deferred = (DeferredUpdate *)worker->gang.log_end; deferred < end; deferred++) {
    if (deferred->size == 4) MAKE_UPDATE(u32, deferred);
    else MAKE_UPDATE(u64, deferred);
  }
}

/* Puts all accesses to local memory in the past. The cells are cleared only when the epochs run out. */
static void begin_epoch(WorkerState *worker) {
  GangState *gang = &worker->gang;
  gang->epoch = (u32)(gang->epoch + LOCAL_EPOCH_STEP);
  if (LIKELY(gang->epoch)) return;
  memset(gang->cells, 0, sizeof *gang->cells * worker->plan->local_bytes);
  gang->epoch = LOCAL_EPOCH_STEP;
}

static void run_group(WorkerState *worker, GangBody *body) {
  GangState *gang = &worker->gang;
  gang->log = worker->gang_memory;
  gang->log_end = gang->log + UNDO_LOG_BYTES;
  gang->passed_site = gang->point = 0;
  gang->waiting_item = NO_ITEM;
  if (worker->plan->local_bytes) {
    memset(worker->known, 0, worker->plan->local_bytes);
    begin_epoch(worker);
  }
  for (u64 barriers = 1; body(worker, gang->point), gang->point; barriers++) {
    pass_barrier(worker, gang->flags);
    if (gang->flags >> FENCED_LOCAL & 1) begin_epoch(worker);
    gang->passed_site = gang->site;
    gang->waiting_item = NO_ITEM;
    if (barriers % BARRIERS_PER_POLL == 0) poll_group(worker, make_at(gang->site, 0), 0);
  }
  make_deferred_updates(worker);
  worker->running = false;
}

/* Says whether every gang has all its members, even in a short group. */
static bool are_gangs_whole(const LaunchPlan *plan, u64 width) {
  return plan->local_size[0] % width == 0 && plan->global_size[0] % width == 0;
}

/* Lays out the worker's room for gangs, and says whether they fit. */
static bool make_room(WorkerState *worker, const GangCode *code) {
  const LaunchPlan *plan = worker->plan;
  GangState *gang = &worker->gang;
  u64 group_width = plan->local_size[0];
  u64 gangs = (group_width + code->width - 1) / code->width * (plan->items / group_width);
  u64 frames = UNDO_LOG_BYTES + sizeof *gang->cells * plan->local_bytes;
  gang->cells = (u32 *)(worker->gang_memory + UNDO_LOG_BYTES);
  gang->frames = worker->gang_memory + frames;
  gang->epoch = (u32)-LOCAL_EPOCH_STEP; /* the cells may hold anything */
  bool is_sub_group =
      code->width == plan->sub_group_size && (group_width == plan->items || are_gangs_whole(plan, code->width));
  return (is_sub_group || !code->is_sub_group) && group_width >= code->least_group_width &&
         plan->items < LOCAL_MANY_USERS >> LOCAL_ITEM_SHIFT &&
         frames + code->frame_size * (plan->yields ? gangs : 1) <= GANG_MEMORY_BYTES;
}

static u64 run_until(Residents *residents, const GangCode *code, u64 deadline) {
  LaunchPlan *plan = residents->plan;
  WorkerState *worker = residents->workers[0];
  jmp_buf escape;
  worker->gang.escape = &escape;
  switch (_setjmp(escape)) {
  case WAS_STOPPED: return make_deferred_updates(worker), STOPPED;
  case WAS_ABANDONED:
    undo(worker);
    worker->running = false;
    residents->groups_to_skip = residents->next_skip;
    if (residents->next_skip < LONGEST_SKIP) residents->next_skip += residents->next_skip + 1;
    return LEFT_TO_SCALAR_CODE;
  }
  while (!*plan->stop && (residents->place < residents->end_place || claim_groups(residents))) {
    place_group(worker, residents->place * plan->turn_stride);
    run_group(worker, code->body);
    residents->next_skip /= 2;
    residents->times.gang_items += plan->items;
    if (++residents->place == residents->end_place && plan->next_turn < plan->turns && nanoseconds() >= deadline)
      return SLICE_OVER;
  }
  return LEFT_TO_SCALAR_CODE;
}

/* Runs groups as gangs for as long as that works. Returns SLICE_OVER, STOPPED or LEFT_TO_SCALAR_CODE.
 * Trying costs time, so each group that is abandoned leaves more of the next ones to the scalar code. */
u64 run_gangs(Residents *residents, const GangCode *code, u64 deadline) {
  if (residents->groups_to_skip) return residents->groups_to_skip--, LEFT_TO_SCALAR_CODE;
  if (!make_room(residents->workers[0], code)) return LEFT_TO_SCALAR_CODE;
  u64 began = nanoseconds(), progress = run_until(residents, code, deadline);
  residents->times.gang_nanoseconds += nanoseconds() - began;
  return progress;
}
