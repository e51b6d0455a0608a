/* Follows a schedule: starts groups, and says whose turn it is. _device/schedule.py describes the orders.
 *
 * interpreter/turns.py does the same, and draws its random numbers in the same order. */
#include "runtime.h"

#include <sched.h>
#include <time.h>

enum { TURNS_PER_CLOCK_CHECK = 256 };

static u64 least(u64 a, u64 b) { return a < b ? a : b; }

static u64 draw_below(Residents *residents, u64 limit) {
  residents->chance = residents->chance * MULTIPLIER + INCREMENT;
  return (residents->chance >> 32) * limit >> 32;
}

/* Returns the group that is to start in this place of the launch's order. */
static u64 group_in(const LaunchPlan *plan, u64 place) {
  const RawSchedule *schedule = &plan->schedule;
  if (schedule->window > 1) {
    u64 start = place - place % schedule->window, size = least(schedule->window, plan->turns - start);
    place = start + (schedule->first + (place - start) * (schedule->stride % size)) % size;
  }
  return place * plan->turn_stride;
}

/* Claims the next chunk of the launch's groups for this thread, and says whether any were left. */
bool claim_groups(Residents *residents) {
  LaunchPlan *plan = residents->plan;
  u64 place = __atomic_load_n(&plan->next_turn, __ATOMIC_RELAXED), end;
  do {
    if (place >= plan->turns) return false;
    end = plan->turns - place < plan->chunk ? plan->turns : place + plan->chunk;
  } while (!__atomic_compare_exchange_n(&plan->next_turn, &place, end, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  residents->place = place;
  residents->end_place = end;
  __atomic_fetch_add(plan->groups_started, end - place, __ATOMIC_RELAXED);
  return true;
}

/* Starts the groups that are wanted, and returns false if that takes one more worker. */
static bool start_groups(Residents *residents) {
  LaunchPlan *plan = residents->plan;
  for (; residents->wanted; residents->wanted--) {
    bool has_claim = residents->place < residents->end_place;
    if (residents->running == residents->worker_count && (has_claim || plan->next_turn < plan->turns)) return false;
    if (!has_claim && !claim_groups(residents)) break;
    residents->times.scalar_items += plan->items;
    begin_group(residents->workers[residents->running++], group_in(plan, residents->place++));
  }
  residents->wanted = 0;
  return true;
}

static void draw_group(Residents *residents) {
  const RawSchedule *schedule = &residents->plan->schedule;
  u64 stay = least(schedule->group_stay, residents->workers[residents->cursor]->waited ? STAY_AFTER_WAITING : CERTAIN);
  if (residents->must_move || draw_below(residents, CERTAIN) >= stay) {
    if (!schedule->direction) residents->cursor = draw_below(residents, residents->running);
    else if (!residents->must_move) residents->cursor = (residents->cursor + 1) % residents->running;
  }
  residents->must_move = false;
}

/* Returns the first ready work-item from `item` on, going round in the schedule's direction, or NO_ITEM. */
static u64 find_ready(const WorkerState *worker, u64 item) {
  u64 items = worker->item_count, step = worker->plan->schedule.direction < 0 ? items - 1 : 1;
  for (u64 left = items; left; left--) {
    if (worker->items[item].status == READY) return item;
    item += step;
    if (item >= items) item -= items;
  }
  return NO_ITEM;
}

static u64 draw_item(Residents *residents, const WorkerState *worker) {
  const RawSchedule *schedule = &residents->plan->schedule;
  u64 items = worker->item_count, last = worker->last_item;
  bool can_stay = last != NO_ITEM && worker->items[last].status == READY && !worker->waited;
  if (can_stay && draw_below(residents, CERTAIN) < schedule->item_stay) return last;
  if (!schedule->direction) return find_ready(worker, draw_below(residents, items));
  if (last == NO_ITEM) return find_ready(worker, schedule->direction > 0 ? 0 : items - 1);
  return find_ready(worker, (last + items + schedule->direction) % items);
}

/* Chooses the next turn. It is for the work-items from `first_item` up to `end_item` of the worker at the cursor.
 * Returns TURN_BEGUN, DONE if no group is left, or NEEDS_WORKER. */
u64 begin_turn(Residents *residents) {
  const LaunchPlan *plan = residents->plan;
  if (!residents->running) residents->wanted = plan->schedule.wave, residents->must_move = true;
  if (!start_groups(residents)) return NEEDS_WORKER;
  if (!residents->running) return DONE;
  if (residents->cursor >= residents->running) residents->cursor = 0;
  if (plan->schedule.seed) draw_group(residents);
  WorkerState *worker = residents->workers[residents->cursor];
  residents->first_item = 0;
  residents->end_item = worker->item_count;
  if (plan->schedule.seed) {
    residents->first_item = worker->last_item = draw_item(residents, worker);
    residents->end_item = residents->first_item + 1;
  }
  worker->waited = false;
  return TURN_BEGUN;
}

/* Takes the group at the cursor out of the rotation. Its worker goes after the running ones. */
static void retire(Residents *residents) {
  WorkerState **workers = residents->workers, *worker = workers[residents->cursor];
  residents->running--;
  for (u64 i = residents->cursor; i < residents->running; i++) workers[i] = workers[i + 1];
  workers[residents->running] = worker;
  residents->impatience = 0;
  residents->must_move = true;
}

static void note_switch(Residents *residents, WorkerState *worker) {
  LaunchPlan *plan = residents->plan;
  u64 patience = PATIENCE;
  residents->impatience += worker->waited ? WAITING_WEIGHT : 1;
  if (plan->schedule.seed) {
    const ItemState *item = &worker->items[worker->last_item];
    patience = SEEDED_PATIENCE * worker->item_count;
    if (item->status == ENDED) residents->impatience = 0;
    if (item->status == READY || item->status == ENDED) plan->idle_turns = worker->waited ? plan->idle_turns + 1 : 0;
    if (item->status == READY && plan->switch_count < plan->switch_room)
      plan->switches[plan->switch_count++] = (RawSwitch){worker->group, worker->last_item, item->site, worker->polled};
  } else {
    residents->cursor++;
    if (++residents->switches > FINE_TURNS && worker->atomic_cost > 1) worker->atomic_cost /= COST_DIVISOR;
  }
  if (residents->impatience < patience * residents->running) return;
  residents->impatience = 0;
  residents->wanted = least(residents->running, MOST_RESIDENT - residents->running);
  if (plan->threaded) sched_yield(); /* they may be waiting for a thread that has no core */
}

/* Ends the turn that has been run, and returns MET or what `try_barrier` says of its group. */
u64 end_turn(Residents *residents) {
  const LaunchPlan *plan = residents->plan;
  WorkerState *worker = residents->workers[residents->cursor];
  if (plan->has_collectives && meet_in_sub_groups(worker, residents->first_item, residents->end_item) == MET)
    return MET;
  bool can_go_on = plan->schedule.seed && find_ready(worker, worker->last_item) != NO_ITEM;
  u64 progress = can_go_on ? STALLED : plan->yields ? try_barrier(worker) : end_group(worker);
  if (progress == DONE) retire(residents);
  else if (progress == RELEASED) worker->atomic_cost = FIRST_ATOMIC_COST, worker->last_item = NO_ITEM;
  else note_switch(residents, worker);
  return progress;
}

u64 nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * (u64)1000000000 + time.tv_nsec;
}

static u64 run_until(Residents *residents, u64 deadline) {
  LaunchPlan *plan = residents->plan;
  for (u64 turns = 1;; turns++) {
    const GangCode *gang_code = residents->running ? NULL : __atomic_load_n(&plan->gang_code, __ATOMIC_ACQUIRE);
    u64 progress = gang_code ? run_gangs(residents, gang_code, deadline) : LEFT_TO_SCALAR_CODE;
    if (progress == LEFT_TO_SCALAR_CODE) progress = begin_turn(residents);
    if (progress != TURN_BEGUN) return progress;
    WorkerState *worker = residents->workers[residents->cursor];
    if (*plan->stop) {
      if (!plan->yields) note_stop(worker, 0, 0);
      return STOPPED;
    }
    __atomic_load_n(&plan->body, __ATOMIC_ACQUIRE)(worker, residents->first_item, residents->end_item);
    if (worker->cut_short || (*plan->stop && plan->yields && worker->items->status != ENDED)) return STOPPED;
    progress = end_turn(residents);
    bool is_between_chunks =
        progress == DONE && residents->place == residents->end_place && plan->next_turn < plan->turns;
    bool is_long = progress != DONE && (worker->atomic_cost < ALLOWANCE || turns % TURNS_PER_CLOCK_CHECK == 0);
    if ((is_between_chunks || is_long) && nanoseconds() >= deadline) return SLICE_OVER;
  }
}

/* Runs turns until no group is left, one more worker is needed, or `slice` nanoseconds are over. */
EXPORT u64 run_groups(Residents *residents, u64 slice) {
  RunningTimes *spent = &residents->times, *total = residents->plan->times;
  *spent = (RunningTimes){0};
  u64 began = nanoseconds(), progress = run_until(residents, began + slice);
  if (!total) return progress;
  __atomic_fetch_add(&total->scalar_nanoseconds, nanoseconds() - began - spent->gang_nanoseconds, __ATOMIC_RELAXED);
  __atomic_fetch_add(&total->scalar_items, spent->scalar_items, __ATOMIC_RELAXED);
  __atomic_fetch_add(&total->gang_nanoseconds, spent->gang_nanoseconds, __ATOMIC_RELAXED);
  __atomic_fetch_add(&total->gang_items, spent->gang_items, __ATOMIC_RELAXED);
  return progress;
}
