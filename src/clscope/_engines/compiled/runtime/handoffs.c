/* Follows hand-offs. In a hand-off, one work-item makes a fence and then an atomic write, and another reads that
 * atomic and then makes a fence. What the first did earlier is then ordered before what the second does later.
 *
 * Vector clocks over a million work-items would take quadratic space. Instead, what is ordered before a work-item
 * is a node in a graph that only grows. Each node says "this actor's accesses before this time", and points at two
 * more. To ask whether an access is ordered before a work-item, search the graph from that work-item's node. The
 * search is kept, and goes on from where it stopped while the node stays the same.
 *
 * Launches that can hand off run on one thread, so nothing here is locked. */
#include "runtime.h"

#define MOST_NODES (1 << 25)
#define MOST_LINKS (1 << 26)
enum { LONG_SEARCH = 64 }; /* steps; a shorter search is not worth a node to shorten it */

/* Whose accesses a node stands for: a work-item's, only its atomic ones, a whole group's, a group's finished
 * async copies, or nobody's. */
enum Actor { ITEM, ATOMICS, GROUP, COPIES, JOIN };

typedef struct { u64 stamp; u32 actor, seen_in, parents[2]; } Node;
/* The latest time of one actor that a search has met. It is stale if `search` is not the present one's number. */
typedef struct { u64 stamp, search; } LatestTime;
/* A breadth-first search that can be resumed. */
typedef struct { u32 roots[2], number, head, tail, queue[MOST_NODES]; } Search;

typedef struct HandOffs {
  u32 node_count, link_count, searches;
  Node nodes[MOST_NODES];
  CellLink links[MOST_LINKS];
  Search search[2];
  LatestTime latest_times[]; /* for each group, each of its actors and each space */
} HandOffs;

EXPORT u64 hand_offs_size(u64 groups, u64 items) {
  return sizeof(HandOffs) + groups * (2 * items + 2) * 2 * sizeof(LatestTime);
}

CellLink *link_at(LaunchPlan *plan, u64 number) { return &plan->hand_offs->links[number]; }

/* Puts a cell at the head of a list, and returns the new head. Links and nodes count from 1, so that 0 is none. */
u64 push_link(LaunchPlan *plan, u64 cell, u64 next) {
  HandOffs *all = plan->hand_offs;
  if (all->link_count + 1 == MOST_LINKS) return note_unchecked(plan, TOO_MANY_HAND_OFFS), next;
  all->links[++all->link_count] = (CellLink){cell, next};
  return all->link_count;
}

static u32 add_node(LaunchPlan *plan, u32 actor, u64 stamp, u32 first, u32 second) {
  HandOffs *all = plan->hand_offs;
  if (all->node_count + 1 == MOST_NODES) return note_unchecked(plan, TOO_MANY_HAND_OFFS), first;
  all->nodes[++all->node_count] = (Node){stamp, actor, 0, {first, second}};
  return all->node_count;
}

/* Returns a node that stands for all that two nodes do, which is one of the two if it can be. */
static u32 join(LaunchPlan *plan, u32 older, u32 newer) {
  if (!older || !newer || older == newer) return older ? older : newer;
  const Node *nodes = plan->hand_offs->nodes;
  if (nodes[older].parents[0] == newer || nodes[older].parents[1] == newer) return older;
  if (nodes[newer].parents[0] == older || nodes[newer].parents[1] == older) return newer;
  return add_node(plan, JOIN, 0, newer, older);
}

static LatestTime *latest_time_of(LaunchPlan *plan, u64 fenced, u64 stamp, u64 actor) {
  u64 group = (stamp - plan->base) >> plan->group_shift;
  u64 item = (stamp & (((u64)1 << plan->time_shift) - 1)) >> plan->item_shift;
  /* A group's actors come in pairs: ITEM and ATOMICS for each work-item, and then GROUP and COPIES. */
  u64 slot = 2 * (actor >= GROUP ? plan->items : item) + actor % 2;
  return &plan->hand_offs->latest_times[(group * (2 * plan->items + 2) + slot) * 2 + fenced];
}

static void enqueue(HandOffs *all, Search *search, u32 node) {
  if (!node || all->nodes[node].seen_in == search->number) return;
  all->nodes[node].seen_in = search->number;
  search->queue[search->tail++] = node;
}

/* Says whether hand-offs order a cell's access before a work-item. UNDECIDED means that `budget` steps were too few. */
u64 ask_hand_offs(WorkerState *worker, u64 item, u64 fenced, u64 cell, bool is_atomic, u64 budget) {
  LaunchPlan *plan = worker->plan;
  HandOffs *all = plan->hand_offs;
  Search *search = &all->search[fenced];
  HandOffView *view = view_of(worker, item, fenced);
  u32 shared = worker->group_views[fenced].ordered;
  if (!view->ordered && !shared) return UNORDERED;
  if (search->roots[0] != view->ordered || search->roots[1] != shared) {
    search->roots[0] = view->ordered;
    search->roots[1] = shared;
    search->number = ++all->searches;
    search->head = search->tail = 0;
    enqueue(all, search, view->ordered);
    enqueue(all, search, shared);
  }
  for (u64 steps = 0;; steps++) {
    for (u64 actor = cell & BY_COPY ? COPIES : ITEM; actor <= (cell & BY_COPY ? COPIES : GROUP); actor++) {
      const LatestTime *latest = latest_time_of(plan, fenced, cell, actor);
      if (latest->search != search->number || (actor == ATOMICS && !is_atomic)) continue;
      if (cell >> plan->time_shift >= latest->stamp >> plan->time_shift) continue;
      /* A shortcut: put the answer next to the root, where those that this work-item hands on to soon find it. */
      if (steps > LONG_SEARCH)
        search->roots[0] = view->ordered = add_node(plan, actor, latest->stamp, view->ordered, 0);
      return ORDERED;
    }
    if (search->head == search->tail) return UNORDERED;
    if (steps == budget) return UNDECIDED;
    const Node *node = &all->nodes[search->queue[search->head++]];
    enqueue(all, search, node->parents[0]);
    enqueue(all, search, node->parents[1]);
    if (node->actor == JOIN) continue;
    LatestTime *latest = latest_time_of(plan, fenced, node->stamp, node->actor);
    if (latest->search != search->number || latest->stamp < node->stamp)
      *latest = (LatestTime){node->stamp, search->number};
  }
}

static u64 item_stamp(const WorkerState *worker, u64 item) { return worker->now + (item << worker->plan->item_shift); }

/* A fence acquires what the work-item's atomics have read, and releases all that is ordered before it. */
EXPORT void fence(WorkerState *worker, SiteAndItem at, u64 flags, u64 releases, u64 acquires) {
  LaunchPlan *plan = worker->plan;
  if (!plan->hand_offs) return;
  if (releases) advance_time(worker);
  for (u64 fenced = 0; fenced < 2; fenced++) {
    if (!(flags >> fenced & 1)) continue;
    HandOffView *view = view_of(worker, item_of(at), fenced), *group = &worker->group_views[fenced];
    if (acquires) view->ordered = join(plan, view->ordered, join(plan, group->offered, view->offered));
    if (releases) view->released = add_node(plan, ITEM, item_stamp(worker, item_of(at)), view->ordered, group->ordered);
  }
}

/* An atomic adds what its work-item has released to its location, and picks up what is there for the next fence.
 * `handed` holds the location's node for each space, one plane apart. */
void exchange_hand_offs(WorkerState *worker, u64 item, u64 *handed, u64 plane, bool writes) {
  LaunchPlan *plan = worker->plan;
  if (writes) advance_time(worker);
  for (u64 fenced = 0; fenced < 2; fenced++, handed += plane) {
    HandOffView *view = view_of(worker, item, fenced);
    u32 released = join(plan, worker->group_views[fenced].released, view->released);
    if (writes && released) *handed = add_node(plan, ATOMICS, item_stamp(worker, item), released, *handed);
    view->offered = join(plan, view->offered, *handed); /* its own part too, for the rest of its group */
  }
}

/* The copies that have been waited for come before all that the group does next. */
void wait_for_hand_offs(WorkerState *worker) {
  advance_time(worker);
  for (HandOffView *group = worker->group_views; group < worker->group_views + 2; group++)
    group->ordered = add_node(worker->plan, COPIES, worker->now, group->ordered, 0);
}

/* Any barrier lets one work-item's fence pair with another's atomic. One that names a space is a fence too. */
void barrier_for_hand_offs(WorkerState *worker, u64 flags) {
  LaunchPlan *plan = worker->plan;
  for (u64 fenced = 0; fenced < 2; fenced++) {
    HandOffView *group = &worker->group_views[fenced];
    bool named = flags >> fenced & 1;
    for (u64 item = 0; item < plan->items; item++) {
      HandOffView *view = view_of(worker, item, fenced);
      group->offered = join(plan, group->offered, view->offered);
      if (named) group->ordered = join(plan, group->ordered, view->ordered);
      else group->released = join(plan, group->released, view->released);
      *view = (HandOffView){.ordered = named ? 0 : view->ordered};
    }
    if (named) {
      group->released = group->ordered = add_node(plan, GROUP, worker->now, group->ordered, group->offered);
      group->offered = 0;
    }
  }
}
