/* Collective functions: who meets at one, and what each work-item receives there.
 *
 * The interpreter's meetings.py defines this. A work-item leaves an `Exchange` in its frame before it pauses, and
 * finds its results there when it resumes. */
#include "runtime.h"

/* The work-items from `first` up to `end`, of which those that wait where `leader` does have come. */
typedef struct {
  WorkerState *worker;
  u64 first, end, leader;
  ItemState place;
  MeetingMode mode;
  u8 *exchanges;
  u64 frame_size, arrived;
  bool is_whole; /* all have come, as they nearly always do */
} Gathering;

INLINE Exchange *exchange_of(const Gathering *gathering, u64 item) {
  return (Exchange *)(gathering->exchanges + item * gathering->frame_size);
}

INLINE ExchangedLane *lane_of(const Gathering *gathering, u64 item, u64 lane) {
  return (ExchangedLane *)(exchange_of(gathering, item) + 1) + lane;
}

INLINE bool has_come(const Gathering *gathering, u64 item) {
  const ItemState *state = &gathering->worker->items[item];
  return state->status == gathering->place.status && state->site == gathering->place.site &&
         state->iteration == gathering->place.iteration;
}

#define EACH_ARRIVAL(item, from, to) \
  for (u64 item = from; item < (to); item++) \
    if (LIKELY(gathering->is_whole) || has_come(gathering, item))

INLINE u64 combined_bits(MeetingMode mode, u64 x, u64 y) {
  u64 spare = 64 - 8 * mode.size; /* shifted up by this, values compare as signed words do */
  switch (mode.combiner) {
  case COMBINE_ADD: return (x + y) << spare >> spare;
  case COMBINE_MUL: return (x * y) << spare >> spare;
  case COMBINE_SMIN: return (i64)(y << spare) < (i64)(x << spare) ? y : x;
  case COMBINE_SMAX: return (i64)(y << spare) > (i64)(x << spare) ? y : x;
  case COMBINE_UMIN: return y < x ? y : x;
  case COMBINE_UMAX: return y > x ? y : x;
  case COMBINE_AND: return x & y;
  case COMBINE_OR: return x | y;
  case COMBINE_XOR: return x ^ y;
  case COMBINE_FADD: return float_after(ATOMIC_FADD, x, y, mode.size);
  case COMBINE_FMIN: return float_after(ATOMIC_FMIN, x, y, mode.size);
  case COMBINE_FMAX: return float_after(ATOMIC_FMAX, x, y, mode.size);
  default: return float_product(x, y, mode.size);
  }
}

/* Only the bitwise operations keep some bits defined: a defined 0 decides an `and`, and a defined 1 an `or`. */
static u64 combined_shadow(MeetingMode mode, ShadowedWord x, ShadowedWord y) {
  u64 either = x.shadow | y.shadow;
  if (mode.combiner == COMBINE_AND) return either & (x.bits | x.shadow) & (y.bits | y.shadow);
  if (mode.combiner == COMBINE_OR) return either & (~x.bits | x.shadow) & (~y.bits | y.shadow);
  return mode.combiner == COMBINE_XOR ? either : UINT64_MAX;
}

INLINE ShadowedWord combined(MeetingMode mode, ShadowedWord x, ShadowedWord y) {
  ShadowedWord result = {combined_bits(mode, x.bits, y.bits)};
  if (UNLIKELY(x.shadow | y.shadow)) {
    result.shadow = combined_shadow(mode, x, y);
    result.origin = x.shadow ? x.origin : y.origin;
  }
  return result;
}

/* Reduces or scans one lane, among the work-items from `first` up to `end`. */
static void scan(const Gathering *restrict gathering, u64 lane, u64 first, u64 end) {
  MeetingMode mode = gathering->mode;
  ShadowedWord total = {exchange_of(gathering, gathering->leader)->key.bits};
  bool has_begun = false;
  EACH_ARRIVAL(item, first, end) {
    ExchangedLane *values = lane_of(gathering, item, lane);
    if (mode.form == FORM_EXCLUSIVE) values->received = total;
    total = has_begun ? combined(mode, total, values->given) : values->given;
    if (mode.form == FORM_INCLUSIVE) values->received = total;
    has_begun = true;
  }
  if (mode.form == FORM_REDUCE) EACH_ARRIVAL(item, first, end) lane_of(gathering, item, lane)->received = total;
}

static ShadowedWord picked(const Gathering *gathering, u64 item, u64 lane) {
  ShadowedWord key = exchange_of(gathering, item)->key, value = {0};
  bool is_member = key.bits < gathering->end - gathering->first;
  if (LIKELY(is_member && has_come(gathering, gathering->first + key.bits))) {
    value = lane_of(gathering, gathering->first + key.bits, lane)->given;
  } else if (!(is_member && gathering->mode.needs_all)) { /* otherwise it is reported as divergence */
    value.shadow = UINT64_MAX;
    value.origin = ((u64)gathering->place.site + 1) << ORIGIN_SITE_SHIFT | ORIGIN_IN_REGISTERS | item;
  }
  return UNLIKELY(key.shadow) ? (ShadowedWord){value.bits, UINT64_MAX, key.origin} : value;
}

static void deliver(const Gathering *restrict gathering, u64 lane) {
  u64 first = gathering->first, end = gathering->end, form = gathering->mode.form;
  if (form == FORM_PICK) {
    EACH_ARRIVAL(item, first, end) lane_of(gathering, item, lane)->received = picked(gathering, item, lane);
  } else if (form == FORM_FIRST) {
    ShadowedWord value = lane_of(gathering, gathering->leader, lane)->given;
    EACH_ARRIVAL(item, first, end) lane_of(gathering, item, lane)->received = value;
  } else {
    u64 cluster = form == FORM_REDUCE ? exchange_of(gathering, gathering->leader)->key.bits : 0;
    if (!cluster || cluster > end - first) cluster = end - first;
    for (; first < end; first += cluster) scan(gathering, lane, first, first + cluster < end ? first + cluster : end);
  }
}

static RawParty party_of(const Gathering *gathering, u64 item) {
  const ItemState *state = &gathering->worker->items[item];
  RawParty party = party_at(gathering->worker, make_at(state->site, item));
  if (state->status == ENDED) party.site = NO_SITE;
  return party;
}

static void report_absence(const Gathering *gathering) {
  u64 arrived = gathering->arrived, absent = gathering->first;
  while (has_come(gathering, absent)) absent++;
  RawParty other = party_of(gathering, absent);
  report(gathering->worker, COLLECTIVE_MISSED, party_of(gathering, gathering->leader), &other, 1, &arrived);
}

static void check_keys(const Gathering *gathering) {
  u64 theirs = exchange_of(gathering, gathering->leader)->key.bits;
  EACH_ARRIVAL(item, gathering->first, gathering->end) {
    u64 ours = exchange_of(gathering, item)->key.bits;
    if (LIKELY(ours == theirs)) continue;
    RawParty other = party_of(gathering, gathering->leader);
    report(gathering->worker, COLLECTIVE_ARGUMENT, party_of(gathering, item), &other, 2, (u64[]){ours, theirs});
  }
}

/* Holds the meeting at which `leader` waits, and lets those that have come go on. */
static void meet(WorkerState *worker, u64 first, u64 end, u64 leader) {
  const LaunchPlan *plan = worker->plan;
  Gathering held = {worker, first, end, leader, worker->items[leader]}, *gathering = &held;
  held.exchanges = worker->memory + plan->local_bytes + plan->exchange;
  held.frame_size = plan->frame_size;
  MeetingMode mode = held.mode = exchange_of(gathering, leader)->mode;
  u64 arrived = 0;
  for (u64 item = first; item < end; item++) arrived += has_come(gathering, item);
  held.arrived = arrived, held.is_whole = arrived == end - first;
  if (!held.is_whole && mode.needs_all && held.place.status == AT_SUB_GROUP_MEETING) report_absence(gathering);
  if (mode.is_agreed) check_keys(gathering);
  for (u64 lane = 0; lane < mode.lanes; lane++) deliver(gathering, lane);
  if (mode.form == FORM_BARRIER && plan->orders_sub_groups)
    order_sub_group(worker, first, end, exchange_of(gathering, leader)->key.bits);
  EACH_ARRIVAL(item, first, end) worker->items[item].status = READY;
}

/* Holds the meetings of a whole group, none of whose work-items can run. There are several only if it has diverged. */
void meet_in_group(WorkerState *worker) {
  for (u64 item = 0; item < worker->item_count; item++)
    if (worker->items[item].status == AT_GROUP_MEETING) meet(worker, 0, worker->item_count, item);
}

/* Holds the next meeting of each sub-group that has one, among those of some work-items. Returns MET if there was one
 * and none of the other sub-groups can run, and otherwise STALLED. */
u64 meet_in_sub_groups(WorkerState *worker, u64 first_item, u64 end_item) {
  u64 size = worker->plan->sub_group_size;
  bool has_met = false, can_others_run = false;
  for (u64 first = first_item & -size; first < end_item; first += size) {
    u64 end = first + size < worker->item_count ? first + size : worker->item_count, leader = NO_ITEM;
    u64 lowest_rank = UINT64_MAX;
    bool can_run = false;
    for (u64 item = first; item < end; item++) {
      const ItemState *state = &worker->items[item];
      can_run |= state->status == READY;
      if (state->status == AT_SUB_GROUP_MEETING && state->flags < lowest_rank) lowest_rank = state->flags, leader = item;
    }
    can_others_run |= can_run;
    if (can_run || leader == NO_ITEM) continue;
    meet(worker, first, end, leader);
    has_met = true;
  }
  return has_met && !can_others_run ? MET : STALLED;
}

/* Holds a meeting of a gang that is a whole sub-group, for one lane. `table` has its members' keys, what they give, and
 * room for what they receive. Returns the members that have picked a value which is not there. */
EXPORT u64 meet_in_gang(MeetingMode mode, u64 count, u64 (*table)[MOST_MEMBERS]) {
  u64 *keys = table[0], *given = table[1], *received = table[2], lost = 0;
  if (mode.form == FORM_PICK || mode.form == FORM_FIRST) {
    for (u64 member = 0; member < count; member++) {
      u64 key = mode.form == FORM_PICK ? keys[member] : 0;
      received[member] = key < count ? given[key] : 0;
      lost |= (u64)(key >= count) << member;
    }
    return lost;
  }
  u64 cluster = mode.form == FORM_REDUCE && keys[0] && keys[0] < count ? keys[0] : count;
  for (u64 first = 0; first < count; first += cluster) {
    u64 end = first + cluster < count ? first + cluster : count, total = given[first];
    received[first] = mode.form == FORM_EXCLUSIVE ? keys[0] : total;
    for (u64 member = first + 1; member < end; member++) {
      u64 before = total;
      total = combined_bits(mode, total, given[member]);
      received[member] = mode.form == FORM_EXCLUSIVE ? before : total;
    }
    for (u64 member = first; mode.form == FORM_REDUCE && member < end; member++) received[member] = total;
  }
  return 0;
}
