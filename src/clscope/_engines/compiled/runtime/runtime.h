/* The state that compiled kernels, this runtime and Python share. `native.py` mirrors these structs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

/* A site in the low half, and in the high half the number of the work-item that runs it. */
typedef u64 At;
INLINE u64 site_of(At at) { return (u32)at; }
INLINE u64 item_of(At at) { return at >> 32; }
INLINE At make_at(u64 site, u64 item) { return site | item << 32; }

enum Space { NO_SPACE, PRIVATE, GLOBAL, CONSTANT, LOCAL };
enum Action { NO_ACTION, READS, WRITES, UPDATES };
/* The spaces that a fence can name. The flag of each is 1 << its number. */
enum Fenced { FENCED_LOCAL, FENCED_GLOBAL };
enum Status { READY, AT_BARRIER, AT_WAIT, ENDED };
enum Progress { DONE, STOPPED, STALLED, SLICE_OVER, RELEASED };
enum Unchecked { TOO_MANY_FAULTS = 1, TOO_MANY_BARRIERS = 2, TOO_MANY_HAND_OFFS = 4, TOO_MANY_COPIES = 8,
                 TOO_MUCH_PRINTED = 16 };

/* In the order of CHECK_OF_KIND. */
enum Kind {
  OUT_OF_BOUNDS, NULL_POINTER, WILD_POINTER, DEAD_POINTER, MISALIGNED, READ_ONLY, WRITE_ONLY, MAPPED,
  UNREACHABLE, ARRAY_INDEX, BARRIER_MISMATCH, BARRIER_ITERATION, BARRIER_FLAGS, BARRIER_MISSED,
  COPY_MISMATCH, COPY_MISSED, WAIT_MISMATCH, WAIT_MISSING, WAIT_INVALID, READ_WRITE, WRITE_WRITE,
  ATOMIC_PLAIN, SAME_VALUE, UNDEFINED_BRANCH, UNDEFINED_ADDRESS, UNDEFINED_STORE, UNDEFINED_PRINT,
  DIVIDE_BY_ZERO, DIVIDE_OVERFLOW, SIGNED_OVERFLOW, KINDS
};

/* How an access is made. `lead` is the distance from the pointer, which must be aligned, to the first byte. */
typedef struct {
  u8 space, action, align_shift;
  u8 dead;  /* the private variable's life has ended */
  u8 quiet; /* the address is undefined, which is the one thing to report */
  u8 unused;
  uint16_t lead;
} How;

typedef struct { u64 start, end, for_writing; } Mapped;

typedef struct {
  u64 space;
  u64 data; /* an address; for local and private memory, a distance into the group's memory or the frame */
  u64 size;
  u64 read_limit, write_limit; /* the size, or 0 if every such access must be judged */
  u64 known, known_mask;       /* a buffer's definedness is at known + (offset & known_mask) */
  u64 alive;                   /* the distance into the frame of a private variable's flag */
  u64 unreadable, unwritable;
  const Mapped *mapped;
  u64 mapped_count;
  u64 classes;       /* a bit for each class of access that is watched for races */
  u64 cells;         /* an address; for local memory, a distance into the worker's cells */
  u64 plane;         /* cells from one plane to the next */
  u64 granule_shift; /* a cell stands for 1 << granule_shift bytes */
  u64 *touched[2];   /* a bit for each byte read, and for each written */
  u64 touched_start, touched_end;
  u64 width, height, depth, order, data_type, pixel_size, row_pitch, slice_pitch;
} Object;

typedef struct { u32 point, site, status, flags; u64 iteration; } Item;

#define NO_SITE UINT64_MAX
#define SAMPLES 64
#define MOST_FAULTS 4096
typedef struct { u64 site, group, item, action, object, offset, size; } Party;
typedef struct { u64 group, item, other_group, other_item, offset; } Sample;
typedef struct {
  u64 kind, happened, slot, has_other, value_count, values[3];
  Party party, other;
  Sample samples[SAMPLES];
} Fault;

#define READS_KEPT 65536
#define MOST_COPIES 65536
#define PRINTED_WORDS (16 << 20)
typedef struct { u64 item, object, offset, size; } UndefinedRead;
typedef struct { u64 object, offset, stride; } CopySide;
typedef struct { CopySide to, source; u64 count, event; } CopyRequest;
typedef struct {
  CopyRequest request;
  u64 site, iteration, event, first_item, last_item, issued, to_space, element_size, used;
  bool can_read, can_write, awaited;
} Copy;

/* The parts of a worker that only this runtime lays out. They are touched only as far as they are used. */
typedef struct {
  Fault faults[MOST_FAULTS];
  uint16_t fault_slots[2 * MOST_FAULTS];
  UndefinedRead reads[READS_KEPT];
  Copy copies[MOST_COPIES];
} Ledger;

/* What a work-item or a group has to do with hand-offs, in one space. Each is a node's number, or 0. */
typedef struct { u32 ordered, released, offered, unused; } View;

struct Worker;
struct HandOffs;

/* What all the workers of one launch share. */
typedef struct {
  void (*body)(struct Worker *, u64 first_item, u64 end_item);
  Object *objects; /* by object number, with one more of no space at the end */
  u64 object_count;
  u64 dimensions, global_size[3], local_size[3], global_offset[3], num_groups[3];
  u64 items;
  u64 turns, turn_stride; /* turn t runs group t * turn_stride */
  u64 chunk;
  volatile const int32_t *stop;
  int64_t *groups_started;
  u64 reported; /* a bit for each kind of fault */
  u64 threaded, yields, tracks_definedness, has_copies;
  u64 local_bytes, frame_size; /* frames follow local memory; a kernel that never yields has only one */
  u64 base, folded_shift, item_shift, time_shift, group_shift, actor_mask;
  struct HandOffs *hand_offs;
  u64 unchecked;
  u64 padding[8]; /* keeps the contended counter off the cache lines that every access reads */
  u64 next_turn;
} Plan;

/* Runs one group at a time. */
typedef struct Worker {
  Plan *plan;
  u8 *memory, *known; /* local memory and frames, and a set bit for each defined bit of them */
  u64 *origins;       /* for each undefined byte of them */
  u64 *cells;
  Item *items;
  View (*views)[2];
  u64 *counts, *printed;
  Ledger *ledger;
  void *extra; /* for the debugger's probe */
  u64 turn, end_turn, running, cut_short;
  u64 group, group_id[3], first_id[3];
  u64 group_stamp, now, last_barrier, floor[2], epoch[2];
  u64 stained, reads_made, fault_count, occurrences, printed_words;
  u64 copy_count, copy_cursor, last_event, wait_seen, wait_invalid;
  View group_views[2];
} Worker;

/* Where an access lands, once it is known to be inside its object. */
typedef struct { u64 number; Object *object; u64 offset; u8 *address; } Place;

/* faults.c */
INLINE Party party_at(const Worker *worker, At at) {
  return (Party){.site = site_of(at), .group = worker->group, .item = item_of(at)};
}
INLINE Party party_accessing(const Worker *worker, At at, u64 action, u64 object, u64 offset, u64 size) {
  return (Party){site_of(at), worker->group, item_of(at), action, object, offset, size};
}
INLINE void give_up(Plan *plan, u64 what) { __atomic_fetch_or(&plan->unchecked, what, __ATOMIC_RELAXED); }
void report(Worker *, u64 kind, Party, const Party *other, u64 value_count, const u64 *values);
bool was_reported(Worker *, u64 kind, u64 site, u64 other_site);
void forget_faults(Worker *);

/* memory.c */
bool locate(Worker *, At, u64 object, u64 offset, u64 size, How, Place *);
void touch(Worker *, u64 object, u64 offset, u64 size, u64 writes);

/* definedness.c */
void define(Worker *, Place, u64 size);
void move_definedness(Worker *, At, Place to, const Place *source, u64 size, const u8 *padding, u64 used);
void report_undefined(Worker *, u64 kind, Party, u64 origin);
u64 origin_of_lane(Worker *, At, const u8 *known, u64 distance, u64 width, u64 object, u64 offset, u64 size);
void set_origin(Worker *, const u8 *known, u64 size, u64 origin);

/* races.c: the low bits of a cell. Its site, work-item, time and group lie above them. */
enum { BY_COPY = 1, HAS_SECOND = 2, SPANS_GROUPS = 4, SITE_SHIFT = 3 };
enum Class { WRITE, READ, ATOMIC_WRITE, ATOMIC_READ };
void watch_place(Worker *, At, Place, u64 size, u64 class, const u8 *value, bool by_copy);
void settle_copy(Worker *, u64 site, Place, u64 size, u64 class);
void tick(Worker *);

/* handoffs.c */
typedef struct { u64 cell, next; } Link;
enum Answer { UNORDERED, ORDERED, UNDECIDED };
u64 ask_hand_offs(Worker *, u64 item, u64 fenced, u64 cell, bool is_atomic, u64 budget);
void exchange_hand_offs(Worker *, u64 item, u64 *handed, u64 plane, bool writes);
void wait_for_hand_offs(Worker *);
void meet_for_hand_offs(Worker *, u64 flags);
u64 push_link(Plan *, u64 cell, u64 next);
Link *link_at(Plan *, u64 number);

/* copies.c */
void end_copies(Worker *, bool waited);

/* schedule.c */
void begin_group(Worker *, u64 group);
u64 meet(Worker *);
