/* The debugger's scheduler for a launch whose order matters: it follows the schedule of turns.c.
 *
 * One group is the *focus*, whose work-items have tracks and obey orders as in stepping.c. The others run unseen,
 * when their turns come. A *step* is one work-item's part of a turn, and the *clock* counts steps, so it says how far
 * the schedule has got. The work-item whose step is next is *due*.
 *
 * While the one that is due is halted, the rest of the focus may run ahead, so that a group can be stepped line by
 * line. None passes an atomic before it is due, and the schedule learns of an early arrival at a barrier or at the end
 * only then. So whatever the user does, atomics come in the order of the ordinary run. */
#include "stepping.h"

static WorkerState *due_worker(const SteppingState *run) { return run->residents->workers[run->residents->cursor]; }

static void sight(SteppingState *run, WorkerState *worker, u64 item, u64 halt) {
  run->sighting = (RawSighting){worker, worker->group, item, run->unfocused_point, run->sighting.halt | halt,
                                run->position.clock, run->position.turn_clock};
}

/* Says whether a work-item outside the focus is to pause at a point. */
bool halts_unfocused(WorkerState *worker, u64 item, i64 point) {
  SteppingState *run = worker->stepping;
  run->unfocused_point = point;
  if (run->watches_all && run->breaks[point]) sight(run, worker, item, HALT_BREAK);
  return run->sighting.halt || --run->budget <= 0;
}

/* Records a trap's access by a work-item outside the focus. It has no ticks, so its spot has the clock. */
void trap_unfocused(WorkerState *worker, u64 item, RawTrap *trap, u64 space) {
  SteppingState *run = worker->stepping;
  if (!run->watches_all || (space != GLOBAL && !trap->halts)) return;
  trap->hit = (RawSpot){worker->group, item, run->position.clock, ANY, run->unfocused_point};
  if (trap->halts) sight(run, worker, item, HALT_TRAP);
}

/* Hides from the schedule that a work-item has reached a barrier or its end, until it is due. */
static void hide_arrival(SteppingState *run, u64 item) {
  ItemState *record = &run->focus->items[item];
  if (record->status == READY) return;
  run->tracks[item].early_status = record->status;
  record->status = READY;
}

static void take_focus(SteppingState *run, WorkerState *worker) {
  run->focus = worker;
  start_tracks(worker);
  for (u64 item = 0; item < worker->item_count; item++) hide_arrival(run, item);
}

/* Ends the turn, unless that would open a barrier that the orders keep shut. */
static bool close_turn(SteppingState *run, WorkerState *worker) {
  Residents *residents = run->residents;
  const ItemState *first = worker == run->focus ? first_unended(worker) : NULL;
  if (first && run->phase >= run->last_phase) {
    const ItemState *item = first, *end = worker->items + worker->item_count;
    while (item < end && item->status != READY) item++;
    if (item == end) return false;
  }
  u64 named = first && first->status == AT_BARRIER ? first->flags : 0, progress = end_turn(residents);
  run->position.in_turn = false;
  if (worker != run->focus) return forget_faults(worker), true;
  if (worker->fault_count) look_for_fault(worker);
  /* The focus stays on show after it ends, so no other group may have its worker. */
  if (progress == DONE) residents->workers[residents->running] = residents->workers[--residents->worker_count];
  if (progress == RELEASED) begin_phase(run, named);
  bool may_have_released = progress == RELEASED || progress == MET || (progress == STALLED && !worker->plan->schedule.seed);
  for (u64 item = 0; may_have_released && item < worker->item_count; item++) {
    const ItemTrack *track = &run->tracks[item];
    if (track->status != TRACK_WAITING || track->early_status || worker->items[item].status != READY) continue;
    advance(worker, item, true);
    hide_arrival(run, item);
  }
  return true;
}

/* Goes on until a work-item is due, and returns TURN_BEGUN. Otherwise returns DONE, NEEDS_WORKER, or STALLED if the
 * orders keep a barrier shut. */
static u64 find_due(SteppingState *run) {
  Residents *residents = run->residents;
  TurnPosition *at = &run->position;
  for (;;) {
    if (!at->in_turn) {
      if (!residents->running && !run->focus) {
        keep_buffers(run);
        run->anchor = (Anchor){residents->plan->next_turn, at->clock, residents->chance, residents->switches};
      }
      u64 progress = begin_turn(residents);
      if (progress != TURN_BEGUN) return progress;
      *at = (TurnPosition){at->clock, at->clock, true, residents->first_item};
      bool is_wanted = run->until_group == ANY || run->until_group == (i64)due_worker(run)->group;
      if (!run->focus && is_wanted) take_focus(run, due_worker(run));
    }
    WorkerState *worker = due_worker(run);
    while (at->due_item < (i64)residents->end_item && worker->items[at->due_item].status != READY) at->due_item++;
    if (at->due_item < (i64)residents->end_item) return TURN_BEGUN;
    if (!close_turn(run, worker)) return STALLED;
  }
}

static void end_step(SteppingState *run) {
  run->position.clock++;
  run->position.due_item++;
}

/* Says whether the orders leave the focus anything to do. */
static bool focus_wants_turn(const SteppingState *run) {
  bool any_ready = false, any_waiting = false;
  for (const ItemTrack *track = run->tracks; track < run->tracks + run->focus->item_count; track++) {
    if (track->status == TRACK_READY && !halt_at_point(run, track)) return true;
    any_ready |= track->status == TRACK_READY;
    any_waiting |= track->status == TRACK_WAITING;
  }
  return run->focus->running && !any_ready && (!any_waiting || run->phase < run->last_phase);
}

static void step_unfocused(SteppingState *run, WorkerState *worker, u64 item) {
  run->standing = false;
  worker->printed_words = 0;
  worker->plan->body(worker, item, item + 1);
  forget_faults(worker);
  if (!run->standing) end_step(run);
}

/* Runs the focus's work-item that is due, and says whether its step is over. */
static bool step_focused(SteppingState *run, u64 item) {
  ItemTrack *track = &run->tracks[item];
  if (track->early_status) {
    run->focus->items[item].status = track->early_status;
    track->early_status = 0;
  } else {
    if (!pass_point(run, item)) return false;
    bool is_switched_out = advance(run->focus, item, false);
    if (!is_switched_out && track->status == TRACK_READY) return false;
    if (is_switched_out) hide_arrival(run, item);
    track->halt = track->pending;
  }
  end_step(run);
  return true;
}

static bool is_over(const SteppingState *run, u64 item) {
  return run->tracks[item].halt & run->urgent || (run->tracks[item].status == TRACK_READY && is_at_goal(run, item));
}

/* Runs some of the focus's work-items before they are due, as far as their next atomics. */
static u64 run_ahead(SteppingState *run, u64 first, u64 end) {
  run->is_ahead = true;
  for (u64 item = first; item < end && run->budget > 0; item++) {
    ItemTrack *track = &run->tracks[item];
    if (track->status != TRACK_READY) continue;
    if (pass_point(run, item)) advance(run->focus, item, false);
    if (track->status != TRACK_READY) hide_arrival(run, item), track->halt = track->pending;
    if (is_over(run, item)) break;
  }
  run->is_ahead = false;
  return run->budget > 0 ? DONE : SLICE_OVER;
}

/* Returns DONE if the orders have been carried out, SLICE_OVER if the budget of ticks ran out, or NEEDS_WORKER. */
EXPORT u64 follow_orders(SteppingState *run) {
  bool was_focused = run->focus, is_known_to_want = false;
  for (;;) {
    u64 progress = find_due(run);
    if (progress != TURN_BEGUN) return progress == NEEDS_WORKER ? NEEDS_WORKER : DONE;
    WorkerState *worker = due_worker(run);
    u64 item = run->position.due_item;
    if (worker == run->focus) run->turn = item;
    if (run->position.clock >= run->last_clock || run->fault.point != ANY || (run->focus && !was_focused)) return DONE;
    if (run->budget <= 0) return SLICE_OVER;
    if (run->position.clock >= run->least_clock && !is_known_to_want && !focus_wants_turn(run))
      return run_ahead(run, 0, run->focus->item_count); /* nobody moves, and each one's reason is noted */
    is_known_to_want = worker != run->focus && run->position.clock >= run->least_clock;
    if (worker != run->focus) {
      step_unfocused(run, worker, item);
      if (run->sighting.halt) return DONE;
    } else if (step_focused(run, item)) {
      if (run->tracks[item].halt & run->urgent) return DONE;
    } else if (is_over(run, item)) {
      return DONE;
    } else if (run->tracks[item].halt) {
      if (run->keeps_to_turn) return run_ahead(run, item, run->residents->end_item);
      return run_ahead(run, 0, worker->item_count);
    }
  }
}

/* Goes back to the anchor, with no focus. The caller has put the buffers back. */
EXPORT void return_to_anchor(SteppingState *run) {
  Residents *residents = run->residents;
  keep_buffers(run);
  residents->plan->next_turn = residents->place = residents->end_place = run->anchor.place;
  residents->running = residents->wanted = residents->cursor = residents->impatience = 0;
  residents->chance = run->anchor.chance;
  residents->switches = run->anchor.switches;
  run->position = (TurnPosition){.clock = run->anchor.clock};
  run->focus = NULL;
}

/* Adds the schedule's state, and the groups outside the focus, to a checkpoint. */
void transfer_turns(Transfer *state, SteppingState *run) {
  Residents *residents = run->residents;
  transfer(state, residents, sizeof *residents);
  transfer(state, &residents->plan->next_turn, sizeof residents->plan->next_turn);
  transfer(state, &run->position, sizeof run->position);
  for (u64 i = 0; i < residents->running; i++)
    if (residents->workers[i] != run->focus) transfer_worker(state, residents->workers[i]);
}
