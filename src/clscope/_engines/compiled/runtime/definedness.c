/* Moves definedness with copied bytes, and remembers where undefined values came from.
 *
 * An origin is one word that names the first read of an undefined value. The read's site, plus one, is in the high
 * bits. If a variable in registers was read, ORIGIN_IN_REGISTERS is set and the low bits are the work-item. Otherwise
 * they are a serial number in a ring of recent reads, which holds the details that do not fit in a word.
 *
 * Origins stay inside their group, because a value that reaches global memory is reported there. */
#include "runtime.h"

/* Private and local memory can hold undefined values. Storing one in a buffer is a fault. */
static bool keeps_undefined_bits(const ObjectRow *object) { return object->space == PRIVATE || object->space == LOCAL; }

/* Returns the address of some bytes' defined bits, or NULL for memory that is always defined. */
static u8 *known_at(const WorkerState *worker, ObjectAddress place) {
  if (!worker->plan->tracks_definedness) return NULL;
  if (keeps_undefined_bits(place.object)) return worker->known + (place.address - worker->memory);
  return place.object->known_mask ? (u8 *)place.object->known + place.offset : NULL;
}

static u64 first_undefined(const u8 *known, u64 size) {
  u64 i = 0, word;
  while (i + 8 <= size && (memcpy(&word, known + i, 8), word == UINT64_MAX)) i += 8;
  while (i < size && known[i] == 0xFF) i++;
  return i;
}

void mark_defined(WorkerState *worker, ObjectAddress place, u64 size) {
  u8 *known = known_at(worker, place);
  if (known) memset(known, 0xFF, size);
}

/* Returns the origin of a lane that was read with undefined bits: the one stored with it, or else this read.
 * The lane is `width` bytes at `distance` into the access. `known` is NULL for a buffer, which keeps no origins. */
EXPORT u64 origin_of_lane(WorkerState *worker, SiteAndItem at, const u8 *known, u64 distance, u64 width, u64 object,
                          u64 offset, u64 size) {
  for (u64 i = distance; known && worker->has_origins && i < distance + width; i++)
    if (known[i] != 0xFF && worker->origins[known + i - worker->known])
      return worker->origins[known + i - worker->known];
  u64 serial = worker->reads_made++ % ORIGIN_IN_REGISTERS;
  worker->records->reads[serial % READS_KEPT] = (UndefinedRead){item_of(at), object, offset, size};
  return (site_of(at) + 1) << ORIGIN_SITE_SHIFT | serial;
}

EXPORT void set_origin(WorkerState *worker, const u8 *known, u64 size, u64 origin) {
  if (!origin && !worker->has_origins) return;
  worker->has_origins = true;
  u64 *origins = worker->origins + (known - worker->known);
  for (u64 i = 0; i < size; i++) origins[i] = origin;
}

/* Reports a use of an undefined value, with the read that it came from as the other party. */
void report_undefined(WorkerState *worker, u64 kind, RawParty party, u64 origin) {
  if (!origin) return report(worker, kind, party, NULL, 0, NULL);
  u64 rest = origin % ORIGIN_IN_REGISTERS;
  RawParty read = {.site = (origin >> ORIGIN_SITE_SHIFT) - 1, .group = worker->group, .action = ACTION_READ};
  if (origin & ORIGIN_IN_REGISTERS) {
    read.item = rest;
  } else if ((worker->reads_made - rest) % ORIGIN_IN_REGISTERS <= READS_KEPT) {
    UndefinedRead kept = worker->records->reads[rest % READS_KEPT];
    read.item = kept.item;
    read.object = kept.object;
    read.offset = kept.offset;
    read.size = kept.size;
  } else {
    read.item = NO_ITEM;
  }
  report(worker, kind, party, &read, 0, NULL);
}

EXPORT void report_use(WorkerState *worker, SiteAndItem at, u64 kind, u64 origin) {
  report_undefined(worker, kind, party_at(worker, at), origin);
}

EXPORT void report_access(WorkerState *worker, SiteAndItem at, u64 kind, u64 origin, u64 action, u64 object, u64 offset,
                          u64 size) {
  report_undefined(worker, kind, party_accessing(worker, at, action, object, offset, size), origin);
}

/* Copies definedness along with bytes, and reports undefined bits that reach a buffer. They are no bug in `padding`,
 * or past the first `used` bytes. With no source, the bytes become defined. */
void move_definedness(WorkerState *worker, SiteAndItem at, ObjectAddress to, const ObjectAddress *source, u64 size,
                      const u8 *padding, u64 used) {
  const u8 *from = source ? known_at(worker, *source) : NULL;
  if (!from || first_undefined(from, size) == size) return mark_defined(worker, to, size);
  bool keeps_origins = keeps_undefined_bits(source->object) && worker->has_origins;
  if (keeps_undefined_bits(to.object)) {
    u8 *known = known_at(worker, to);
    memmove(known, from, size);
    if (!keeps_origins) return set_origin(worker, known, size, 0);
    memmove(worker->origins + (known - worker->known), worker->origins + (from - worker->known), size * sizeof(u64));
    return;
  }
  for (u64 i = 0; i < used; i++) {
    if (from[i] == 0xFF || (padding && padding[i])) continue;
    u64 origin =
        origin_of_lane(worker, at, keeps_origins ? from + i : NULL, 0, 1, source->number, source->offset + i, 1);
    report_undefined(worker, UNDEFINED_STORE, party_accessing(worker, at, ACTION_WRITE, to.number, to.offset, size),
                     origin);
    break;
  }
  mark_defined(worker, to, size);
}
