/* What the parts of the tracing layer share. _tools/trace/journal.py explains the design. */
#pragma once

#include "shim.h"

enum { CL_INVALID_VALUE = -30, CL_INVALID_OPERATION = -59 };

/* layer.c */
void context_callback(word text, word private_info, word size, word user_data);

/* layer_next.c */
extern void *next_table[SLOT_COUNT];
void find_next(void);
word call_next(int slot, const word *args);

/* layer_journal.c */
const SharedJournal *open_journal(void); /* NULL if there is no tracer */
word write_record(LayerRecord *record, int wait); /* returns the tracer's orders, if it waits */

/* layer_timing.c */
void keep_event(word event, int shared); /* `shared` if the program has the event too */
void sweep_events(int thoroughly); /* reports and releases the kept events whose commands have finished */
