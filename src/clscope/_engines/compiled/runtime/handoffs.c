/* The memory model: what fences, atomics and barriers add to the graph of hand-offs.
 *
 * The interpreter's checks/hand_offs.py defines the model, and this follows it with a node in place of each clock.
 * A location keeps what is published for the widest scope in its shadow, and the rest in a table. */
#include "handoff_graph.h"

static u64 item_stamp(const WorkerState *worker, u64 item) { return worker->now + (item << worker->plan->item_shift); }

/* Clears what the worker's previous group left. */
void begin_hand_offs(WorkerState *worker) {
  u64 first = worker->first_viewer, end = worker->end_viewer;
  if (first < end) memset(view_of(worker, first, 0), 0, (end - first) * 2 * sizeof(HandOffView));
  worker->first_viewer = worker->end_viewer = 0;
  memset(worker->group_views, 0, sizeof worker->group_views);
}

/* Returns a group's view, with a node for its latest barrier. Most barriers never need one. */
static GroupHandOffView *settled_group(WorkerState *worker, u64 fenced) {
  GroupHandOffView *group = &worker->group_views[fenced];
  if (!group->pending_barrier) return group;
  group->ordered = add_accesses(worker->plan, fenced, GROUP, group->pending_barrier, group->ordered);
  for (u64 scope = 0; scope < SCOPE_COUNT && group->is_pending_release; scope++)
    group->released[scope] = group->ordered;
  group->pending_barrier = group->is_pending_release = 0;
  return group;
}

/* Returns a node for everything that a work-item has done, or that is ordered before it. */
static u32 release(WorkerState *worker, u64 item, u64 fenced) {
  HandOffView *view = used_view_of(worker, item, fenced);
  u32 shared = settled_group(worker, fenced)->ordered;
  if (view->included_group != shared) view->ordered = join(worker->plan, view->ordered, shared);
  view->included_group = shared;
  if (!(view->idleness & ALL_RELEASED) || !view->ordered) {
    advance_time(worker);
    view->ordered = add_accesses(worker->plan, fenced, ITEM, item_stamp(worker, item), view->ordered);
    view->idleness |= ALL_RELEASED;
  }
  return view->ordered;
}

/* A fence acquires what the work-item's atomics have read, and releases all that is ordered before it. */
EXPORT void fence(WorkerState *worker, SiteAndItem at, u64 flags, u64 releases, u64 acquires, u64 widest) {
  LaunchPlan *plan = worker->plan;
  for (u64 fenced = 0; fenced < 2; fenced++) {
    if (!(flags >> fenced & 1)) continue;
    HandOffView *view = used_view_of(worker, item_of(at), fenced);
    for (u64 scope = 0; acquires && scope <= widest; scope++) {
      view->offered[scope] = join(plan, view->offered[scope], worker->group_views[fenced].offered[scope]);
      view->ordered = join(plan, view->ordered, view->offered[scope]);
    }
    u32 released = releases ? release(worker, item_of(at), fenced) : 0;
    for (u64 scope = 0; releases && scope <= widest; scope++) view->released[scope] = released;
  }
}

/* Locks a location, so that its value and what it hands on change together. What an earlier launch left is dropped. */
void lock_location(WorkerState *worker, const ObjectRow *object, u64 *cells) {
  u64 fenced = fenced_of(object), sequence = lock(worker, fenced, cells + SEQUENCE_PLANE * object->plane);
  worker->locked_sequence = sequence;
  if (sequence >= worker->floor[fenced]) return;
  worker->locked_sequence = worker->now;
  for (u64 space = 0; space < 2; space++)
    if (object->carries >> space & 1) cells[(HAND_OFF_PLANE + space) * object->plane] = 0;
}

void unlock_location(WorkerState *worker, const ObjectRow *object, u64 *cells) {
  unlock(cells + SEQUENCE_PLANE * object->plane, worker->locked_sequence);
}

/* Returns the place of what a locked location hands on to a work-item at one scope, or NULL if that is not kept. */
static u32 *published_at(WorkerState *worker, u64 item, const ObjectRow *object, u64 *cells, u64 fenced, u64 scope) {
  LaunchPlan *plan = worker->plan;
  u64 *location = cells + (HAND_OFF_PLANE + fenced) * object->plane;
  u64 widest = object->space == LOCAL ? SCOPE_WORK_GROUP : SCOPE_DEVICE;
  if (scope == widest) return (u32 *)location; /* the low half; the high half stays 0 */
  if (scope > widest || !(object->narrow_scopes >> scope & 1)) return NULL;
  u64 owner = (worker->group * plan->items + first_in_scope(plan, item, scope)) * SCOPE_COUNT + scope;
  return narrow_publication(plan, location, owner, worker->locked_sequence);
}

/* Acquires what is published at a locked location, and keeps it for the work-item's next fence. */
void read_hand_offs(WorkerState *worker, u64 item, const ObjectRow *object, u64 *cells, AtomicMode mode, bool wrote) {
  u64 acquired = (wrote ? mode.acquired : mode.acquired_on_failure) & object->carries;
  u64 offered = mode.offered & object->carries;
  for (u64 fenced = 0; fenced < 2; fenced++)
    for (u64 scope = 0; (acquired | offered) >> fenced & 1 && scope < SCOPE_COUNT; scope++) {
      u32 *published = published_at(worker, item, object, cells, fenced, scope);
      if (!published || !*published) continue;
      HandOffView *view = used_view_of(worker, item, fenced);
      if (offered >> fenced & 1) view->offered[scope] = join(worker->plan, view->offered[scope], *published);
      if (acquired >> fenced & 1 && scope <= mode.scope) view->ordered = join(worker->plan, view->ordered, *published);
    }
}

/* Adds a release to a location, with the work-item's atomics so far, unless the location has it all already. */
static void publish(WorkerState *worker, u64 item, u64 fenced, u32 *published, u32 released) {
  LaunchPlan *plan = worker->plan;
  HandOffView *view = view_of(worker, item, fenced);
  if (view->has_new_atomics) {
    advance_time(worker);
    view->atomics = add_accesses(plan, fenced, ATOMICS, item_stamp(worker, item), 0);
    view->has_new_atomics = view->last_released = 0;
  }
  if (released == view->last_released && follows_in_sequence(plan, *published, view->last_publication)) return;
  bool has_atomics = plainly_includes(plan, *published, view->atomics);
  if (!has_atomics || !plainly_includes(plan, *published, released))
    *published = add_publication(plan, *published, join(plan, released, has_atomics ? 0 : view->atomics));
  view->last_released = released;
  view->last_publication = *published;
}

/* Ends a locked location's release sequences, unless a store is weaker than its work-item's earlier releases. */
static void end_sequences(WorkerState *worker, u64 item, const ObjectRow *object, u64 *cells) {
  if (object->narrow_scopes) advance_time(worker); /* the table tells sequences apart by their stamps */
  worker->locked_sequence = item_stamp(worker, item) + (1 << SITE_SHIFT);
  for (u64 fenced = 0; fenced < 2; fenced++)
    if (object->carries >> fenced & 1) cells[(HAND_OFF_PLANE + fenced) * object->plane] = 0;
}

/* Publishes at a locked location what an atomic write releases, or what its work-item's fences have. */
void write_hand_offs(WorkerState *worker, u64 item, const ObjectRow *object, u64 *cells, AtomicMode mode) {
  u64 scopes = (2 << mode.scope) - 1; /* a bit for each scope up to the atomic's */
  u64 releases = (mode.released & 1 ? scopes : 0) | (mode.released & 2 ? scopes << SCOPE_COUNT : 0);
  if (mode.is_store && !(view_of(worker, item, 0)->atomic_releases & ~releases))
    end_sequences(worker, item, object, cells);
  if (releases) used_view_of(worker, item, 0)->atomic_releases |= releases;
  for (u64 fenced = 0; fenced < 2; fenced++) {
    if (!((mode.published & object->carries) >> fenced & 1)) continue;
    HandOffView *view = used_view_of(worker, item, fenced);
    for (u64 scope = 0; scope < SCOPE_COUNT; scope++) {
      u32 *published = published_at(worker, item, object, cells, fenced, scope), released;
      if (!published) continue;
      if (releases >> (fenced * SCOPE_COUNT + scope) & 1) {
        released = release(worker, item, fenced);
      } else {
        released = join(worker->plan, view->released[scope], settled_group(worker, fenced)->released[scope]);
        view->released[scope] = released;
      }
      if (!released) continue;
      publish(worker, item, fenced, published, released);
      /* A barrier can pass its own release on to the rest of its group. */
      if (mode.offered >> fenced & 1) view->offered[scope] = join(worker->plan, view->offered[scope], *published);
    }
  }
}

/* The copies that have been waited for come before all that the group does next. */
void wait_for_hand_offs(WorkerState *worker) {
  advance_time(worker);
  for (u64 fenced = 0; fenced < 2; fenced++) {
    GroupHandOffView *group = settled_group(worker, fenced);
    group->ordered = add_accesses(worker->plan, fenced, COPIES, worker->now, group->ordered);
  }
}

/* Joins one of each work-item's lists of nodes, which has one for each scope, into the group's, and clears it. */
static void pool(LaunchPlan *plan, u32 *of_group, u32 *of_item) {
  for (u64 scope = 0; scope < SCOPE_COUNT; scope++) {
    of_group[scope] = join(plan, of_group[scope], of_item[scope]);
    of_item[scope] = 0;
  }
}

static void barrier_in_space(WorkerState *worker, u64 fenced, bool is_named) {
  LaunchPlan *plan = worker->plan;
  GroupHandOffView *group = &worker->group_views[fenced];
  bool is_wide = worker->barrier_reach != REACH_GROUP;
  if (!is_named && worker->barrier_reach != REACH_LEGACY) return;
  if (group->is_pending_release && !(is_named && is_wide)) settled_group(worker, fenced);
  for (u64 item = worker->first_viewer; item < worker->end_viewer; item++) {
    HandOffView *view = view_of(worker, item, fenced);
    if (is_wide) pool(plan, group->offered, view->offered);
    if (!is_named) {
      pool(plan, group->released, view->released);
      continue;
    }
    group->ordered = join(plan, group->ordered, view->ordered);
    view->ordered = view->included_group = 0;
    if (is_wide) memset(view->released, 0, sizeof view->released);
  }
  if (!is_named) return;
  for (u64 scope = 0; is_wide && scope < SCOPE_COUNT; scope++) {
    group->ordered = join(plan, group->ordered, group->offered[scope]);
    group->offered[scope] = 0;
  }
  group->pending_barrier = worker->now;
  group->is_pending_release = is_wide;
}

/* A barrier shares what its work-items have acquired. One with the device's scope is a fence for all of them too. */
void barrier_for_hand_offs(WorkerState *worker, u64 flags) {
  for (u64 fenced = 0; fenced < 2; fenced++)
    if (worker->plan->handed_spaces >> fenced & 1) barrier_in_space(worker, fenced, flags >> fenced & 1);
}

/* At a sub-group's barrier, each of its work-items acquires all that the others have done or acquired. */
void sub_group_barrier_for_hand_offs(WorkerState *worker, u64 first_item, u64 end_item, u64 flags) {
  for (u64 fenced = 0; fenced < 2; fenced++) {
    if (!((worker->plan->handed_spaces & flags) >> fenced & 1)) continue;
    u32 everything = 0;
    for (u64 item = first_item; item < end_item; item++)
      everything = join(worker->plan, everything, release(worker, item, fenced));
    for (u64 item = first_item; item < end_item; item++) view_of(worker, item, fenced)->ordered = everything;
  }
}
