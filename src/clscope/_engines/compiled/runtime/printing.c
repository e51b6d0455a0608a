/* Puts a launch's calls of printf in order, and turns them into text. Python reads the formats (printing.py). */
#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"
#include "text_structs.h"

EXPORT const char text_structs_signature[] = TEXT_STRUCTS_SIGNATURE;

double half_to_double(u64 half);

/* Consecutive records of `log_printf` from one group. */
typedef struct { const u64 *first, *end; } Stretch;

static const u64 *after_record(const u64 *record) { return record + 3 + record[2]; }

static const u64 *after_stretch(const u64 *record, const u64 *end) {
  for (u64 group = *record; record < end && *record == group;) record = after_record(record);
  return record;
}

static int compare_stretches(const void *left, const void *right) {
  const u64 *a = ((const Stretch *)left)->first, *b = ((const Stretch *)right)->first;
  return *a != *b ? (*a > *b) - (*a < *b) : (a > b) - (a < b);
}

/* Copies records in the order of their groups, without the groups. Returns the words written, or 0 if memory ran out. */
EXPORT u64 sort_printed(const u64 *records, u64 words, u64 *sorted) {
  const u64 *end = records + words;
  u64 count = 0, written = 0;
  for (const u64 *record = records; record < end; record = after_stretch(record, end)) count++;
  Stretch *stretches = malloc(count * sizeof *stretches);
  if (!stretches) return 0;
  for (u64 i = 0; i < count; records = stretches[i++].end) stretches[i] = (Stretch){records, after_stretch(records, end)};
  qsort(stretches, count, sizeof *stretches, compare_stretches);
  for (u64 i = 0; i < count; i++)
    for (const u64 *record = stretches[i].first; record < stretches[i].end; record = after_record(record)) {
      memcpy(sorted + written, record + 1, (2 + record[2]) * sizeof(u64));
      written += 2 + record[2];
    }
  free(stretches);
  return written;
}

/* Makes room for more text, and for the zero that snprintf puts after it. */
static bool reserve(Printer *printer, u64 more) {
  if (printer->size + more < printer->capacity) return true;
  u64 capacity = 2 * (printer->size + more + 1);
  char *text = realloc(printer->text, capacity);
  if (text) printer->text = text, printer->capacity = capacity;
  else printer->is_out_of_memory = true;
  return text;
}

static void append(Printer *printer, const char *text, u64 length) {
  if (!reserve(printer, length)) return;
  memcpy(printer->text + printer->size, text, length);
  printer->size += length;
}

static double float_of(u64 lane, u64 bits) {
  union { u64 lane; float single; double full; } as = {lane};
  return bits == 16 ? half_to_double(lane) : bits == 32 ? as.single : as.full;
}

static int convert(char *to, u64 room, const RawPiece *piece, u64 lane) {
  u64 unused = 64 - piece->bits;
  lane = lane << unused >> unused;
  char pointer[sizeof "0x0123456789abcdef"];
  switch (piece->kind) {
  case PIECE_SIGNED: return snprintf(to, room, piece->text, (long long)(lane << unused) >> unused);
  case PIECE_UNSIGNED: return snprintf(to, room, piece->text, (unsigned long long)lane);
  case PIECE_FLOAT: return snprintf(to, room, piece->text, float_of(lane, piece->bits));
  case PIECE_CHARACTER: return snprintf(to, room, piece->text, (int)(u8)lane);
  default:
    snprintf(pointer, sizeof pointer, "0x%016llx", (unsigned long long)lane);
    return snprintf(to, room, piece->text, pointer);
  }
}

static void append_lane(Printer *printer, const RawPiece *piece, u64 lane) {
  for (int length = 0; reserve(printer, length);) {
    u64 room = printer->capacity - printer->size;
    length = convert(printer->text + printer->size, room, piece, lane);
    if (length >= 0 && (u64)length >= room) continue;
    if (length < 0) printer->is_out_of_memory = true;
    else printer->size += length;
    return;
  }
}

/* Returns the entry for a pointer. If its format is NULL, Python has to fill that in. */
static KnownFormat *look_up(Printer *printer, u64 asker, u64 pointer, bool is_string) {
  KnownFormat *known = &printer->known[(asker * HASH_MULTIPLIER + pointer) * HASH_MULTIPLIER >> (64 - KNOWN_FORMAT_BITS)];
  if (known->asker != asker || known->pointer != pointer || known->is_string != is_string)
    *known = (KnownFormat){asker, pointer, is_string, NULL};
  return known;
}

/* Prints what is left of the current call, unless it has to return a question. */
static KnownFormat *print_pieces(Printer *printer, const u64 *arguments) {
  for (; printer->piece < printer->format->piece_count; printer->piece++) {
    const RawPiece *piece = &printer->format->pieces[printer->piece];
    if (piece->kind == PIECE_STRING) {
      KnownFormat *known = look_up(printer, (u64)piece, arguments[piece->first], true);
      if (!known->format) return known;
      piece = known->format->pieces;
    }
    if (piece->kind == PIECE_TEXT) append(printer, piece->text, piece->length);
    else
      for (u64 lane = 0; lane < piece->lanes; lane++) {
        if (lane) append(printer, ",", 1);
        append_lane(printer, piece, arguments[piece->first + lane]);
      }
  }
  return NULL;
}

/* Prints calls and counts them. Returns NULL at the end, or an entry to fill in before the next call. */
EXPORT KnownFormat *print_calls(Printer *printer) {
  for (; printer->call < printer->end && !printer->is_out_of_memory; printer->call += 2 + printer->call[1]) {
    const u64 *arguments = printer->call + 2;
    if (!printer->format) {
      KnownFormat *known = look_up(printer, printer->call[0], arguments[0], false);
      if (!known->format) return known;
      known->format->calls++;
      printer->is_cut_short = printer->size >= printer->most_bytes || printer->calls_printed == printer->most_calls;
      if (printer->is_cut_short) continue;
      printer->format = known->format, printer->piece = 0, printer->calls_printed++;
    }
    KnownFormat *question = print_pieces(printer, arguments);
    if (question) return question;
    printer->format = NULL;
  }
  return NULL;
}

EXPORT void free_printed(Printer *printer) { free(printer->text); }
