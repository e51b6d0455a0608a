/* Asks the graph of hand-offs whether an earlier access is ordered before a work-item.
 *
 * It is if the work-item's nodes include the *target*: the first node that the access's actor added after it. A plain
 * search for that would walk back along every hand-off in between, and a launch would take quadratic time. So a few
 * nodes near the work-item are tried first, each with tests that skip any distance:
 *
 * - whether the target, or a publication that includes it, is earlier in the node's release sequence, as it is under
 *   a lock or a counter;
 * - whether one of those lies on the longest path to the node, as it does in a chain.
 *
 * Only then comes the full search. It is kept, and goes on from where it stopped while the work-item's nodes stay the
 * same. Threads take turns at it. */
#include "handoff_graph.h"

enum { NEAR_NODES = 24, PUBLICATIONS_FOLLOWED = 3, MOST_TARGETS = 3 };
enum { FREE_STEPS = 1 << 20 }; /* a launch's first steps of full search, which no budget cuts short */

/* Any one of these nodes orders the access. The first `target_count` are the targets, and the rest include one. */
typedef struct { u32 nodes[MOST_TARGETS * (1 + PUBLICATIONS_FOLLOWED)], target_count, count; } Wanted;

static bool is_later(const LaunchPlan *plan, u32 node, u64 cell) {
  return node && node_at(plan, node)->stamp >> plan->time_shift > cell >> plan->time_shift;
}

/* Returns the first node that an actor added after a cell's access, if it has added one. */
static u32 first_node_after(const LaunchPlan *plan, u64 fenced, u64 actor, u64 cell) {
  u32 node = __atomic_load_n(latest_node_of(plan, fenced, actor, cell), __ATOMIC_ACQUIRE);
  if (!is_later(plan, node, cell)) return 0;
  for (;;) {
    TreePlace place = node_at(plan, node)->of_actor;
    if (is_later(plan, place.jump, cell)) node = place.jump;
    else if (is_later(plan, place.parent, cell)) node = place.parent;
    else return node;
  }
}

/* Finds a cell's targets. One that is newer than `newest` cannot be reached from it, and is left out. */
static void find_targets(const LaunchPlan *plan, u64 fenced, u64 cell, bool is_atomic, u32 newest, Wanted *wanted) {
  wanted->count = 0;
  for (u64 actor = cell & BY_COPY ? COPIES : ITEM; actor <= (cell & BY_COPY ? COPIES : GROUP); actor++) {
    u32 target = actor == ATOMICS && !is_atomic ? 0 : first_node_after(plan, fenced, actor, cell);
    if (target && target <= newest) wanted->nodes[wanted->count++] = target;
  }
  wanted->target_count = wanted->count;
}

static void add_publications(const LaunchPlan *plan, u32 newest, Wanted *wanted) {
  for (u64 target = 0; target < wanted->target_count; target++) {
    u32 node = wanted->nodes[target];
    for (u64 i = 0; i < PUBLICATIONS_FOLLOWED && (node = publication_of(plan, node)) && node <= newest; i++)
      wanted->nodes[wanted->count++] = node;
  }
}

static bool is_on_longest_path(const LaunchPlan *plan, u32 node, u32 ancestor) {
  while (node > ancestor) {
    TreePlace place = node_at(plan, node)->main;
    node = place.jump >= ancestor ? place.jump : place.parent;
  }
  return node == ancestor;
}

/* Tries up to `budget` of the nodes nearest to the roots. */
static u64 search_near(const LaunchPlan *plan, const u32 *roots, const Wanted *wanted, u64 budget) {
  u32 queue[2 + 2 * NEAR_NODES] = {roots[0], roots[1]}, oldest = UINT32_MAX;
  for (u64 i = 0; i < wanted->target_count; i++) oldest = wanted->nodes[i] < oldest ? wanted->nodes[i] : oldest;
  u64 tail = 2, steps = 0;
  for (u64 head = 0; head < tail; head++) {
    u32 node = queue[head];
    if (node < oldest) continue;
    if (steps == budget || steps++ == NEAR_NODES) return UNDECIDED;
    for (u64 i = 0; i < wanted->count; i++)
      if (plainly_includes(plan, node, wanted->nodes[i])) return ORDERED;
    for (u64 i = 0; i < wanted->count; i++)
      if (is_on_longest_path(plan, node, wanted->nodes[i])) return ORDERED;
    queue[tail++] = node_at(plan, node)->other_parent;
    queue[tail++] = node_at(plan, node)->main.parent;
  }
  return UNORDERED;
}

static void enqueue(const LaunchPlan *plan, Search *search, u32 node) {
  if (!node || node_at(plan, node)->seen_in == search->number) return;
  node_at(plan, node)->seen_in = search->number;
  search->queue[search->tail++] = node;
}

/* Takes up to `budget` steps of the full search. If it reaches a wanted node, it gives that in `found`. */
static u64 search_fully(const LaunchPlan *plan, Search *search, const u32 *roots, const Wanted *wanted, u64 budget,
                        u32 *found) {
  if (search->roots[0] != roots[0] || search->roots[1] != roots[1]) {
    memcpy(search->roots, roots, sizeof search->roots);
    search->number++;
    search->head = search->tail = 0;
    enqueue(plan, search, roots[0]);
    enqueue(plan, search, roots[1]);
  }
  for (u64 steps = 0;; steps++, search->steps++) {
    for (u64 i = 0; i < wanted->count; i++)
      if (node_at(plan, *found = wanted->nodes[i])->seen_in == search->number) return ORDERED;
    if (search->head == search->tail) return UNORDERED;
    if (steps >= budget && search->steps >= FREE_STEPS) return UNDECIDED;
    const Node *node = node_at(plan, search->queue[search->head++]);
    enqueue(plan, search, node->other_parent);
    enqueue(plan, search, node->main.parent);
  }
}

/* Says whether hand-offs order a cell's access before a work-item. UNDECIDED means that `budget` steps were too few. */
u64 ask_hand_offs(WorkerState *worker, u64 item, u64 fenced, u64 cell, bool is_atomic, u64 budget) {
  LaunchPlan *plan = worker->plan;
  u32 roots[2] = {view_of(worker, item, fenced)->ordered, worker->group_views[fenced].ordered}, found;
  u32 newest = roots[0] > roots[1] ? roots[0] : roots[1];
  if (!newest) return UNORDERED;
  Wanted wanted;
  find_targets(plan, fenced, cell, is_atomic, newest, &wanted);
  if (!wanted.count) return UNORDERED;
  add_publications(plan, newest, &wanted);
  u64 answer = search_near(plan, roots, &wanted, budget);
  if (answer != UNDECIDED || budget <= NEAR_NODES) return answer;

  Search *search = &plan->hand_offs->searches[fenced];
  lock(worker, FENCED_GLOBAL, &search->lock);
  answer = search_fully(plan, search, roots, &wanted, budget, &found);
  /* A shortcut: put the answer next to the root, where those that this work-item hands on to soon find it. */
  if (answer == ORDERED) search->roots[0] = used_view_of(worker, item, fenced)->ordered = join(plan, roots[0], found);
  unlock(&search->lock, 0);
  return answer;
}

/* Says whether all of a list, from this link on, is known to be ordered before a work-item. */
bool is_list_ordered(WorkerState *worker, u64 item, u64 fenced, const CellLink *link) {
  if (!link->cover || link->cover == NO_COVER) return false;
  u32 roots[2] = {view_of(worker, item, fenced)->ordered, worker->group_views[fenced].ordered};
  return search_near(worker->plan, roots, &(Wanted){{link->cover}, 1, 1}, NEAR_NODES) == ORDERED;
}

/* Notes one publication that includes all of a list, if one release sequence has them all. After a barrier across the
 * launch, every work-item may read what all of them updated, and each would otherwise walk the whole list. */
void cover_list(LaunchPlan *plan, u64 fenced, CellLink *head, bool is_atomic) {
  if (head->cover) return;
  head->cover = NO_COVER;
  u32 cover = 0;
  for (const CellLink *link = head; link != link_at(plan, 0); link = link_at(plan, link->next)) {
    Wanted wanted;
    find_targets(plan, fenced, link->cell, is_atomic, UINT32_MAX, &wanted);
    u32 earliest = 0;
    for (u64 i = 0; i < wanted.count; i++) {
      u32 publication = publication_of(plan, wanted.nodes[i]);
      if (publication && (!earliest || publication < earliest)) earliest = publication;
    }
    if (!earliest) return;
    if (!cover || follows_in_sequence(plan, earliest, cover)) cover = earliest;
    else if (!follows_in_sequence(plan, cover, earliest)) return;
  }
  head->cover = cover;
}
