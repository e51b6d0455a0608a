/* What the parts of the tracing layer share. _tools/trace/journal.py has the same layouts, and the design. */
#pragma once

#include "shim.h"

enum { CL_INVALID_VALUE = -30, CL_INVALID_OPERATION = -59 };
enum { RECORDS = 4096, ATTACHED = 312, TABLE = 256 };
enum kind { ENTER, LEAVE, STAMPS, MESSAGE };
enum mode { WATCH = 1, WAIT = 2, TIME = 4, SWEEP = 8, CONDITIONAL = 16 };
enum order { SKIP = 1, TRAP = 2, EXIT = 4 };

struct record {
    word kind, slot, thread;
    word frame; /* where the thread's own copy is, if the thread waits for the tracer; otherwise 0 */
    word timed, start, end, event, attached_size;
    word result, status, args[MAX_ARGS]; /* the tracer may change these in a frame */
    unsigned char attached[ATTACHED];    /* the arrays that the call reads: address, size and bytes of each */
};

struct frame {
    struct record record;
    unsigned char scratch[2048]; /* for the tracer's own arguments to the driver */
};

struct journal {
    _Atomic word begun, written, read;
    uint8_t modes[TABLE];
    int8_t event_parameters[TABLE];
    struct record records[RECORDS];
};

/* layer.c */
void context_callback(word text, word private_info, word size, word user_data);

/* layer_next.c */
extern void *next_table[SLOT_COUNT];
void find_next(void);
word call_next(int slot, const word *args);

/* layer_journal.c */
const struct journal *open_journal(void); /* NULL if there is no tracer */
word tell(struct record *record, int wait); /* returns the tracer's orders */

/* layer_timing.c */
void keep_event(word event, int shared);
void sweep_events(int thoroughly);
