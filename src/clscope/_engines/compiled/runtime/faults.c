/* Counts faults by kind and sites, and keeps the first few occurrences of each. Also logs printf. */
#include "runtime.h"

/* Returns the hash table's slot for a fault: the one that holds it, or the empty one where it belongs. */
static u64 slot_for(const WorkerState *worker, u64 kind, u64 site, u64 other_site) {
  const WorkerRecords *records = worker->records;
  /* The high bits of a multiplicative hash are the well-mixed ones. */
  u64 slot = ((site * KIND_COUNT + kind) * HASH_MULTIPLIER + other_site) * HASH_MULTIPLIER >> 40;
  for (;; slot++) {
    slot %= 2 * MOST_FAULTS;
    if (!records->fault_slots[slot]) return slot;
    const RawFault *fault = &records->faults[records->fault_slots[slot] - 1];
    if (fault->kind == kind && fault->party.site == site && fault->other.site == other_site) return slot;
  }
}

bool was_reported(WorkerState *worker, u64 kind, u64 site, u64 other_site) {
  return worker->records->fault_slots[slot_for(worker, kind, site, other_site)];
}

static void widen(i64 *range, i64 offset, bool is_first) {
  if (is_first || offset < range[0]) range[0] = offset;
  if (is_first || offset > range[1]) range[1] = offset;
}

/* Records one occurrence of a fault, unless its kind is not wanted. `other` can be NULL. */
void report(WorkerState *worker, u64 kind, RawParty party, const RawParty *other, u64 value_count, const u64 *values) {
  if (!(worker->plan->reported >> kind & 1)) return;
  WorkerRecords *records = worker->records;
  RawParty second = other ? *other : (RawParty){.site = NO_SITE};
  u64 slot = slot_for(worker, kind, party.site, second.site);
  if (!records->fault_slots[slot]) {
    if (worker->fault_count == MOST_FAULTS) return note_unchecked(worker->plan, TOO_MANY_FAULTS);
    RawFault *first = &records->faults[worker->fault_count];
    records->fault_slots[slot] = worker->fault_count + 1;
    first->kind = kind;
    first->happened = 0;
    first->slot = slot;
    first->has_other = other != NULL;
    first->party = party;
    first->other = second;
    first->value_count = value_count;
    for (u64 i = 0; i < value_count; i++) first->values[i] = values[i];
    __atomic_store_n(&worker->fault_count, worker->fault_count + 1, __ATOMIC_RELEASE); /* the debugger may be reading */
  }
  RawFault *fault = &records->faults[records->fault_slots[slot] - 1];
  if (fault->happened < SAMPLES)
    fault->samples[fault->happened] =
        (RawSample){party.group, party.item, second.group, second.item, party.offset, second.offset};
  widen(fault->offsets, party.offset, !fault->happened);
  widen(fault->other_offsets, second.offset, !fault->happened);
  fault->happened++;
  worker->occurrences++;
}

EXPORT void report_values(WorkerState *worker, SiteAndItem at, u64 kind, u64 value_count, u64 first, u64 second) {
  report(worker, kind, party_at(worker, at), NULL, value_count, (u64[]){first, second});
}

EXPORT void forget_faults(WorkerState *worker) {
  for (u64 i = 0; i < worker->fault_count; i++) worker->records->fault_slots[worker->records->faults[i].slot] = 0;
  worker->fault_count = 0;
}

/* Keeps a call of printf for printing.c. Each record is the group, the site, the number of arguments, and the
 * arguments. */
EXPORT void log_printf(WorkerState *worker, SiteAndItem at, u64 count, const u64 *arguments) {
  if (worker->plan->unchecked & TOO_MUCH_PRINTED) return; /* a shorter record might fit, and hide the gap */
  if (worker->printed_words + count + 3 > PRINTED_BYTES / sizeof(u64))
    return note_unchecked(worker->plan, TOO_MUCH_PRINTED);
  u64 *record = worker->printed + worker->printed_words;
  record[0] = worker->group, record[1] = site_of(at), record[2] = count;
  memcpy(record + 3, arguments, count * sizeof(u64));
  worker->printed_words += count + 3;
}

EXPORT const u64 worker_records_size = sizeof(WorkerRecords);
EXPORT const char structs_signature[] = STRUCTS_SIGNATURE;
