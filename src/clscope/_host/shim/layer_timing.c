/* Holds the events of timed commands until they finish, then tells the tracer their time stamps. */
#include "layer.h"

#include <pthread.h>
#include <stdlib.h>

enum { CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3, CL_PROFILING_COMMAND_QUEUED = 0x1280, STAMP_COUNT = 4 };
enum { QUICK_SWEEP_LIMIT = 4 }; /* a quick sweep gives up after this many unfinished commands */

struct held {
    word event;
    struct held *next;
};

/* Oldest first. The lock is never held in the driver, whose callbacks may call the API. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct held *first, **last = &first;

static void in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    first = NULL;
    last = &first;
}

__attribute__((constructor)) static void set_up(void) { pthread_atfork(NULL, NULL, in_child); }

static int32_t ask(int slot, word event, word name, size_t size, void *answer) {
    return (int32_t)call_next(slot, (word[MAX_ARGS]){event, name, size, (word)answer});
}

void keep_event(word event, int shared) {
    struct held *held = calloc(1, sizeof *held);
    if (!held) return;
    if (shared) call_next(SLOT_clRetainEvent, (word[MAX_ARGS]){event});
    held->event = event;
    pthread_mutex_lock(&lock);
    *last = held;
    last = &held->next;
    pthread_mutex_unlock(&lock);
}

/* Reports the time stamps of a command and releases its event. Returns 0 if it has not finished. */
static int report_if_finished(word event) {
    int32_t state = 0, error = ask(SLOT_clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &state);
    if (!error && state > 0) return 0;
    LayerRecord record = {.kind = RECORD_TIME_STAMPS, .event = event, .status = error ? error : state};
    for (word i = 0; i < STAMP_COUNT && !record.status; i++)
        record.status = ask(SLOT_clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_QUEUED + i, 8, &record.args[i]);
    write_record(&record, 0);
    call_next(SLOT_clReleaseEvent, (word[MAX_ARGS]){event});
    return 1;
}

void sweep_events(int thoroughly) {
    pthread_mutex_lock(&lock);
    struct held *taken = first, **link = &taken, **end = last;
    first = NULL;
    last = &first;
    pthread_mutex_unlock(&lock);

    for (int unfinished = 0; *link && (thoroughly || unfinished < QUICK_SWEEP_LIMIT);) {
        struct held *held = *link;
        if (report_if_finished(held->event)) {
            *link = held->next;
            free(held);
        } else {
            link = &held->next;
            unfinished++;
        }
    }
    if (!taken) return;
    if (!*link) end = link;

    pthread_mutex_lock(&lock);
    *end = first;
    if (!first) last = end;
    first = taken;
    pthread_mutex_unlock(&lock);
}
