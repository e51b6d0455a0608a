/* Judges the accesses that fail a kernel's quick test, and makes those that are too wide to inline. */
#include "runtime.h"

static u8 *frame_of(const WorkerState *worker, SiteAndItem at) {
  const LaunchPlan *plan = worker->plan;
  return worker->memory + plan->local_bytes + (plan->yields ? item_of(at) * plan->frame_size : 0);
}

/* Returns the pointer that an address stands for, as `AddressMap.to_pointer` does. */
EXPORT u64 to_pointer(const LaunchPlan *plan, u64 address) {
  const RawAddressRange *range = plan->address_ranges;
  for (u64 count = plan->address_range_count; count > 1; count -= count / 2)
    if (range[count / 2].low <= address) range += count / 2;
  return range->low <= address && address < range->high ? range->pointer + (address - range->address) : address;
}

/* Returns the reason that there is no such memory, or KIND_COUNT if there is. */
static u64 find_problem(const ObjectRow *object, u64 number, u64 offset, u64 size, AccessMode mode) {
  if (number == 0) return NULL_POINTER;
  if (object->space != mode.space) return WILD_POINTER;
  if (mode.dead) return DEAD_POINTER;
  if (object->freed) return FREED_SVM;
  return offset > object->size || size > object->size - offset ? OUT_OF_BOUNDS : KIND_COUNT;
}

static bool is_mapped(const ObjectRow *object, u64 offset, u64 size, bool writes) {
  for (const MappedRange *held = object->mapped; held < object->mapped + object->mapped_count; held++)
    if ((writes || held->for_writing) && offset < held->end && held->start < offset + size) return true;
  return false;
}

/* Reports all that is wrong with an access, and returns whether it is to be made. */
EXPORT u64 judge(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, AccessMode mode) {
  const ObjectRow *object = object_numbered(worker, number);
  u64 align = (u64)1 << mode.align_shift, problem = find_problem(object, number, offset, size, mode);
  bool misaligned = (offset - mode.lead) & (align - 1);
  u64 action = mode.only ? mode.only : mode.action;
  bool reads = action != ACTION_WRITE, writes = action != ACTION_READ;
  if (!mode.quiet) {
    RawParty party = party_accessing(worker, at, mode.action, number, offset, size);
    if (problem != KIND_COUNT) {
      report(worker, problem, party, NULL, 0, NULL);
      return false;
    }
    if (misaligned) report(worker, MISALIGNED, party, NULL, 1, &align);
    if (writes && (mode.space == CONSTANT || object->unwritable)) report(worker, READ_ONLY, party, NULL, 0, NULL);
    if (reads && object->unreadable) report(worker, WRITE_ONLY, party, NULL, 0, NULL);
    if (object->undeclared) report(worker, UNDECLARED_SVM, party, NULL, 0, NULL);
    if (is_mapped(object, offset, size, writes)) report(worker, MAPPED, party, NULL, 0, NULL);
  }
  return problem == KIND_COUNT && !(writes && mode.space == CONSTANT) && !(misaligned && mode.action == ACTION_ATOMIC);
}

/* Finds where an access lands, reports what is wrong with it, and returns whether it is to be made. */
bool locate(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, AccessMode mode,
            ObjectAddress *place) {
  ObjectRow *object = object_numbered(worker, number);
  u8 *base = mode.space == PRIVATE ? frame_of(worker, at) : mode.space == LOCAL ? worker->memory : NULL;
  mode.dead = object->space == PRIVATE && mode.space == PRIVATE && !base[object->alive];
  *place = (ObjectAddress){number, object, offset, (u8 *)((uintptr_t)base + object->data + offset)};
  u64 limit = mode.action == ACTION_READ ? object->read_limit : object->write_limit;
  bool fits = object->space == mode.space && offset < limit && size <= limit - offset;
  if (LIKELY(fits && !mode.dead && !(offset & (((u64)1 << mode.align_shift) - 1)))) return true;
  return judge(worker, at, number, offset, size, mode);
}

/* An index past a declared bound is the `type` check's only if the access stays inside its object. */
EXPORT void judge_subscript(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, AccessMode mode,
                            u64 index, u64 bound) {
  if (find_problem(object_numbered(worker, number), number, offset, size, mode) != KIND_COUNT) return;
  RawParty party = party_accessing(worker, at, ACTION_NONE, number, offset, size);
  report(worker, ARRAY_INDEX, party, NULL, 2, (u64[]){index, bound});
}

/* Marks bytes of a buffer as read or written, for the check of races between commands. */
EXPORT void touch(WorkerState *worker, u64 number, u64 offset, u64 size, u64 writes) {
  ObjectRow *object = object_numbered(worker, number);
  u64 *bits = object->touched[writes], end = offset + size;
  if (!bits) return;
  while (offset < end) {
    u64 shift = offset % 64, count = end - offset < 64 - shift ? end - offset : 64 - shift;
    u64 mask = UINT64_MAX >> (64 - count) << shift, word = offset / 64;
    u64 before = __atomic_load_n(&bits[word], __ATOMIC_RELAXED);
    if (mask & ~before) __atomic_fetch_or(&bits[word], mask, __ATOMIC_RELAXED);
    if (!before) {
      __atomic_fetch_min(&object->touched_start, word * 64, __ATOMIC_RELAXED);
      __atomic_fetch_max(&object->touched_end, word * 64 + 64, __ATOMIC_RELAXED);
    }
    offset += count;
  }
}

/* Returns the first bit from `start` on that has this value, or `end`, which is a multiple of 64. */
static u64 find_bit(const u64 *bits, u64 start, u64 end, u64 value) {
  for (; start < end; start = (start | 63) + 1) {
    u64 word = (value ? bits[start / 64] : ~bits[start / 64]) >> start % 64;
    if (word) return start + __builtin_ctzll(word);
  }
  return end;
}

/* Counts the runs of set bits. Unless `edges` is NULL, it is given each one's start and end, plus `base`. */
EXPORT u64 list_runs(const u64 *bits, u64 start, u64 end, u64 base, u64 *edges) {
  u64 count = 0;
  while ((start = find_bit(bits, start, end, 1)) < end) {
    u64 run_end = find_bit(bits, start, end, 0);
    if (edges) edges[2 * count] = base + start, edges[2 * count + 1] = base + run_end;
    start = run_end;
    count++;
  }
  return count;
}

static void note_read(WorkerState *worker, SiteAndItem at, ObjectAddress place, u64 size) {
  touch(worker, place.number, place.offset, size, false);
  watch_place(worker, at, place, size, READ, NULL, false);
}

/* Writes `size` bytes, which must not overlap the place. */
static void write_bytes(WorkerState *worker, SiteAndItem at, ObjectAddress place, u64 size, const u8 *bytes) {
  touch(worker, place.number, place.offset, size, true);
  watch_place(worker, at, place, size, WRITE, bytes, false);
  memcpy(place.address, bytes, size);
}

static ObjectAddress advanced(ObjectAddress place, u64 distance) {
  return (ObjectAddress){place.number, place.object, place.offset + distance, place.address + distance};
}

enum { PIECE = 512 }; /* long copies and fills that are watched go through the stack, this many bytes at a time */

static void write_repeated(WorkerState *worker, SiteAndItem at, ObjectAddress place, u64 size, u8 byte) {
  if (!place.object->classes && !place.object->touched[1]) return (void)memset(place.address, byte, size);
  u8 piece[PIECE];
  memset(piece, byte, PIECE);
  for (u64 done = 0; done < size; done += PIECE)
    write_bytes(worker, at, advanced(place, done), size - done < PIECE ? size - done : PIECE, piece);
}

EXPORT void fill_bytes(WorkerState *worker, SiteAndItem at, u64 number, u64 offset, u64 size, AccessMode mode, u64 byte,
                       u64 shadow, u64 origin) {
  ObjectAddress place;
  if (!size || !locate(worker, at, number, offset, size, mode, &place)) return;
  write_repeated(worker, at, place, size, byte);
  mark_defined(worker, place, size);
  if (!shadow) return;
  if (mode.space == GLOBAL)
    return report_undefined(worker, UNDEFINED_STORE, party_accessing(worker, at, ACTION_WRITE, number, offset, size),
                            origin);
  u8 *known = worker->known + (place.address - worker->memory);
  memset(known, ~shadow, size);
  set_origin(worker, known, size, origin);
}

EXPORT void copy_bytes(WorkerState *worker, SiteAndItem at, u64 to_number, u64 to_offset, AccessMode to_mode,
                       u64 source_number, u64 source_offset, AccessMode source_mode, u64 size, const u8 *padding) {
  if (!size) return;
  ObjectAddress to, source;
  bool can_read = locate(worker, at, source_number, source_offset, size, source_mode, &source);
  bool can_write = locate(worker, at, to_number, to_offset, size, to_mode, &to);
  if (can_read) note_read(worker, at, source, size);
  if (!can_write) return;
  move_definedness(worker, at, to, can_read ? &source : NULL, size, padding, size);
  if (!can_read) return write_repeated(worker, at, to, size, 0);
  if (!to.object->classes && !to.object->touched[1]) return (void)memmove(to.address, source.address, size);
  u8 piece[PIECE];
  u64 pieces = (size + PIECE - 1) / PIECE;
  for (u64 i = 0; i < pieces; i++) {
    /* The two may overlap, so go backwards when copying upwards. */
    u64 start = (to.address > source.address ? pieces - 1 - i : i) * PIECE;
    u64 length = size - start < PIECE ? size - start : PIECE;
    write_bytes(worker, at, advanced(to, start), length, memcpy(piece, source.address + start, length));
  }
}

/* Finds a pixel, as `locate` finds bytes. The first three words of `texel` are its x, y and z. */
static bool locate_texel(WorkerState *worker, SiteAndItem at, u64 number, const u64 *texel, AccessMode mode,
                         ObjectAddress *place) {
  const ObjectRow *image = object_numbered(worker, number);
  if (!image->pixel_size) return locate(worker, at, 0, 0, 1, mode, place);
  u64 offset = texel[0] * image->pixel_size + texel[1] * image->row_pitch + texel[2] * image->slice_pitch;
  if (texel[0] < image->width && texel[1] < image->height && texel[2] < image->depth)
    return locate(worker, at, number, offset, image->pixel_size, mode, place);
  RawParty party = party_accessing(worker, at, mode.action, number, offset, image->pixel_size);
  if (!mode.quiet) report(worker, OUT_OF_BOUNDS, party, NULL, 3, texel);
  return false;
}

EXPORT void load_texel(WorkerState *worker, SiteAndItem at, u64 number, AccessMode mode, u64 *texel) {
  ObjectAddress place;
  memset(texel + TEXEL_PIXEL, 0, (TEXEL_WORDS - TEXEL_PIXEL) * sizeof(u64));
  if (!locate_texel(worker, at, number, texel, mode, &place)) return;
  u64 size = place.object->pixel_size;
  note_read(worker, at, place, size);
  memcpy(texel + TEXEL_PIXEL, place.address, size);
  if (!place.object->known_mask) return;
  const u8 *known = (const u8 *)place.object->known + place.offset;
  for (u64 i = 0; i < size; i++) ((u8 *)(texel + TEXEL_SHADOW))[i] = ~known[i];
  if (texel[TEXEL_SHADOW] | texel[TEXEL_SHADOW + 1])
    texel[TEXEL_ORIGIN] = origin_of_lane(worker, at, NULL, 0, size, number, place.offset, size);
}

EXPORT void store_texel(WorkerState *worker, SiteAndItem at, u64 number, AccessMode mode, u64 *texel) {
  ObjectAddress place;
  if (!locate_texel(worker, at, number, texel, mode, &place)) return;
  u64 size = place.object->pixel_size;
  write_bytes(worker, at, place, size, (const u8 *)(texel + TEXEL_PIXEL));
  mark_defined(worker, place, size);
  if (memcmp(texel + TEXEL_SHADOW, (u64[2]){0}, size)) {
    RawParty party = party_accessing(worker, at, ACTION_WRITE, number, place.offset, size);
    report_undefined(worker, UNDEFINED_STORE, party, texel[TEXEL_ORIGIN]);
  }
}
