/* The debugger's scheduler: runs a group's work-items as far as its orders allow, and can put them back.
 *
 * Between runs every work-item stands at a point, waits at a barrier or has ended. Passing a point is a tick,
 * so counts of ticks say exactly how far a group has got. `stepping/state.py` mirrors these structs. */
#include "runtime.h"

typedef int64_t i64;

enum { ANY = -1, BLOCK = 256, LOGGED = 1 << 18 };
enum { TRACK_READY, TRACK_WAITING, TRACK_ENDED };
enum Halt { AT_LIMIT = 1, AT_STEP = 2, AT_BREAK = 4, AFTER_TRAP = 8, AFTER_FAULT = 16 };
enum Touch { TOUCH_READ = 1, TOUCH_WRITE = 2, TOUCH_ATOMIC = 4 };

typedef struct { i64 group, item, tick, phase, point; } Spot;
typedef struct { i64 ticks, phase, statement, statement_phase, point, status, limit, depth, leaving, halt, pending; } Track;
typedef struct { i64 starts, depth; } Point;
typedef struct { i64 object, start, end, touch, halts, group, item; Spot hit; } Trap;
typedef struct { i64 offset; u32 size, point, object, item, touch, unused; } Logged;
typedef struct { u8 *address, *flag, bytes[BLOCK]; } Saved;

typedef struct {
  Track *tracks;
  const Point *points;
  const u8 *breaks, *fault_sites;
  Trap *traps;
  const uintptr_t *flags; /* by object: add a block's address / BLOCK to find whether it has been saved */
  Saved *saved;           /* the blocks of buffers that this group has changed, as it found them */
  Logged *logs[2];        /* for each space, a ring of the accesses since the last barrier that named it */
  i64 trap_count, fault_item, urgent, until_item, until_tick, last_phase, until_group, budget;
  i64 saved_count, turn, settling, standing;
  Spot fault;
  i64 phase, logged[2];
} Stepping;

static Spot latest_spot(const Worker *worker, u64 item) {
  const Track *track = &((Stepping *)worker->extra)->tracks[item];
  return (Spot){worker->group, item, track->ticks ? track->ticks - 1 : 0, track->phase, track->point};
}

/* The ledger is emptied at every point, so whatever is in it comes from the latest tick. */
static void look_for_fault(Worker *worker) {
  Stepping *run = worker->extra;
  for (const Fault *fault = worker->ledger->faults; fault < worker->ledger->faults + worker->fault_count; fault++) {
    Party party = fault->party;
    if (run->fault.point != ANY || (i64)party.item != run->fault_item) continue;
    if (party.site == NO_SITE || !run->fault_sites[party.site]) continue;
    run->fault = latest_spot(worker, party.item);
    run->tracks[party.item].pending |= AFTER_FAULT;
  }
  forget_faults(worker);
}

static bool is_at_goal(const Stepping *run, i64 item) {
  return item == run->until_item && run->tracks[item].ticks >= run->until_tick;
}

/* Takes a work-item past the point that it stands at, unless its orders keep it there. */
static bool pass(Stepping *run, i64 item) {
  Track *track = &run->tracks[item];
  Point point = run->points[track->point];
  track->halt = track->pending | (track->ticks >= track->limit ? AT_LIMIT : 0);
  if (!track->leaving && point.starts && point.depth <= track->depth) track->halt |= AT_STEP;
  if (!track->leaving && run->breaks[track->point]) track->halt |= AT_BREAK;
  if (track->halt || is_at_goal(run, item) || run->budget <= 0) return false;
  if (point.starts) track->statement = track->ticks, track->statement_phase = run->phase;
  track->ticks++, track->phase = run->phase, track->leaving = false;
  run->budget--;
  return true;
}

/* The kernel calls this at each point, and pauses if the answer is not 0. */
EXPORT u64 reach_point(Worker *worker, At at, i64 point) {
  Stepping *run = worker->extra;
  if (UNLIKELY(worker->fault_count)) look_for_fault(worker);
  run->tracks[item_of(at)].point = point;
  return run->standing = run->settling || !pass(run, item_of(at));
}

static void save(Stepping *run, uintptr_t address, u8 *flag) {
  Saved *saved = &run->saved[run->saved_count++];
  saved->address = (u8 *)address, saved->flag = flag;
  memcpy(saved->bytes, saved->address, BLOCK);
}

static void save_blocks(Stepping *run, const Object *object, u64 number, u64 offset, u64 size) {
  for (uintptr_t block = (object->data + offset) / BLOCK; block <= (object->data + offset + size - 1) / BLOCK; block++) {
    u8 *flag = (u8 *)(run->flags[number] + block);
    if (*flag) continue;
    *flag = true;
    save(run, block * BLOCK, flag);
    if (object->known_mask) save(run, block * BLOCK - object->data + object->known, flag);
  }
}

/* The kernel calls this before each access. With no `touch`, the bytes are only saved. */
EXPORT void note_access(Worker *worker, At at, u64 space, u64 number, u64 offset, u64 size, u64 touch) {
  Stepping *run = worker->extra;
  if (number >= worker->plan->object_count) return;
  const Object *object = &worker->plan->objects[number];
  if (object->space != space || !size || offset > object->size || size > object->size - offset) return;
  i64 item = item_of(at);
  if (space == GLOBAL && touch != TOUCH_READ) save_blocks(run, object, number, offset, size);
  if (space != PRIVATE && touch) {
    u64 fenced = space == LOCAL ? FENCED_LOCAL : FENCED_GLOBAL;
    run->logs[fenced][run->logged[fenced]++ % LOGGED] = (Logged){offset, size, run->tracks[item].point, number, item, touch};
  }
  for (Trap *trap = run->traps; trap < run->traps + run->trap_count; trap++) {
    if (trap->object != (i64)number || !(trap->touch & touch)) continue;
    if ((i64)offset >= trap->end || (i64)(offset + size) <= trap->start) continue;
    if ((trap->item != ANY && trap->item != item) || (trap->group != ANY && trap->group != (i64)worker->group)) continue;
    trap->hit = latest_spot(worker, item);
    if (trap->halts) run->tracks[item].pending |= AFTER_TRAP;
  }
}

/* As in the race check, an async copy counts as its group's first work-item's. */
EXPORT void note_async_copy(Worker *worker, At at, u64 space, u64 number, u64 offset, u64 size, u64 touch, u64 count,
                            u64 stride) {
  if (number >= worker->plan->object_count) return;
  u64 extent = worker->plan->objects[number].size;
  if (item_of(at) && (touch == TOUCH_READ || space != GLOBAL)) return;
  if (item_of(at)) touch = 0;
  if (stride == 1) return note_access(worker, at, space, number, offset, count * size, touch);
  for (u64 i = 0; i < count && i < extent && offset < extent; i++, offset += stride * size)
    note_access(worker, at, space, number, offset, size, touch);
}

EXPORT void note_texel(Worker *worker, At at, u64 number, u64 x, u64 y, u64 z, u64 touch) {
  if (number >= worker->plan->object_count) return;
  const Object *image = &worker->plan->objects[number];
  if (x >= image->width || y >= image->height || z >= image->depth) return;
  u64 offset = x * image->pixel_size + y * image->row_pitch + z * image->slice_pitch;
  note_access(worker, at, GLOBAL, number, offset, image->pixel_size, touch);
}

/* Runs a work-item until it stands at a point, waits or ends. Returns whether it offered its turn to others. */
static bool advance(Worker *worker, u64 item, bool settling) {
  Stepping *run = worker->extra;
  const Item *record = &worker->items[item];
  bool polled = false;
  for (run->standing = false;; polled = true) {
    run->settling = settling || polled;
    worker->plan->body(worker, item, item + 1);
    if (run->standing || record->status != READY) break;
  }
  if (worker->fault_count) look_for_fault(worker);
  run->tracks[item].status = record->status == READY ? TRACK_READY : record->status == ENDED ? TRACK_ENDED : TRACK_WAITING;
  return polled;
}

static void settle(Worker *worker) {
  ((Stepping *)worker->extra)->turn = 0;
  for (u64 item = 0; item < worker->plan->items; item++) advance(worker, item, true);
}

/* Begins a group, or begins it again. What the one before it wrote can no longer be taken back. */
EXPORT void enter_group(Worker *worker, u64 group) {
  Stepping *run = worker->extra;
  while (run->saved_count) *run->saved[--run->saved_count].flag = false;
  run->phase = run->logged[0] = run->logged[1] = 0;
  for (Track *track = run->tracks; track < run->tracks + worker->plan->items; track++)
    *track = (Track){.point = ANY, .limit = track->limit, .depth = track->depth};
  begin_group(worker, group);
  u64 frames = worker->plan->local_bytes, size = worker->plan->items * worker->plan->frame_size;
  memset(worker->memory + frames, 0, size), memset(worker->known + frames, 0, size);
  settle(worker);
  for (Track *track = run->tracks; track < run->tracks + worker->plan->items; track++)
    track->point = track->point == ANY ? 0 : track->point, track->pending = 0;
}

/* Called when nobody can move. Returns whether the group has passed a barrier, or ended. */
static bool open_barrier(Worker *worker) {
  Stepping *run = worker->extra;
  const Item *first = NULL;
  for (const Item *item = worker->items; item < worker->items + worker->plan->items; item++) {
    if (item->status == READY) return false;
    if (!first && item->status != ENDED) first = item;
  }
  if (first && run->phase >= run->last_phase) return false;
  u64 named = first && first->status == AT_BARRIER ? first->flags : 0;
  meet(worker);
  if (worker->fault_count) look_for_fault(worker);
  if (!first) return true;
  run->phase++;
  for (u64 fenced = 0; fenced < 2; fenced++)
    if (named >> fenced & 1) run->logged[fenced] = 0;
  settle(worker);
  return true;
}

/* Returns whether the orders have been carried out, which they have not if the budget of ticks ran out. */
EXPORT u64 run_orders(Worker *worker) {
  Stepping *run = worker->extra;
  i64 items = worker->plan->items;
  for (;;) {
    if (!worker->running) {
      if ((i64)worker->group >= run->until_group) return true;
      enter_group(worker, worker->group + worker->plan->turn_stride);
      if ((i64)worker->group >= run->until_group) return true;
    }
    for (i64 idle = 0; idle < items;) {
      i64 item = run->turn;
      Track *track = &run->tracks[item];
      bool moves = track->status == TRACK_READY && pass(run, item), polled = moves && advance(worker, item, false);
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

EXPORT void rewind_buffers(Worker *worker) {
  Stepping *run = worker->extra;
  for (Saved *saved = run->saved; saved < run->saved + run->saved_count; saved++) memcpy(saved->address, saved->bytes, BLOCK);
}

typedef struct { u8 *store; u64 size; bool restores; } Transfer;

static void transfer(Transfer *state, void *live, u64 size) {
  if (state->restores) memcpy(live, state->store + state->size, size);
  else if (state->store) memcpy(state->store + state->size, live, size);
  state->size += size;
}

/* Copies all of the present group's state to `store`, or back from it. With no store, only returns the size. */
EXPORT u64 transfer_group(Worker *worker, u8 *store, u64 restores) {
  Stepping *run = worker->extra;
  const Plan *plan = worker->plan;
  Transfer state = {store, 0, restores};
  u64 memory = plan->local_bytes + plan->items * plan->frame_size, blocks = run->saved_count;
  if (restores) rewind_buffers(worker);
  transfer(&state, worker, sizeof *worker);
  transfer(&state, worker->memory, memory);
  transfer(&state, worker->known, memory);
  transfer(&state, worker->items, plan->items * sizeof(Item));
  transfer(&state, worker->ledger->copies, worker->copy_count * sizeof(Copy));
  transfer(&state, run->tracks, plan->items * sizeof(Track));
  transfer(&state, &run->phase, sizeof run->phase);
  transfer(&state, run->logged, sizeof run->logged);
  for (u64 fenced = 0; fenced < 2; fenced++)
    transfer(&state, run->logs[fenced], (run->logged[fenced] < LOGGED ? run->logged[fenced] : LOGGED) * sizeof(Logged));
  transfer(&state, &blocks, sizeof blocks);
  for (u64 i = 0; i < blocks; i++) transfer(&state, run->saved[i].address, BLOCK);
  return state.size;
}
