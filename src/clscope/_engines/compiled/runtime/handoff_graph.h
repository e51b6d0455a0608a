/* The graph that says which accesses hand-offs have ordered. handoff_graph.c explains it, and handoffs.c builds it. */
#pragma once

#include "race_cells.h"

/* Whose accesses a node stands for: a work-item's, only its atomic ones, a whole group's, or a group's finished
 * async copies. */
enum Actor { ITEM, ATOMICS, GROUP, COPIES };

/* Nodes are named by their numbers, which count from 1, so that 0 stands for nothing. */
u32 add_accesses(LaunchPlan *, u64 fenced, u64 actor, u64 stamp, u32 earlier);
u32 add_publication(LaunchPlan *, u32 published, u32 released);
u32 join(LaunchPlan *, u32 first, u32 second);
bool plainly_includes(const LaunchPlan *, u32 node, u32 part);
u32 *narrow_publication(LaunchPlan *, const u64 *location, u64 owner, u64 sequence);

/* A node's place in a tree. `jump` is an ancestor, chosen as in a skew-binary list, so that any ancestor is a
 * logarithmic number of steps away. */
typedef struct { u32 parent, jump, depth; } TreePlace;

typedef struct {
  u64 stamp; /* the node stands for its actor's accesses before this time, if it has an actor */
  TreePlace main; /* under the deeper of its parents */
  TreePlace of_actor; /* under its actor's previous node */
  u32 other_parent;
  u32 sequence; /* if it is a publication, the first one of its release sequence */
  u32 published_in; /* some later publication that includes it */
  u32 seen_in; /* the latest full search that has reached it */
} Node;

/* What is published at a location for one group, sub-group or work-item, in one space. */
typedef struct { const u64 *location; u64 owner, sequence; u32 node, next; } NarrowPublication;

/* A breadth-first search that can be resumed. `steps` counts those of the whole launch. */
typedef struct { u64 lock, steps; u32 roots[2], number, head, tail, queue[MOST_HAND_OFF_NODES]; } Search;

enum { NARROW_BUCKET_BITS = 20 };
/* Often one work-item hands off for its whole group. So that this does not touch a fresh page for each group, a block
 * of groups keeps each actor's latest nodes side by side. */
enum { GROUPS_PER_BLOCK = 64 };

/* All of a launch's hand-offs. Only the pages that are used take memory. */
typedef struct HandOffs {
  _Alignas(64) u64 node_count;
  _Alignas(64) u64 link_count;
  _Alignas(64) u64 narrow_count;
  _Alignas(64) Node nodes[MOST_HAND_OFF_NODES];
  CellLink links[MOST_HAND_OFF_LINKS];
  NarrowPublication narrow[MOST_HAND_OFF_NODES];
  u32 narrow_buckets[1 << NARROW_BUCKET_BITS];
  Search searches[2];
  u32 latest_nodes[]; /* for each block of groups, each actor, each group and each space */
} HandOffs;

INLINE Node *node_at(const LaunchPlan *plan, u32 number) { return &plan->hand_offs->nodes[number]; }

/* Returns the place that holds the latest node of the actor that a stamp belongs to. */
INLINE u32 *latest_node_of(const LaunchPlan *plan, u64 fenced, u64 actor, u64 stamp) {
  u64 group = (stamp - plan->base) >> plan->group_shift;
  /* A group's actors come in pairs: ITEM and ATOMICS for each work-item, and then GROUP and COPIES. */
  u64 slot = 2 * (actor >= GROUP ? plan->items : item_in(plan, stamp)) + actor % 2;
  u64 row = group / GROUPS_PER_BLOCK * (2 * plan->items + 2) + slot;
  return &plan->hand_offs->latest_nodes[(row * GROUPS_PER_BLOCK + group % GROUPS_PER_BLOCK) * 2 + fenced];
}

/* Says whether `part` is a publication of the same release sequence as `node`, and no later. */
INLINE bool follows_in_sequence(const LaunchPlan *plan, u32 node, u32 part) {
  return part && part <= node && node_at(plan, part)->sequence &&
         node_at(plan, part)->sequence == node_at(plan, node)->sequence;
}

INLINE u32 publication_of(const LaunchPlan *plan, u32 node) {
  return __atomic_load_n(&node_at(plan, node)->published_in, __ATOMIC_ACQUIRE);
}
