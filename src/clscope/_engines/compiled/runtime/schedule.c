/* The life of a group: its start, its barriers, at which its work-items must agree, and its end. turns.c says when
 * each work-item runs. */
#include "runtime.h"

/* Gives a worker a group's ids and times. */
void place_group(WorkerState *worker, u64 group) {
  const LaunchPlan *plan = worker->plan;
  worker->group = group;
  worker->atomic_cost = FIRST_ATOMIC_COST;
  worker->last_item = NO_ITEM;
  worker->waited = false;
  worker->running = true;
  worker->cut_short = false;
  for (u64 axis = 0; axis < 3; axis++) {
    u64 count = plan->num_groups[axis], rest = group < count ? 0 : group / count;
    worker->group_id[axis] = group - rest * count;
    worker->first_id[axis] = plan->global_offset[axis] + worker->group_id[axis] * plan->local_size[axis];
    u64 left = plan->global_size[axis] - worker->group_id[axis] * plan->local_size[axis];
    worker->local_size[axis] = left < plan->local_size[axis] ? left : plan->local_size[axis];
    group = rest;
  }
  worker->item_count = worker->local_size[0] * worker->local_size[1] * worker->local_size[2];
  worker->group_stamp = plan->base + (worker->group << plan->group_shift);
  worker->floor[FENCED_LOCAL] = worker->group_stamp;
  worker->floor[FENCED_GLOBAL] = worker->floor[FENCED_IMAGE] = plan->base;
  /* Time starts at 1, because 0 marks a complete async copy. */
  worker->now = worker->group_stamp + ((u64)1 << plan->time_shift);
  for (u64 fenced = 0; fenced <= FENCED_IMAGE; fenced++) worker->epoch[fenced] = worker->now;
  worker->last_barrier = worker->last_event = worker->copy_count = worker->wait_seen = worker->wait_invalid = 0;
  worker->copies_of_caller = 0;
}

/* Makes a worker ready to run a group's work-items one at a time. */
EXPORT void begin_group(WorkerState *worker, u64 group) {
  const LaunchPlan *plan = worker->plan;
  /* A cell of local memory passes for an old one only if it is from a group with a lower number. */
  if (plan->schedule.seed && group < worker->group) memset(worker->cells, 0, plan->local_cell_bytes);
  place_group(worker, group);
  if (plan->local_bytes) memset(worker->memory, 0, plan->local_bytes);
  if (plan->local_bytes && plan->tracks_definedness) {
    memset(worker->known, 0, plan->local_bytes);
    set_origin(worker, worker->known, plan->local_bytes, 0);
  }
  if (plan->yields) memset(worker->items, 0, plan->items * sizeof(ItemState));
  for (u64 absent = worker->item_count; absent < plan->items; absent++) worker->items[absent].status = ENDED;
  if (plan->orders_sub_groups)
    memset(worker->sub_group_epochs, 0, 3 * sizeof(u64) * (plan->items / plan->sub_group_size + 1));
  if (plan->hand_offs) begin_hand_offs(worker);
}

static RawParty party_of(const WorkerState *worker, const ItemState *item) {
  return party_at(worker, make_at(item->site, item - worker->items));
}

/* Reports each way in which the work-items differ from the first one that is waiting. */
static void report_divergence(WorkerState *worker, const ItemState *first) {
  const ItemState *absent = NULL;
  RawParty leader = party_of(worker, first);
  u64 arrived = 0;
  for (const ItemState *item = worker->items; item < worker->items + worker->item_count; item++) {
    if (item->status == ENDED) {
      absent = absent ? absent : item;
      continue;
    }
    arrived++;
    RawParty party = party_of(worker, item);
    if (item->site != first->site) report(worker, BARRIER_MISMATCH, party, &leader, 0, NULL);
    else if (item->iteration != first->iteration) report(worker, BARRIER_ITERATION, party, &leader, 0, NULL);
    else if (item->flags == first->flags) continue;
    else if (first->status == AT_WAIT) report(worker, WAIT_MISMATCH, party, &leader, 0, NULL);
    else report(worker, BARRIER_FLAGS, party, &leader, 2, (u64[]){item->flags, first->flags});
  }
  if (absent) {
    RawParty other = {.site = NO_SITE, .group = worker->group, .item = absent - worker->items};
    report(worker, BARRIER_MISSED, leader, &other, 1, &arrived);
  }
}

void pass_barrier(WorkerState *worker, u64 flags) {
  advance_time(worker);
  worker->last_barrier = worker->now;
  for (u64 fenced = 0; fenced <= FENCED_IMAGE; fenced++)
    if (flags >> fenced & 1) worker->epoch[fenced] = worker->now;
  if (worker->plan->hand_offs) barrier_for_hand_offs(worker, flags);
}

u64 end_group(WorkerState *worker) {
  if (worker->copy_count) end_copies(worker, false);
  worker->running = false;
  return DONE;
}

/* Lets the group pass a barrier, a wait or a collective, if every work-item has paused or ended. Returns STALLED if one
 * can still run, RELEASED if those that waited can now go on, or DONE. */
EXPORT u64 try_barrier(WorkerState *worker) {
  ItemState *items = worker->items, *end = items + worker->item_count, *first = items;
  /* Nearly always the states are all equal. Comparing them as three words each lets this loop be vectorised. */
  _Static_assert(sizeof(ItemState) == 3 * sizeof(u64), "a state is three words");
  u64 differences = 0, (*words)[3] = (u64(*)[3])items;
  for (u64 i = 1; i < worker->item_count; i++)
    differences |= (words[i][0] ^ words[0][0]) | (words[i][1] ^ words[0][1]) | (words[i][2] ^ words[0][2]);
  for (const ItemState *item = items; item < (differences ? end : items + 1); item++)
    if (item->status == READY) return STALLED;
  while (first->status == ENDED)
    if (!differences || ++first == end) return end_group(worker);
  if (differences) report_divergence(worker, first);
  if (first->status == AT_BARRIER) pass_barrier(worker, first->flags);
  if (worker->wait_seen) {
    if (worker->wait_invalid && first->status == AT_WAIT)
      report(worker, WAIT_INVALID, party_of(worker, first), NULL, 0, NULL);
    end_copies(worker, true);
    worker->wait_seen = worker->wait_invalid = false;
  }
  if (worker->plan->has_collectives && (differences || first->status == AT_GROUP_MEETING)) meet_in_group(worker);
  for (ItemState *item = first; item < end; item++) item->status = item->status == ENDED ? ENDED : READY;
  return RELEASED;
}

/* Records where a stopped work-item is. A kernel that never pauses keeps no states, so they are filled in here. */
EXPORT void note_stop(WorkerState *worker, u64 item, u64 site) {
  for (u64 other = 0; !worker->plan->yields && other < worker->item_count; other++)
    worker->items[other] = (ItemState){.status = other < item ? ENDED : READY};
  worker->items[item].site = site;
  worker->cut_short = true;
}
