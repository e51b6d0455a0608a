/* The `races` check: a few stamped cells for each granule of memory.
 *
 * A cell records one access as base + [group][time][work-item][folded][site][flags]. The base rises with each
 * launch, so cells are never cleared. A group's time ticks at each barrier, and its epoch in a space is the time of
 * the last barrier that named the space. An earlier access is then ordered if it is the same work-item's, or
 * the same group's from before the epoch.
 *
 * Each class of access keeps its latest cell and a second, not ordered before the first, from another group
 * if there is one. Whatever races with a forgotten access races with one of these two, so every byte raced
 * on is covered, although not every pair of sites is listed. That argument fails once hand-offs order some
 * work-items and not others, so then the second cell is a list. One more cell keeps the latest write whose
 * value has been replaced, so that a write of the final value is still seen to conflict with it. A work-item
 * that replaces its own write only folds the earlier site, plus one, into its cell, which spares that plane. */
#include "runtime.h"

#include <sched.h>

enum { KEPT = 8 };
/* How many steps a search of the hand-offs may take where giving up costs little. For a race that has been
 * reported, it only lowers the count. For an earlier access that may be forgotten, it only keeps that access. */
enum { REPEAT_BUDGET = 256, FORGETTING_BUDGET = 16 };
#define LOCKED ((u64)1 << 63)      /* in a granule's first cell, it guards them all */

typedef struct {
  WorkerState *worker;
  SiteAndItem at;
  u64 stamp, fenced, class;
  u64 number, offset, size;
  u64 granule_offset, granule;
  u64 reported[KEPT], report_count; /* one access to many granules is one occurrence */
  struct { u64 cell, offset; } alike[KEPT]; /* writes that have matched this one, in the granules so far */
  u64 alike_count;
  bool is_undecided; /* a search of the hand-offs gave up, in this granule */
} Access;

static const u8 ACTION_OF[] = {ACTION_WRITE, ACTION_READ, ACTION_ATOMIC, ACTION_ATOMIC};

INLINE u64 time_mask(const LaunchPlan *plan) { return ((u64)1 << plan->group_shift) - ((u64)1 << plan->time_shift); }
INLINE u64 site_in(const LaunchPlan *plan, u64 cell) { return (cell & (((u64)1 << plan->folded_shift) - 1)) >> SITE_SHIFT; }
INLINE u64 folded_mask(const LaunchPlan *plan) { return ((u64)1 << plan->item_shift) - ((u64)1 << plan->folded_shift); }
INLINE bool same_group(const WorkerState *worker, u64 cell) {
  return !((cell - worker->group_stamp) >> worker->plan->group_shift);
}

/* A copy in flight has the last time of all, and one that is complete has time 0, before every epoch. Among
 * hand-offs it has the time of its wait instead, as an earlier one must not cover it. */
void tick(WorkerState *worker) {
  LaunchPlan *plan = worker->plan;
  u64 next = worker->now + ((u64)1 << plan->time_shift);
  if (LIKELY((next & time_mask(plan)) != time_mask(plan))) {
    worker->now = next;
  } else if (plan->reported >> READ_WRITE & 1) {
    note_unchecked(plan, TOO_MANY_BARRIERS);
  }
}

INLINE bool plainly_ordered(const WorkerState *worker, u64 fenced, u64 stamp, u64 cell) {
  if (cell < worker->floor[fenced]) return true;
  if (cell - worker->group_stamp < worker->epoch[fenced] - worker->group_stamp) return true;
  if (UNLIKELY(stamp & BY_COPY)) return worker->plan->items == 1 && !(cell & BY_COPY) && same_group(worker, cell);
  return !((cell ^ stamp) & worker->plan->actor_mask);
}

static bool has_reported(const Access *access, u64 cell, u64 kind) {
  for (u64 i = 0; i < access->report_count; i++)
    if (access->reported[i] == site_in(access->worker->plan, cell) * KIND_COUNT + kind) return true;
  return false;
}

static void report_race(Access *access, u64 cell, u64 offset, u64 class, u64 kind) {
  WorkerState *worker = access->worker;
  LaunchPlan *plan = worker->plan;
  u64 item = (cell & (((u64)1 << plan->time_shift) - 1)) >> plan->item_shift;
  RawParty ours = party_accessing(worker, access->at, ACTION_OF[access->class], access->number, access->offset, access->size);
  RawParty theirs = {site_in(plan, cell), (cell - plan->base) >> plan->group_shift, item, ACTION_OF[class],
                  access->number, offset, access->granule};
  u64 barrier_between = same_group(worker, cell) && cell < worker->last_barrier;
  report(worker, kind, ours, &theirs, 1, &barrier_between);
}

static bool conflicts(Access *access, u64 cell, u64 class, u64 kind) {
  WorkerState *worker = access->worker;
  LaunchPlan *plan = worker->plan;
  if (plainly_ordered(worker, access->fenced, access->stamp, cell)) return false;
  if (plan->unchecked & (TOO_MANY_BARRIERS | TOO_MANY_HAND_OFFS)) return false;
  u64 site = site_in(plan, cell);
  if (plan->hand_offs) {
    bool is_news = plan->reported >> kind & 1 && !was_reported(worker, kind, site_of(access->at), site);
    u64 budget = is_news ? UINT64_MAX : REPEAT_BUDGET;
    u64 answer = ask_hand_offs(worker, item_of(access->at), access->fenced, cell, class >= ATOMIC_WRITE, budget);
    access->is_undecided |= answer == UNDECIDED;
    if (answer != UNORDERED) return false;
  }
  if (has_reported(access, cell, kind)) return true;
  if (access->report_count < KEPT) access->reported[access->report_count++] = site * KIND_COUNT + kind;
  if (kind == SAME_VALUE && access->alike_count < KEPT) {
    access->alike[access->alike_count].cell = cell;
    access->alike[access->alike_count++].offset = access->granule_offset;
  } else {
    report_race(access, cell, access->granule_offset, class, kind);
  }
  return true;
}

/* Says whether every access that a cell stands for is certain to be ordered before the running ones. */
INLINE bool is_history(const WorkerState *worker, u64 fenced, u64 cell) {
  return cell < (fenced == FENCED_LOCAL && !worker->plan->has_copies ? worker->epoch[fenced] : worker->floor[fenced]);
}

static bool check(Access *access, const u64 *cells, u64 plane, u64 class, u64 kind) {
  LaunchPlan *plan = access->worker->plan;
  u64 latest = cells[2 * class * plane] & ~LOCKED;
  if (is_history(access->worker, access->fenced, latest)) return false;
  bool found = conflicts(access, latest, class, kind);
  if (!(latest & HAS_SECOND)) return found;
  u64 second = cells[(2 * class + 1) * plane];
  if (!plan->hand_offs) return conflicts(access, second, class, kind) | found;
  for (; second; second = link_at(plan, second)->next)
    if (conflicts(access, link_at(plan, second)->cell, class, kind)) return true;
  return found;
}

/* Returns the cell that takes the place of `latest`, and keeps `latest` as the second if it must. */
static u64 remember(Access *access, u64 latest, u64 *second) {
  WorkerState *worker = access->worker;
  LaunchPlan *plan = worker->plan;
  if (is_history(worker, access->fenced, latest)) return access->stamp;
  u64 flags = latest & (HAS_SECOND | SPANS_GROUPS);
  bool ordered = plainly_ordered(worker, access->fenced, access->stamp, latest);
  if (plan->hand_offs) {
    bool is_atomic = access->class >= ATOMIC_WRITE;
    if (ordered || ask_hand_offs(worker, item_of(access->at), access->fenced, latest, is_atomic, FORGETTING_BUDGET) == ORDERED)
      return access->stamp | flags;
    *second = push_link(plan, latest, flags ? *second : 0);
    return access->stamp | HAS_SECOND;
  }
  if (ordered) {
    bool is_stale = flags == HAS_SECOND && plainly_ordered(worker, access->fenced, access->stamp, *second);
    return access->stamp | (is_stale ? 0 : flags);
  }
  if (!same_group(worker, latest)) flags = SPANS_GROUPS;
  else if (flags & SPANS_GROUPS) return access->stamp | flags;
  *second = latest;
  return access->stamp | flags | HAS_SECOND;
}

INLINE u64 lock(const WorkerState *worker, u64 fenced, u64 *cell) {
  if (fenced == FENCED_LOCAL || !worker->plan->threaded) return *cell;
  for (u64 tries = 1;; tries++) {
    u64 before = __atomic_exchange_n(cell, LOCKED, __ATOMIC_ACQUIRE);
    if (LIKELY(before != LOCKED)) return before;
    if (tries % 256 == 0) sched_yield();
  }
}

INLINE void unlock(u64 *cell, u64 value) { __atomic_store_n(cell, value, __ATOMIC_RELEASE); }

/* Moves a replaced write that is folded into a cell to its own plane, and returns the cell without it. */
INLINE u64 unfold(const WorkerState *worker, u64 fenced, u64 written, u64 *replaced) {
  const LaunchPlan *plan = worker->plan;
  u64 folded = (written & folded_mask(plan)) >> plan->folded_shift;
  if (!folded || is_history(worker, fenced, written)) return written;
  *replaced = (written >> plan->item_shift << plan->item_shift) | (folded - 1) << SITE_SHIFT;
  return written & ~folded_mask(plan);
}

/* Checks and records an access to one granule. `written` is its first cell, which is locked meanwhile. */
static u64 watch_granule(Access *access, u64 *cells, u64 written, const ObjectRow *object, u8 *address, const u8 *value) {
  WorkerState *worker = access->worker;
  u64 plane = object->plane, class = access->class, others = object->classes;
  if (class == WRITE) written = unfold(worker, access->fenced, written, cells + REPLACED_PLANE * plane);
  u64 writes[2] = {written, written & HAS_SECOND && written >= worker->floor[access->fenced] ? cells[plane] : 0};
  u64 *latest = cells + 2 * class * plane;
  bool changes = class == WRITE && memcmp(address, value, access->granule);
  u64 kind = class == READ ? READ_WRITE : class != WRITE ? ATOMIC_PLAIN : changes ? WRITE_WRITE : SAME_VALUE;

  access->is_undecided = false;
  bool may_race = check(access, writes, 1, WRITE, kind) || access->is_undecided;
  if (may_race && kind == SAME_VALUE)
    conflicts(access, cells[REPLACED_PLANE * plane], WRITE, WRITE_WRITE);
  if (others >> READ & 1 && (class == WRITE || class == ATOMIC_WRITE))
    check(access, cells, plane, READ, class == WRITE ? READ_WRITE : ATOMIC_PLAIN);
  if (others >> ATOMIC_WRITE & 1 && class <= READ) check(access, cells, plane, ATOMIC_WRITE, ATOMIC_PLAIN);
  if (others >> ATOMIC_READ & 1 && class == WRITE) check(access, cells, plane, ATOMIC_READ, ATOMIC_PLAIN);

  if (class != WRITE) {
    *latest = remember(access, *latest, latest + plane);
    return written;
  }
  if (!changes) return remember(access, written, cells + plane);
  memcpy(address, value, access->granule);
  if (!is_history(worker, access->fenced, written)) cells[REPLACED_PLANE * plane] = written;
  if (worker->plan->hand_offs && others >> READ & 1) cells[2 * READ * plane] &= ~(u64)HAS_SECOND;
  return access->stamp;
}

INLINE u64 fenced_of(const ObjectRow *object) { return object->space == LOCAL ? FENCED_LOCAL : FENCED_GLOBAL; }

INLINE u64 *cells_at(const WorkerState *worker, const ObjectRow *object, u64 offset) {
  uintptr_t base = object->space == LOCAL ? (uintptr_t)worker->cells : 0;
  return (u64 *)(base + object->cells) + (offset >> object->granule_shift);
}

INLINE u64 stamp_at(const WorkerState *worker, SiteAndItem at) {
  return worker->now + (item_of(at) << worker->plan->item_shift) + (site_of(at) << SITE_SHIFT);
}

/* A write's bytes are stored here, under the lock, so that the next writer compares its own with them. */
static void watch_from(WorkerState *worker, SiteAndItem at, ObjectAddress place, u64 size, u64 done, u64 class, const u8 *value, bool by_copy) {
  const ObjectRow *object = place.object;
  u64 stamp = stamp_at(worker, at) | (by_copy ? time_mask(worker->plan) | BY_COPY : 0);
  u64 granule = (u64)1 << object->granule_shift, *cells = cells_at(worker, object, place.offset + done);
  Access access; /* its lists are long, and need no clearing */
  access.worker = worker, access.at = at, access.stamp = stamp, access.fenced = fenced_of(object), access.class = class;
  access.number = place.number, access.offset = place.offset, access.size = size, access.granule = granule;
  access.report_count = access.alike_count = 0;
  for (; done + granule <= size; done += granule, cells++) {
    access.granule_offset = place.offset + done;
    u64 written = lock(worker, access.fenced, cells);
    unlock(cells, watch_granule(&access, cells, written, object, place.address + done, value ? value + done : NULL));
  }
  /* Two writes are of one value only if they agree in every granule. */
  for (u64 i = 0; i < access.alike_count; i++)
    if (!has_reported(&access, access.alike[i].cell, WRITE_WRITE))
      report_race(&access, access.alike[i].cell, access.alike[i].offset, WRITE, SAME_VALUE);
}

void watch_place(WorkerState *worker, SiteAndItem at, ObjectAddress place, u64 size, u64 class, const u8 *value, bool by_copy) {
  if (place.object->classes) watch_from(worker, at, place, size, 0, class, value, by_copy);
}

void settle_copy(WorkerState *worker, u64 site, ObjectAddress place, u64 size, u64 class) {
  const ObjectRow *object = place.object;
  LaunchPlan *plan = worker->plan;
  if (!object->classes) return;
  u64 in_flight = worker->group_stamp | time_mask(plan) | site << SITE_SHIFT | BY_COPY;
  u64 *cells = cells_at(worker, object, place.offset), plane = object->plane;
  u64 settled = ~time_mask(plan) | (plan->hand_offs ? worker->now : 0);
#define SETTLE(cell) if (((cell) & ~(u64)(HAS_SECOND | SPANS_GROUPS)) == in_flight) (cell) &= settled
  for (u64 count = size >> object->granule_shift; count; count--, cells++) {
    u64 written = lock(worker, fenced_of(object), cells);
    u64 *latest = class == WRITE ? &written : cells + 2 * class * plane, *second = cells + (2 * class + 1) * plane;
    SETTLE(*latest);
    if (*latest & HAS_SECOND && !plan->hand_offs) SETTLE(*second);
    for (u64 link = *latest & HAS_SECOND && plan->hand_offs ? *second : 0; link; link = link_at(plan, link)->next)
      SETTLE(link_at(plan, link)->cell);
    if (class == WRITE && (written & ~(u64)(HAS_SECOND | SPANS_GROUPS)) != (in_flight & settled))
      SETTLE(cells[REPLACED_PLANE * plane]);
    unlock(cells, written);
  }
}

/* The entry points settle the commonest cases, on granules that nobody else is using, before all that. */

INLINE bool is_alone(const WorkerState *worker, u64 fenced, u64 stamp, u64 cell) {
  return is_history(worker, fenced, cell) || (!(cell & HAS_SECOND) && plainly_ordered(worker, fenced, stamp, cell));
}

INLINE bool has_only_plain_accesses(const ObjectRow *object) { return object->classes < 1 << ATOMIC_WRITE; }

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

INLINE bool settle_write(WorkerState *worker, u64 fenced, u64 stamp, u64 *cells, const ObjectRow *object, u8 *address,
                         const u8 *value, u64 granule) {
  u64 written = lock(worker, fenced, cells);
  bool unread = !(object->classes >> READ & 1) || is_alone(worker, fenced, stamp, cells[2 * READ * object->plane]);
  if (UNLIKELY(!unread || !is_alone(worker, fenced, stamp, written))) return unlock(cells, written), false;
  if (!is_history(worker, fenced, written)) {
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

/* The part of an access that is settled conflicts with nothing, so the rest can be watched on its own. */
static __attribute__((noinline)) void watch_rest(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, u64 done,
                                                 u8 *address, const u8 *value) {
  ObjectAddress place = {number, &worker->plan->objects[number], offset, address};
  watch_from(worker, at, place, size, done, value ? WRITE : READ, value, false);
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
#define SETTLE_ALL(width) \
  for (; done + width <= size && settle_write(worker, fenced, stamp, cells, object, address + done, value + done, width); cells++) done += width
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
  if (worker->plan->hand_offs && cells[2 * ATOMIC_WRITE * object->plane] < worker->floor[fenced_of(object)])
    handed[0] = handed[object->plane] = 0;
  if (object->classes & (1 << WRITE | 1 << READ))
    watch_place(worker, at, (ObjectAddress){number, object, offset, NULL}, size, writes ? ATOMIC_WRITE : ATOMIC_READ, NULL, false);
  else if (writes)
    cells[2 * ATOMIC_WRITE * object->plane] = worker->now;
  if (worker->plan->hand_offs) exchange_hand_offs(worker, item_of(at), handed, object->plane, writes);
}
