/* Counts faults by kind and sites, and keeps the first few occurrences of each. Also logs printf. */
#include "runtime.h"

static u64 slot_for(const Worker *worker, u64 kind, u64 site, u64 other_site) {
  const Ledger *ledger = worker->ledger;
  u64 slot = ((site * KINDS + kind) * 0x9E3779B97F4A7C15 + other_site) * 0x9E3779B97F4A7C15 >> 40;
  for (;; slot++) {
    slot %= 2 * MOST_FAULTS;
    if (!ledger->fault_slots[slot]) return slot;
    const Fault *fault = &ledger->faults[ledger->fault_slots[slot] - 1];
    if (fault->kind == kind && fault->party.site == site && fault->other.site == other_site) return slot;
  }
}

bool was_reported(Worker *worker, u64 kind, u64 site, u64 other_site) {
  return worker->ledger->fault_slots[slot_for(worker, kind, site, other_site)];
}

void report(Worker *worker, u64 kind, Party party, const Party *other, u64 value_count, const u64 *values) {
  if (!(worker->plan->reported >> kind & 1)) return;
  Ledger *ledger = worker->ledger;
  Party second = other ? *other : (Party){.site = NO_SITE};
  u64 slot = slot_for(worker, kind, party.site, second.site);
  if (!ledger->fault_slots[slot]) {
    if (worker->fault_count == MOST_FAULTS) return give_up(worker->plan, TOO_MANY_FAULTS);
    Fault *first = &ledger->faults[worker->fault_count];
    ledger->fault_slots[slot] = worker->fault_count + 1;
    first->kind = kind, first->happened = 0, first->slot = slot, first->has_other = other != NULL;
    first->party = party, first->other = second, first->value_count = value_count;
    for (u64 i = 0; i < value_count; i++) first->values[i] = values[i];
    __atomic_store_n(&worker->fault_count, worker->fault_count + 1, __ATOMIC_RELEASE); /* the debugger may be reading */
  }
  Fault *fault = &ledger->faults[ledger->fault_slots[slot] - 1];
  if (fault->happened < SAMPLES)
    fault->samples[fault->happened] = (Sample){party.group, party.item, second.group, second.item, party.offset};
  fault->happened++, worker->occurrences++;
}

EXPORT void report_values(Worker *worker, At at, u64 kind, u64 value_count, u64 first, u64 second) {
  report(worker, kind, party_at(worker, at), NULL, value_count, (u64[]){first, second});
}

EXPORT void forget_faults(Worker *worker) {
  for (u64 i = 0; i < worker->fault_count; i++) worker->ledger->fault_slots[worker->ledger->faults[i].slot] = 0;
  worker->fault_count = 0;
}

/* Each record is the group, the site, the number of arguments, and the arguments. */
EXPORT void log_printf(Worker *worker, At at, u64 count, const u64 *arguments) {
  if (worker->printed_words + count + 3 > PRINTED_WORDS) return give_up(worker->plan, TOO_MUCH_PRINTED);
  u64 *record = worker->printed + worker->printed_words;
  record[0] = worker->group, record[1] = site_of(at), record[2] = count;
  memcpy(record + 3, arguments, count * sizeof(u64));
  worker->printed_words += count + 3;
}

EXPORT const u64 layout_sizes[] = {
    sizeof(Object), sizeof(Item), sizeof(Fault), sizeof(Plan), sizeof(Worker), KINDS, sizeof(Ledger),
};
