/* Builds the graph of hand-offs.
 *
 * Vector clocks over a million work-items would take quadratic space. Instead, what is ordered before a work-item
 * is a node in a graph that only grows. A node includes its two parents, which have lower numbers. It may also say
 * "this actor's accesses before this time", or be a publication: what an atomic location hands on.
 *
 * Threads add nodes without a lock. A node is complete before its number is stored where another thread can see it,
 * and then only its hints for handoff_search.c change. */
#include "handoff_graph.h"

enum { MOST_PENDING_ANCESTORS = 64 };

EXPORT u64 hand_offs_size(u64 groups, u64 items) {
  u64 blocks = (groups + GROUPS_PER_BLOCK - 1) / GROUPS_PER_BLOCK;
  return sizeof(HandOffs) + blocks * GROUPS_PER_BLOCK * (2 * items + 2) * 2 * sizeof(u32);
}

/* Returns the number of a fresh entry of a table, or 0 if the table is full. */
static u32 claim(LaunchPlan *plan, u64 *count, u64 most) {
  u64 number = plan->threaded ? __atomic_add_fetch(count, 1, __ATOMIC_RELAXED) : ++*count;
  return number < most ? number : (note_unchecked(plan, TOO_MANY_HAND_OFFS), 0);
}

CellLink *link_at(LaunchPlan *plan, u64 number) { return &plan->hand_offs->links[number]; }

/* Puts a cell at the head of a list, and returns the new head. */
u64 push_link(LaunchPlan *plan, u64 cell, u64 next) {
  u32 number = claim(plan, &plan->hand_offs->link_count, plan->most_links);
  if (!number) return next;
  *link_at(plan, number) = (CellLink){.cell = cell, .next = next};
  return number;
}

/* Returns the place of a new child of `parent`, in one of the two trees. */
#define PLACE_UNDER(plan, tree, number)                                                                   \
  ({                                                                                                      \
    TreePlace above = node_at(plan, number)->tree, far = node_at(plan, above.jump)->tree;                 \
    bool has_equal_jumps = above.depth - far.depth == far.depth - node_at(plan, far.jump)->tree.depth;    \
    (TreePlace){.parent = number, .jump = has_equal_jumps ? far.jump : number, .depth = above.depth + 1}; \
  })

static u32 add_node(LaunchPlan *plan, u32 first, u32 second) {
  u32 number = claim(plan, &plan->hand_offs->node_count, plan->most_nodes);
  if (!number) return 0;
  u32 deeper = node_at(plan, first)->main.depth >= node_at(plan, second)->main.depth ? first : second;
  *node_at(plan, number) = (Node){.main = PLACE_UNDER(plan, main, deeper), .other_parent = first ^ second ^ deeper};
  return number;
}

/* Returns a node for an actor's accesses before a stamp's time, and for `earlier`. */
u32 add_accesses(LaunchPlan *plan, u64 fenced, u64 actor, u64 stamp, u32 earlier) {
  u32 *latest = latest_node_of(plan, fenced, actor, stamp), number = add_node(plan, earlier, *latest);
  if (!number) return earlier;
  node_at(plan, number)->stamp = stamp;
  node_at(plan, number)->of_actor = PLACE_UNDER(plan, of_actor, *latest);
  __atomic_store_n(latest, number, __ATOMIC_RELEASE);
  return number;
}

/* Tells a node and its ancestors of a publication that includes them, unless they know of one. It is only a hint, so
 * some may be left out. */
static void note_publication(LaunchPlan *plan, u32 released, u32 publication) {
  u32 pending[MOST_PENDING_ANCESTORS] = {released};
  for (u64 count = 1; count;)
    for (u32 node = pending[--count]; node && !publication_of(plan, node); node = node_at(plan, node)->main.parent) {
      __atomic_store_n(&node_at(plan, node)->published_in, publication, __ATOMIC_RELEASE);
      u32 other = node_at(plan, node)->other_parent;
      if (other && !publication_of(plan, other) && count < MOST_PENDING_ANCESTORS) pending[count++] = other;
    }
}

/* Returns what a location hands on once `released` is added to what it has `published`. */
u32 add_publication(LaunchPlan *plan, u32 published, u32 released) {
  u32 number = add_node(plan, published, released);
  if (!number) return published;
  node_at(plan, number)->sequence = published ? node_at(plan, published)->sequence : number;
  note_publication(plan, released, number);
  return number;
}

/* Says whether a node is seen to include another without a search. So a spinning work-item adds no nodes. */
bool plainly_includes(const LaunchPlan *plan, u32 node, u32 part) {
  if (!part || part >= node) return !part || part == node;
  return node_at(plan, node)->main.parent == part || node_at(plan, node)->other_parent == part ||
         follows_in_sequence(plan, node, part) || follows_in_sequence(plan, node, publication_of(plan, part));
}

/* Returns a node that stands for all that two nodes do, which is one of the two if it can be. */
u32 join(LaunchPlan *plan, u32 first, u32 second) {
  if (plainly_includes(plan, first, second)) return first;
  return plainly_includes(plan, second, first) ? second : add_node(plan, first, second);
}

/* Returns the place of what a location has published for one owner, in its present release sequence, or NULL if
 * there is no room. The caller holds the location's lock, so no other thread adds the same entry. */
u32 *narrow_publication(LaunchPlan *plan, const u64 *location, u64 owner, u64 sequence) {
  HandOffs *all = plan->hand_offs;
  u64 hash = ((uintptr_t)location * HASH_MULTIPLIER + owner) * HASH_MULTIPLIER;
  u32 *bucket = &all->narrow_buckets[(hash ^ hash >> 29) * HASH_MULTIPLIER >> (64 - NARROW_BUCKET_BITS)];
  u32 number = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
  while (number && (all->narrow[number].location != location || all->narrow[number].owner != owner))
    number = all->narrow[number].next;
  if (!number) {
    if (!(number = claim(plan, &all->narrow_count, plan->most_nodes))) return NULL;
    NarrowPublication *fresh = &all->narrow[number];
    *fresh = (NarrowPublication){location, owner, sequence, 0, *bucket};
    while (!__atomic_compare_exchange_n(bucket, &fresh->next, number, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
  }
  NarrowPublication *entry = &all->narrow[number];
  if (entry->sequence != sequence) entry->sequence = sequence, entry->node = 0;
  return &entry->node;
}
