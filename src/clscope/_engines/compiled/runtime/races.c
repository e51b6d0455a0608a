/* The `races` check: compares each access with the few earlier ones that are on record for its memory.
 *
 * Memory is watched in granules, and race_cells.h says how a cell records one access to a granule. A group's time
 * advances at each barrier. Its epoch, for local or global memory, is the time of the latest barrier that named that
 * space. An earlier access is ordered before the present one if the same work-item made it, or if the same group
 * made it before the epoch. Each sub-group has epochs too, for its own barriers.
 *
 * For each class of access, a granule keeps the latest one and a second that is not ordered before it, from another
 * group or else another sub-group if there is one. Whatever races with a forgotten access also races with one of
 * these two. So every byte with a race is found, although not every pair of sites is listed. That argument fails once
 * hand-offs order some work-items and not others, so in an object that they can order, the second cell is a list.
 *
 * One more cell keeps the latest write whose value has been replaced. Without it, a write of the final value would
 * look like a harmless write of the same value.
 *
 * Kernels call race_entries.c, which deals with the commonest cases and sends the rest here. */
#include "race_cells.h"

enum { KEPT = 8 }; /* how many reports and matching writes one access remembers */
/* How many steps a search of the hand-offs may take where giving up costs little. For a race that has been
 * reported, it only lowers the count. For an earlier access that may be forgotten, it only keeps that access. */
enum { REPEAT_BUDGET = 256, FORGETTING_BUDGET = 8 };
enum { LONG_LIST = 16 }; /* links; a shorter list is not worth a cover */

/* The access that is being checked, as it goes through its granules. */
typedef struct {
  WorkerState *worker;
  SiteAndItem at;
  u64 stamp, fenced, class;
  u64 number, offset, size;
  u64 granule_offset, granule;
  u64 reported[KEPT], report_count; /* one access to many granules is one occurrence */
  struct { u64 cell, offset; } alike[KEPT]; /* writes that have matched this one, in the granules so far */
  u64 alike_count;
  bool is_handed_off; /* as its object is */
  bool is_undecided; /* a search of the hand-offs gave up, in this granule */
} Access;

static u64 action_of(u64 class) { return class == WRITE ? ACTION_WRITE : class == READ ? ACTION_READ : ACTION_ATOMIC; }
static bool writes(u64 class) { return class % 2 == WRITE; }

/* Returns the narrower of the scopes of two classes of atomics. */
static u64 common_scope(u64 class, u64 other) {
  return SCOPE_DEVICE - ((class > other ? class : other) - ATOMIC_WRITE) / 2;
}

/* Advances the group's time. The last time of all is never reached, because it marks an async copy in flight. */
void advance_time(WorkerState *worker) {
  LaunchPlan *plan = worker->plan;
  u64 next = worker->now + ((u64)1 << plan->time_shift);
  if (LIKELY((next & time_mask(plan)) != time_mask(plan))) {
    worker->now = next;
  } else if (plan->reported >> READ_WRITE & 1) {
    note_unchecked(plan, TOO_MANY_BARRIERS);
  }
}

/* Orders all that a sub-group has done before all that it does next, in the spaces that the flags name. */
void order_sub_group(WorkerState *worker, u64 first_item, u64 end_item, u64 flags) {
  if (worker->plan->hand_offs) sub_group_barrier_for_hand_offs(worker, first_item, end_item, flags);
  advance_time(worker);
  for (u64 fenced = 0; fenced <= FENCED_IMAGE; fenced++)
    if (flags >> fenced & 1) sub_group_epochs_of(worker, first_item)[fenced] = worker->now;
}

/* Says whether this access has already been reported as racing, in this way, with a cell's site. */
static bool has_reported(const Access *access, u64 cell, u64 kind) {
  for (u64 i = 0; i < access->report_count; i++)
    if (access->reported[i] == site_in(access->worker->plan, cell) * KIND_COUNT + kind) return true;
  return false;
}

static void report_race(Access *access, u64 cell, u64 offset, u64 class, u64 kind) {
  WorkerState *worker = access->worker;
  LaunchPlan *plan = worker->plan;
  RawParty ours =
      party_accessing(worker, access->at, action_of(access->class), access->number, access->offset, access->size);
  RawParty theirs = {site_in(plan, cell), (cell - plan->base) >> plan->group_shift, item_in(plan, cell), action_of(class),
                  access->number, offset, access->granule};
  u64 barrier_between = same_group(worker, cell) && cell < worker->last_barrier;
  report(worker, kind, ours, &theirs, 1, &barrier_between);
}

/* Says whether the access races with the one in a cell, and reports the race if so. */
static bool conflicts(Access *access, u64 cell, u64 class, u64 kind) {
  WorkerState *worker = access->worker;
  LaunchPlan *plan = worker->plan;
  if (plainly_ordered(worker, access->fenced, access->stamp, cell)) return false;
  if (kind == ATOMIC_SCOPE && is_in_scope(worker, item_of(access->at), common_scope(access->class, class), cell))
    return false;
  if (plan->unchecked & (TOO_MANY_BARRIERS | TOO_MANY_HAND_OFFS)) return false;
  u64 site = site_in(plan, cell);
  if (access->is_handed_off) {
    bool is_news = plan->reported >> kind & 1 && !was_reported(worker, kind, site_of(access->at), site);
    u64 budget = is_news ? UINT64_MAX : REPEAT_BUDGET;
    u64 answer = ask_hand_offs(worker, item_of(access->at), access->fenced, cell, class >= ATOMIC_WRITE, budget);
    access->is_undecided |= answer == UNDECIDED;
    /* Another thread may have run out of room meanwhile, and left this one's nodes incomplete. */
    if (answer != UNORDERED || plan->unchecked & TOO_MANY_HAND_OFFS) return false;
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

/* Checks the access against a list of cells, as far as the first that races, and says whether one does. */
static bool check_list(Access *access, u64 head, u64 class, u64 kind) {
  LaunchPlan *plan = access->worker->plan;
  u64 length = 0;
  for (u64 number = head; number; number = link_at(plan, number)->next, length++) {
    if (is_list_ordered(access->worker, item_of(access->at), access->fenced, link_at(plan, number))) break;
    if (conflicts(access, link_at(plan, number)->cell, class, kind)) return true;
  }
  if (length > LONG_LIST) cover_list(plan, access->fenced, link_at(plan, head), class >= ATOMIC_WRITE);
  return false;
}

/* Checks the access against all that a granule has on record for one class, and says whether any races. */
static bool check_class(Access *access, const u64 *cells, u64 plane, u64 class, u64 kind) {
  u64 latest = cells[2 * class * plane] & ~LOCKED;
  if (is_outdated(access->worker, access->fenced, latest)) return false;
  bool found = conflicts(access, latest, class, kind);
  if (!(latest & HAS_SECOND)) return found;
  u64 second = cells[(2 * class + 1) * plane];
  if (!access->is_handed_off) return conflicts(access, second, class, kind) | found;
  bool is_all_in_scope = kind == ATOMIC_SCOPE && common_scope(access->class, class) == SCOPE_WORK_GROUP &&
                         !(latest & SPANS_GROUPS) && same_group(access->worker, latest);
  return !is_all_in_scope && (check_list(access, second, class, kind) || found);
}

/* Says whether one of two cells of the access's group is unordered and outside its sub-group, and the other is not. */
static bool is_further(const Access *access, u64 cell, u64 other) {
  const WorkerState *worker = access->worker;
  return is_in_scope(worker, item_of(access->at), SCOPE_SUB_GROUP, other) &&
         !is_in_scope(worker, item_of(access->at), SCOPE_SUB_GROUP, cell) &&
         !plainly_ordered(worker, access->fenced, access->stamp, cell);
}

/* Checks the access against the atomics on record for a granule. */
static void check_atomics(Access *access, const u64 *cells, const ObjectRow *object) {
  for (u64 class = ATOMIC_WRITE; object->classes >> class; class++) {
    if (!(object->classes >> class & 1) || !(writes(class) || writes(access->class))) continue;
    if (access->class < ATOMIC_WRITE) check_class(access, cells, object->plane, class, ATOMIC_PLAIN);
    else if (common_scope(access->class, class) < SCOPE_DEVICE)
      check_class(access, cells, object->plane, class, ATOMIC_SCOPE);
  }
}

/* Says whether hand-offs order a cell's access before this one, and whatever races with it also races with this one.
 * An atomic with a narrow scope may race with the earlier atomic alone, unless the two share that scope. */
static bool can_forget(const Access *access, u64 cell) {
  u64 item = item_of(access->at), is_atomic = access->class >= ATOMIC_WRITE;
  u64 narrowest_class = 63 - __builtin_clzll(access->worker->plan->objects[access->number].classes);
  if (is_atomic && narrowest_class >= GROUP_ATOMIC_WRITE &&
      !is_in_scope(access->worker, item, common_scope(access->class, narrowest_class), cell))
    return false;
  return ask_hand_offs(access->worker, item, access->fenced, cell, is_atomic, FORGETTING_BUDGET) == ORDERED;
}

/* Returns the cell that takes the place of `latest`, and keeps `latest` as the second if it must. */
static u64 record_access(Access *access, u64 latest, u64 *second) {
  WorkerState *worker = access->worker;
  LaunchPlan *plan = worker->plan;
  if (is_outdated(worker, access->fenced, latest)) return access->stamp;
  u64 flags = latest & (HAS_SECOND | SPANS_GROUPS);
  bool ordered = plainly_ordered(worker, access->fenced, access->stamp, latest);
  bool is_atomic = access->class >= ATOMIC_WRITE;
  if (access->is_handed_off) {
    u64 spans = same_group(worker, latest) ? flags & SPANS_GROUPS : SPANS_GROUPS;
    if (ordered || can_forget(access, latest))
      return access->stamp | (flags ? HAS_SECOND | spans : 0);
    *second = push_link(plan, latest, flags ? *second : 0);
    return access->stamp | HAS_SECOND | spans;
  }
  if (ordered) {
    bool is_stale = flags == HAS_SECOND && plainly_ordered(worker, access->fenced, access->stamp, *second);
    return access->stamp | (is_stale ? 0 : flags);
  }
  if (!same_group(worker, latest)) flags = SPANS_GROUPS;
  else if (flags & SPANS_GROUPS) return access->stamp | flags;
  else if ((is_atomic || plan->orders_sub_groups) && flags && is_further(access, *second, latest))
    return access->stamp | flags;
  *second = latest;
  return access->stamp | flags | HAS_SECOND;
}

/* Checks and records an access to one granule. `written` is its first cell, which is locked meanwhile. */
static u64 watch_granule(Access *access, u64 *cells, u64 written, const ObjectRow *object, u8 *address,
                         const u8 *value) {
  WorkerState *worker = access->worker;
  u64 plane = object->plane, class = access->class, others = object->classes;
  if (class == WRITE) written = unfold(worker, access->fenced, written, cells + REPLACED_PLANE * plane);
  u64 write_cells[2] = {written, written & HAS_SECOND && written >= worker->floor[access->fenced] ? cells[plane] : 0};
  u64 *latest = cells + 2 * class * plane;
  bool changes = class == WRITE && memcmp(address, value, access->granule);
  u64 kind = class == READ ? READ_WRITE : class != WRITE ? ATOMIC_PLAIN : changes ? WRITE_WRITE : SAME_VALUE;

  access->is_undecided = false;
  bool may_race = check_class(access, write_cells, 1, WRITE, kind) || access->is_undecided;
  if (may_race && kind == SAME_VALUE)
    conflicts(access, cells[REPLACED_PLANE * plane], WRITE, WRITE_WRITE);
  if (others >> READ & 1 && writes(class))
    check_class(access, cells, plane, READ, class == WRITE ? READ_WRITE : ATOMIC_PLAIN);
  check_atomics(access, cells, object);

  if (class != WRITE) {
    *latest = record_access(access, *latest, latest + plane);
    return written;
  }
  if (!changes) return record_access(access, written, cells + plane);
  memcpy(address, value, access->granule);
  if (!is_outdated(worker, access->fenced, written)) cells[REPLACED_PLANE * plane] = written;
  if (access->is_handed_off && others >> READ & 1) cells[2 * READ * plane] &= ~(u64)(HAS_SECOND | SPANS_GROUPS);
  return access->stamp;
}

/* Checks and records an access, from byte `done` on. A write's bytes are stored here, under the lock, so that the
 * next writer compares its own with them. */
static void watch_from(WorkerState *worker, SiteAndItem at, ObjectAddress place, u64 size, u64 done, u64 class,
                       const u8 *value, bool by_copy) {
  const ObjectRow *object = place.object;
  u64 stamp = stamp_at(worker, at) | (by_copy ? time_mask(worker->plan) | BY_COPY : 0);
  u64 granule = (u64)1 << object->granule_shift, *cells = cells_at(worker, object, place.offset + done);
  Access access; /* its lists are long, and need no clearing */
  access.worker = worker;
  access.at = at;
  access.stamp = stamp;
  access.fenced = fenced_of(object);
  access.class = class;
  access.number = place.number;
  access.offset = place.offset;
  access.size = size;
  access.granule = granule;
  access.is_handed_off = object->is_handed_off;
  note_access_for_hand_offs(worker, at, object);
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

/* Checks and records an access that the runtime makes, if its object is watched. */
void watch_place(WorkerState *worker, SiteAndItem at, ObjectAddress place, u64 size, u64 class, const u8 *value,
                 bool by_copy) {
  if (place.object->classes) watch_from(worker, at, place, size, 0, class, value, by_copy);
}

/* Checks an access from byte `done` on. Its earlier bytes conflict with nothing, so they can be left out. */
void watch_rest(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, u64 done, u8 *address,
                const u8 *value) {
  ObjectAddress place = {number, &worker->plan->objects[number], offset, address};
  watch_from(worker, at, place, size, done, value ? WRITE : READ, value, false);
}
