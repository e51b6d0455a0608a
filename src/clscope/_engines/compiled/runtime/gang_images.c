/* A gang's accesses to pixels, which become accesses to bytes.
 *
 * `texels` has a word for each member's x, then one for each y, and so on, in the order that structs.py gives. */
#include "gangs.h"

/* Finds each member's pixel, and returns how its bytes are to be accessed. */
static GangAccess locate_pixels(WorkerState *worker, u64 number, u64 is_watched, u64 members, const u64 *texels,
                                u64 *offsets) {
  const ObjectRow *image = object_numbered(worker, number);
  u64 size = image->pixel_size;
  if (!size || size & (size - 1)) abandon_group(worker);
  EACH_MEMBER(member, members) {
    u64 x = texels[member], y = texels[MOST_MEMBERS + member], z = texels[2 * MOST_MEMBERS + member];
    if (x >= image->width || y >= image->height || z >= image->depth) abandon_group(worker);
    offsets[member] = x * size + y * image->row_pitch + z * image->slice_pitch;
  }
  return (GangAccess){GLOBAL, size < 8 ? size : 8, size > 8 ? 2 : 1, .is_watched = is_watched};
}

EXPORT void gang_load_texels(WorkerState *worker, SiteAndItem at, u64 number, u64 is_watched, u64 members,
                             u64 *texels) {
  u64 offsets[MOST_MEMBERS], *pixels = texels + TEXEL_PIXEL * MOST_MEMBERS;
  GangAccess access = locate_pixels(worker, number, is_watched, members, texels, offsets);
  memset(pixels, 0, 2 * MOST_MEMBERS * sizeof *pixels);
  if (access.word_size == 8) return gang_load(worker, at, number, access, members, offsets, (u8 *)pixels);
  union { u8 bytes[MOST_MEMBERS]; u16 shorts[MOST_MEMBERS]; u32 ints[MOST_MEMBERS]; } narrow;
  gang_load(worker, at, number, access, members, offsets, narrow.bytes);
  EACH_MEMBER(m, members)
    pixels[m] = access.word_size == 4 ? narrow.ints[m] : access.word_size == 2 ? narrow.shorts[m] : narrow.bytes[m];
}

EXPORT void gang_store_texels(WorkerState *worker, SiteAndItem at, u64 number, u64 is_watched, u64 members,
                              const u64 *texels) {
  u64 offsets[MOST_MEMBERS];
  const u64 *pixels = texels + TEXEL_PIXEL * MOST_MEMBERS;
  GangAccess access = locate_pixels(worker, number, is_watched, members, texels, offsets);
  if (access.word_size == 8) return gang_store(worker, at, number, access, members, offsets, (const u8 *)pixels);
  u8 narrow[(MOST_MEMBERS + 1) * sizeof(u32)];
  EACH_MEMBER(member, members) /* the bytes past each pixel are replaced by the next */
    memcpy(narrow + member * access.word_size, pixels + member, sizeof(u32));
  gang_store(worker, at, number, access, members, offsets, narrow);
}
