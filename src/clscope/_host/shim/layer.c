/* The tracing layer: it makes each call on the next driver, and tells the tracer before and after. */
#define _GNU_SOURCE
#include "layer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char address_variable[] = TRACER_ADDRESS_VARIABLE;
const char server_module[] = "clscope._entry.cli.trace";

static word now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (word)time.tv_sec * 1000000000 + (word)time.tv_nsec;
}

/* Makes the call, and notes its status and its event even where the program asks for neither. */
static void perform(LayerRecord *record, int event_at, int timed) {
    const struct signature *signature = &signatures[record->slot];
    int errcode_at = signature->errcode_parameter, own_event = timed && !record->args[event_at];
    int32_t status = 0;
    word args[MAX_ARGS], event = 0;
    memcpy(args, record->args, sizeof args);
    if (errcode_at >= 0) args[errcode_at] = (word)&status;
    if (own_event) args[event_at] = (word)&event;

    record->start = now();
    record->result = call_next((int)record->slot, args);
    record->end = now();

    record->status = signature->returns_status ? (int32_t)record->result : status;
    if (record->status == 0 && event_at >= 0 && args[event_at]) record->event = *(word *)args[event_at];
}

word enter(int slot, word *args) {
    int saved_errno = errno;
    find_next();
    const SharedJournal *journal = open_journal();
    errno = saved_errno;
    if (!journal || !journal->modes[slot]) return call_next(slot, args);

    const struct signature *signature = &signatures[slot];
    int mode = journal->modes[slot], event_at = journal->event_parameters[slot];
    LayerFrame frame;
    LayerRecord *record = &frame.record;
    *record = (LayerRecord){.kind = RECORD_ENTER, .slot = (word)slot, .start = now()};
    record->timed = !(mode & MODE_CONDITIONAL) || getenv("CLI_ENABLE_PERFORMANCE_TIMING");
    memcpy(record->args, args, sizeof record->args);
    word orders = write_record(record, mode & MODE_WAIT);
    if (orders & ORDER_EXIT) exit(0);

    int timed = mode & MODE_TIME && record->timed && !(orders & ORDER_SKIP);
    int shared_event = timed && record->args[event_at];
    record->end = record->start;
    if (!(orders & ORDER_SKIP)) perform(record, event_at, timed);
    record->kind = RECORD_LEAVE;
    if (write_record(record, record->frame || record->status) & ORDER_TRAP) {
        signal(SIGTRAP, SIG_DFL); /* a driver that holds LLVM has a handler, which would swallow it */
        raise(SIGTRAP);
    }
    if (timed && record->event) keep_event(record->event, shared_event);
    if (mode & (MODE_TIME | MODE_SWEEP)) sweep_events(mode & MODE_SWEEP);

    if (signature->errcode_parameter >= 0 && args[signature->errcode_parameter])
        *(int32_t *)args[signature->errcode_parameter] = (int32_t)record->status;
    return signature->returns_status ? (word)record->status : record->result;
}

/* The tracer gives this to the driver, in place of a context's own callback. */
void context_callback(word text, word private_info, word size, word user_data) {
    LayerFrame frame = {.record = {.kind = RECORD_DRIVER_MESSAGE, .args = {text, private_info, size, user_data}}};
    write_record(&frame.record, 1);
}
