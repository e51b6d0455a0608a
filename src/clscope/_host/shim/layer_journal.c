/* Writes records in the journal, a ring buffer in memory that is shared with the tracer. */
#define _GNU_SOURCE
#include "layer.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef __APPLE__
#include <sys/syscall.h>
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards opening and writing */
static SharedJournal *_Atomic journal;
static _Atomic int introduced;
static _Thread_local word thread;

static word thread_id(void) {
#ifdef __APPLE__
    if (!thread) pthread_threadid_np(NULL, &thread);
#else
    if (!thread) thread = (word)syscall(SYS_gettid);
#endif
    return thread;
}

static word map_journal(const char *path) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *memory = mmap(NULL, sizeof *journal, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file >= 0) close(file);
    if (memory != MAP_FAILED) journal = memory;
    return memory != MAP_FAILED;
}

static void in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    journal = NULL;
    introduced = 0;
    thread = 0;
}

__attribute__((constructor)) static void set_up(void) { pthread_atfork(NULL, NULL, in_child); }

const SharedJournal *open_journal(void) {
    if (introduced) return journal;
    pthread_mutex_lock(&lock);
    if (!introduced) {
        char path[4096];
        LayerIntroduction introduction = {
            .map_journal = (word)map_journal,
            .path_buffer = (word)path,
            .context_callback = (word)context_callback,
            .next_table = (word)next_table,
        };
        word args[MAX_ARGS] = {(word)&introduction}, ignored;
        forward(INTRODUCTION_SLOT, args, &ignored);
        introduced = 1;
    }
    pthread_mutex_unlock(&lock);
    return journal;
}

/* Has the tracer read the journal, and waits for its orders. */
static word wait_for_tracer(void) {
    word args[MAX_ARGS] = {thread_id()}, orders;
    if (forward(WAKE_TRACER_SLOT, args, &orders)) return orders;
    journal = NULL;
    return 0;
}

/* Copies the arrays that a call reads, and returns whether there was room for them all. */
static int attach(LayerRecord *record) {
    for (const struct array *array = signatures[record->slot].arrays; array->size; array++) {
        word address = record->args[array->parameter], count = array->count < 0 ? 1 : record->args[array->count];
        AttachmentHeader label = {.address = address, .size = count * array->size};
        unsigned char *place = record->attached + record->attached_size;
        if (!address || !count) continue;
        if (count > ATTACHED_BYTES || record->attached_size + sizeof label + label.size > ATTACHED_BYTES) return 0;
        memcpy(place, &label, sizeof label);
        memcpy(place + sizeof label, (const void *)address, label.size);
        record->attached_size += sizeof label + label.size;
    }
    return 1;
}

word write_record(LayerRecord *record, int wait) {
    SharedJournal *to;
    pthread_mutex_lock(&lock);
    while ((to = journal) && to->written - to->read == JOURNAL_RECORDS) {
        pthread_mutex_unlock(&lock);
        wait_for_tracer();
        pthread_mutex_lock(&lock);
    }
    if (to) {
        LayerRecord *entry = &to->records[to->written % JOURNAL_RECORDS];
        record->thread = thread_id();
        memcpy(entry, record, offsetof(LayerRecord, attached));
        to->begun++; /* if a bad pointer ends the program on the next line, the tracer still learns of the call */
        wait |= record->kind == RECORD_ENTER && !attach(entry);
        entry->frame = record->frame = wait ? (word)record : 0;
        to->written++;
    }
    pthread_mutex_unlock(&lock);
    return to && wait ? wait_for_tracer() : 0;
}
