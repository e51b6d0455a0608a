/* The debugger's scheduler: runs a group's work-items as far as its orders allow, and can put them back.
 *
 * Between runs every work-item stands at a point, waits at a barrier or has ended. Passing a point is a tick,
 * so counts of ticks say exactly how far a group has got. stepping_structs.py defines the data. */
#include "stepping.h"

EXPORT const char stepping_structs_signature[] = STEPPING_STRUCTS_SIGNATURE;

/* Returns the spot at which a work-item's latest tick began. */
static RawSpot latest_spot(const WorkerState *worker, u64 item) {
  const ItemTrack *track = &worker->stepping->tracks[item];
  return (RawSpot){worker->group, item, track->ticks ? track->ticks - 1 : 0, track->phase, track->point};
}

/* Faults are forgotten at every point, so any that the worker has come from the latest tick. */
void look_for_fault(WorkerState *worker) {
  SteppingState *run = worker->stepping;
  for (const RawFault *fault = worker->records->faults; fault < worker->records->faults + worker->fault_count;
       fault++) {
    RawParty party = fault->party;
    if (run->fault.point != ANY || (i64)party.item != run->fault_item) continue;
    if (party.site == NO_SITE || !run->fault_sites[party.site]) continue;
    run->fault = latest_spot(worker, party.item);
    run->tracks[party.item].pending |= HALT_FAULT;
  }
  forget_faults(worker);
}

bool is_at_goal(const SteppingState *run, i64 item) {
  return item == run->until_item && run->tracks[item].ticks >= run->until_tick;
}

/* Returns the reasons for which a work-item's orders keep it at the point that it stands at. */
u64 halt_at_point(const SteppingState *run, const ItemTrack *track) {
  RawPoint point = run->points[track->point];
  u64 halt = track->pending | (track->ticks >= track->limit ? HALT_LIMIT : 0);
  if (!track->leaving && point.starts && point.depth <= track->depth) halt |= HALT_STEP;
  if (!track->leaving && run->breaks[track->point]) halt |= HALT_BREAK;
  return halt;
}

/* Takes a work-item past the point that it stands at, unless something keeps it there. */
bool pass_point(SteppingState *run, i64 item) {
  ItemTrack *track = &run->tracks[item];
  RawPoint point = run->points[track->point];
  track->halt = halt_at_point(run, track);
  if (track->halt || is_at_goal(run, item) || run->budget <= 0 || (run->is_ahead && point.is_switch)) return false;
  if (point.starts) track->statement = track->ticks, track->statement_phase = run->phase;
  track->ticks++;
  track->phase = run->phase;
  track->leaving = false;
  run->budget--;
  return true;
}

/* The kernel calls this at each point, and pauses if the answer is not 0. */
EXPORT u64 reach_point(WorkerState *worker, SiteAndItem at, i64 point) {
  SteppingState *run = worker->stepping;
  if (worker != run->focus) return run->standing = halts_unfocused(worker, item_of(at), point);
  if (UNLIKELY(worker->fault_count)) look_for_fault(worker);
  run->tracks[item_of(at)].point = point;
  return run->standing = run->settling || !pass_point(run, item_of(at));
}

static void save(SteppingState *run, uintptr_t address, u8 *flag) {
  SavedBlock *saved = &run->saved[run->saved_count++];
  saved->address = (u8 *)address;
  saved->flag = flag;
  memcpy(saved->bytes, saved->address, BLOCK);
}

/* Saves the blocks that a write is about to change, and their defined bits, unless this group already has. */
static void save_blocks(SteppingState *run, const ObjectRow *object, u64 number, u64 offset, u64 size) {
  for (uintptr_t block = (object->data + offset) / BLOCK; block <= (object->data + offset + size - 1) / BLOCK;
       block++) {
    u8 *flag = (u8 *)(run->flags[number] + block);
    if (*flag) continue;
    *flag = true;
    save(run, block * BLOCK, flag);
    if (object->known_mask) save(run, block * BLOCK - object->data + object->known, flag);
  }
}

/* The kernel calls this before each access. With no `touch`, the bytes are only saved. */
EXPORT void note_access(WorkerState *worker, SiteAndItem at, u64 space, u64 number, u64 offset, u64 size, u64 touch) {
  SteppingState *run = worker->stepping;
  if (number >= worker->plan->object_count) return;
  const ObjectRow *object = &worker->plan->objects[number];
  if (object->space != space || !size || offset > object->size || size > object->size - offset) return;
  i64 item = item_of(at);
  if (space == GLOBAL && touch != TOUCH_READ) save_blocks(run, object, number, offset, size);
  if (space != PRIVATE && touch && worker == run->focus) {
    u64 fenced = space == LOCAL ? FENCED_LOCAL : FENCED_GLOBAL;
    run->logs[fenced][run->logged[fenced]++ % LOGGED] =
        (LoggedAccess){offset, size, run->tracks[item].point, number, item, touch};
  }
  for (RawTrap *trap = run->traps; trap < run->traps + run->trap_count; trap++) {
    if (trap->object != (i64)number || !(trap->touch & touch)) continue;
    if ((i64)offset >= trap->end || (i64)(offset + size) <= trap->start) continue;
    if ((trap->item != ANY && trap->item != item) || (trap->group != ANY && trap->group != (i64)worker->group))
      continue;
    if (worker != run->focus) {
      trap_unfocused(worker, item, trap, space);
      continue;
    }
    trap->hit = latest_spot(worker, item);
    if (trap->halts) run->tracks[item].pending |= HALT_TRAP;
  }
}

/* Notes one side of an async copy. As in the race check, it counts as its group's first work-item's. */
EXPORT void note_async_copy(WorkerState *worker, SiteAndItem at, u64 space, u64 number, u64 offset, u64 size, u64 touch,
                            u64 count, u64 stride) {
  if (number >= worker->plan->object_count) return;
  u64 extent = worker->plan->objects[number].size;
  if (item_of(at) && (touch == TOUCH_READ || space != GLOBAL)) return;
  if (item_of(at)) touch = 0;
  if (stride == 1) return note_access(worker, at, space, number, offset, count * size, touch);
  for (u64 i = 0; i < count && i < extent && offset < extent; i++, offset += stride * size)
    note_access(worker, at, space, number, offset, size, touch);
}

EXPORT void note_texel(WorkerState *worker, SiteAndItem at, u64 number, u64 x, u64 y, u64 z, u64 touch) {
  if (number >= worker->plan->object_count) return;
  const ObjectRow *image = &worker->plan->objects[number];
  if (x >= image->width || y >= image->height || z >= image->depth) return;
  u64 offset = x * image->pixel_size + y * image->row_pitch + z * image->slice_pitch;
  note_access(worker, at, GLOBAL, number, offset, image->pixel_size, touch);
}

/* Runs a work-item until it stands at a point, waits or ends. Returns whether it offered its turn to others. */
bool advance(WorkerState *worker, u64 item, bool settling) {
  SteppingState *run = worker->stepping;
  const ItemState *record = &worker->items[item];
  bool polled = false;
  for (run->standing = false;; polled = true) {
    run->settling = settling || polled;
    worker->plan->body(worker, item, item + 1);
    if (run->standing || record->status != READY) break;
  }
  if (worker->fault_count) look_for_fault(worker);
  run->tracks[item].status = record->status == READY   ? TRACK_READY
                             : record->status == ENDED ? TRACK_ENDED
                                                       : TRACK_WAITING;
  return polled;
}

/* Brings every work-item to its first point, at the start of a group or after a barrier. */
static void reach_first_points(WorkerState *worker) {
  worker->stepping->turn = 0;
  for (u64 item = 0; item < worker->plan->items; item++) advance(worker, item, true);
}

/* Makes the buffers as they are now those that `rewind_buffers` goes back to. */
void keep_buffers(SteppingState *run) {
  while (run->saved_count) *run->saved[--run->saved_count].flag = false;
}

/* Gives the tracks to a group that has been begun and has not yet run. */
void start_tracks(WorkerState *worker) {
  SteppingState *run = worker->stepping;
  run->phase = run->logged[0] = run->logged[1] = 0;
  for (ItemTrack *track = run->tracks; track < run->tracks + worker->plan->items; track++)
    *track = (ItemTrack){.point = ANY, .limit = track->limit, .depth = track->depth};
  u64 frames = worker->plan->local_bytes, size = worker->plan->items * worker->plan->frame_size;
  memset(worker->memory + frames, 0, size);
  memset(worker->known + frames, 0, size);
  reach_first_points(worker);
  for (ItemTrack *track = run->tracks; track < run->tracks + worker->plan->items; track++) {
    if (track->point == ANY) track->point = 0;
    track->pending = 0;
  }
}

/* Begins a group, or begins it again. What the one before it wrote can no longer be taken back. */
EXPORT void enter_group(WorkerState *worker, u64 group) {
  keep_buffers(worker->stepping);
  worker->stepping->focus = worker;
  begin_group(worker, group);
  start_tracks(worker);
}

const ItemState *first_unended(const WorkerState *worker) {
  for (const ItemState *item = worker->items; item < worker->items + worker->item_count; item++)
    if (item->status != ENDED) return item;
  return NULL;
}

/* Notes that the group has passed a barrier, which had these flags, or a wait. */
void begin_phase(SteppingState *run, u64 named_spaces) {
  run->phase++;
  for (u64 fenced = 0; fenced < 2; fenced++)
    if (named_spaces >> fenced & 1) run->logged[fenced] = 0;
}

/* Called when no work-item can move. Returns whether the group has passed a barrier, or ended. */
static bool open_barrier(WorkerState *worker) {
  SteppingState *run = worker->stepping;
  for (const ItemState *item = worker->items; item < worker->items + worker->item_count; item++)
    if (item->status == READY) return false;
  const ItemState *first = first_unended(worker);
  if (first && run->phase >= run->last_phase) return false;
  u64 named = first && first->status == AT_BARRIER ? first->flags : 0;
  if (worker->plan->has_collectives && meet_in_sub_groups(worker, 0, worker->item_count) == MET) named = 0;
  else try_barrier(worker);
  if (worker->fault_count) look_for_fault(worker);
  if (!first) return true;
  begin_phase(run, named);
  reach_first_points(worker);
  return true;
}

/* Returns whether the orders have been carried out, which they have not if the budget of ticks ran out. */
EXPORT u64 run_orders(WorkerState *worker) {
  SteppingState *run = worker->stepping;
  i64 items = worker->plan->items;
  for (;;) {
    if (!worker->running) {
      if ((i64)worker->group >= run->until_group) return true;
      enter_group(worker, worker->group + worker->plan->turn_stride);
      if ((i64)worker->group >= run->until_group) return true;
    }
    for (i64 idle = 0; idle < items;) {
      i64 item = run->turn;
      ItemTrack *track = &run->tracks[item];
      bool moves = track->status == TRACK_READY && pass_point(run, item),
           polled = moves && advance(worker, item, false);
      if (track->status != TRACK_READY || polled) track->halt = track->pending;
      bool is_ready = track->status == TRACK_READY;
      bool is_over = track->halt & run->urgent || (is_ready && is_at_goal(run, item));
      bool is_cut = is_ready && !track->halt && run->budget <= 0;
      if (polled || !(is_over || is_cut)) run->turn = (item + 1) % items;
      if (is_over || is_cut) return is_over;
      idle = polled ? 0 : idle + 1;
    }
    if (!open_barrier(worker) || run->fault.point != ANY) return true;
  }
}

/* Puts the buffers back as the present group found them. */
EXPORT void rewind_buffers(WorkerState *worker) {
  SteppingState *run = worker->stepping;
  for (SavedBlock *saved = run->saved; saved < run->saved + run->saved_count; saved++)
    memcpy(saved->address, saved->bytes, BLOCK);
}

void transfer(Transfer *state, void *live, u64 size) {
  if (state->restores) memcpy(live, state->store + state->size, size);
  else if (state->store) memcpy(state->store + state->size, live, size);
  state->size += size;
}

void transfer_worker(Transfer *state, WorkerState *worker) {
  const LaunchPlan *plan = worker->plan;
  u64 memory = plan->local_bytes + plan->items * plan->frame_size;
  transfer(state, worker, sizeof *worker);
  transfer(state, worker->memory, memory);
  transfer(state, worker->known, memory);
  transfer(state, worker->items, plan->items * sizeof(ItemState));
  transfer(state, worker->records->copies, worker->copy_count * sizeof(Copy));
}

/* Copies all of the present group's state to `store`, or back from it. With no store, only returns the size. */
EXPORT u64 transfer_group(WorkerState *worker, u8 *store, u64 restores) {
  SteppingState *run = worker->stepping;
  const LaunchPlan *plan = worker->plan;
  Transfer state = {store, 0, restores};
  u64 blocks = run->saved_count;
  if (restores) rewind_buffers(worker);
  transfer_worker(&state, worker);
  if (run->residents) transfer_turns(&state, run);
  transfer(&state, run->tracks, plan->items * sizeof(ItemTrack));
  transfer(&state, &run->phase, sizeof run->phase);
  transfer(&state, run->logged, sizeof run->logged);
  for (u64 fenced = 0; fenced < 2; fenced++)
    transfer(&state, run->logs[fenced],
             (run->logged[fenced] < LOGGED ? run->logged[fenced] : LOGGED) * sizeof(LoggedAccess));
  transfer(&state, &blocks, sizeof blocks);
  for (u64 i = 0; i < blocks; i++) transfer(&state, run->saved[i].address, BLOCK);
  return state.size;
}
