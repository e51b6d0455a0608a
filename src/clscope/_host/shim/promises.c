/* Holds the calls that the server has promised will succeed, until a call comes that needs an answer.
 *
 * Promises and held calls belong to the thread that called last. Any other thread first delivers those calls, over
 * that thread's idle socket, and drops the promises. So the server sees every call in the order of their making. */
#define _GNU_SOURCE
#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
#endif

enum { LASTING_BITS = 8 };

static _Atomic char ever_promised[SLOT_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all of `kept` */
static struct {
    int owner;     /* the socket of the thread that called last, plus 1 */
    int under_way; /* how many calls await an answer */
    int is_alone;  /* whether the latest of them has had no other beside it, or inside it */
    size_t brief_count, lasting_count;
    CallPromise brief[MOST_BRIEF_PROMISES];
    struct held_calls held;
    CallPromise lasting[1 << LASTING_BITS]; /* a hash table, in which a new one replaces an old one */
} kept;

static int is_same_call(const CallPromise *one, const CallPromise *other) {
    return one->slot == other->slot && one->array == other->array && !memcmp(one->args, other->args, sizeof one->args);
}

static CallPromise *lasting_place(const CallPromise *call) {
    word hash = 0;
    for (int i = 0; i < PROMISED_ARGS; i++) hash = (hash ^ hash >> 32 ^ call->args[i]) * 0x9E3779B97F4A7C15;
    return &kept.lasting[hash >> (64 - LASTING_BITS)];
}

static int take_promise(const CallPromise *call) {
    for (size_t i = 0; i < kept.brief_count; i++) {
        if (!is_same_call(&kept.brief[i], call)) continue;
        if (kept.brief[i].term == TERM_FINAL)
            memmove(kept.brief, kept.brief + i + 1, (kept.brief_count -= i + 1) * sizeof *call);
        return 1;
    }
    return is_same_call(lasting_place(call), call);
}

/* Asks the system, as a bad pointer must be reported and not be a crash. It reads the signal mask that it is given
 * before it finds that -1 is no way to change one. */
static int is_readable(word address) {
#ifdef __linux__
    word aligned = address & ~(word)7;
    return aligned && syscall(SYS_rt_sigprocmask, -1, aligned, NULL, sizeof(word)) < 0 && errno == EINVAL;
#else
    return 0;
#endif
}

static void hold(const void *bytes, size_t size) {
    memcpy(kept.held.bytes + kept.held.size, bytes, size);
    kept.held.size += size;
}

static int hold_if_promised(int slot, const word *args) {
    const struct signature *signature = &signatures[slot];
    const struct array *array = signature->arrays;
    CallPromise call = {.slot = (u32)slot};
    memcpy(call.args, args, sizeof call.args);
    AttachmentHeader label = {array->size ? args[array->parameter] : 0};
    MessageHeader header = {MESSAGE_HELD_CALL, (u16)slot, (u32)signature->parameters * sizeof *args};
    if (label.address) {
        word count = array->count < 0 ? 1 : args[array->count];
        if (!count || count > MAX_ATTACHED / array->size) return 0;
        label.size = count * array->size;
        header.size += sizeof label + label.size;
    }
    if (kept.held.size + sizeof header + header.size > sizeof kept.held.bytes) return 0;
    if (label.address) {
        word last = label.address + label.size - 1;
        if (!is_readable(label.address) || (last >> 12 != label.address >> 12 && !is_readable(last))) return 0;
        call.array = ARRAY_ANY_BYTES, call.args[array->parameter] = 0;
    }
    if (!take_promise(&call)) {
        if (label.size != sizeof(word)) return 0;
        call.array = ARRAY_ONE_WORD;
        memcpy(&call.args[array->parameter], (void *)label.address, sizeof(word));
        if (!take_promise(&call)) return 0;
    }
    hold(&header, sizeof header);
    hold(args, signature->parameters * sizeof *args);
    if (label.address) hold(&label, sizeof label), hold((void *)label.address, label.size);
    return 1;
}

int hold_call(int socket, int slot, const word *args) {
    if (!ever_promised[slot]) return 0;
    pthread_mutex_lock(&lock);
    int is_held = kept.owner == socket + 1 && !kept.under_way && hold_if_promised(slot, args);
    pthread_mutex_unlock(&lock);
    return is_held;
}

static void revoke_lasting(word handle) {
    for (size_t i = 0; kept.lasting_count && i < 1 << LASTING_BITS; i++) {
        CallPromise *each = &kept.lasting[i];
        int is_named = !handle;
        for (int arg = 0; arg < PROMISED_ARGS; arg++) is_named |= each->args[arg] == handle;
        if (each->slot && is_named) *each = (CallPromise){0}, kept.lasting_count--;
    }
}

static void change_owner(int socket) {
    if (kept.held.size) {
        int before;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
        deliver_held_calls(kept.owner - 1, &kept.held);
        pthread_setcancelstate(before, NULL);
    }
    kept.held.size = kept.brief_count = 0;
    kept.owner = socket + 1;
    revoke_lasting(0);
}

void begin_call(int socket, struct held_calls *held) {
    pthread_mutex_lock(&lock);
    if (kept.owner != socket + 1) change_owner(socket);
    kept.is_alone = !kept.under_way++;
    memcpy(held->bytes, kept.held.bytes, held->size = kept.held.size);
    kept.held.size = kept.brief_count = 0;
    pthread_mutex_unlock(&lock);
}

void end_call(void) {
    pthread_mutex_lock(&lock);
    kept.under_way--;
    pthread_mutex_unlock(&lock);
}

void keep_promises(const CallPromise *promises, size_t count) {
    pthread_mutex_lock(&lock);
    for (const CallPromise *each = promises; kept.is_alone && each < promises + count; each++) {
        ever_promised[each->slot] = 1;
        if (each->term == TERM_LASTING) {
            kept.lasting_count += !lasting_place(each)->slot;
            *lasting_place(each) = *each;
        } else if (kept.brief_count < MOST_BRIEF_PROMISES) {
            kept.brief[kept.brief_count++] = *each;
        }
    }
    pthread_mutex_unlock(&lock);
}

void revoke_promises(word handle) {
    pthread_mutex_lock(&lock);
    revoke_lasting(handle);
    pthread_mutex_unlock(&lock);
}

void give_up_promises(int socket) {
    pthread_mutex_lock(&lock);
    if (kept.owner == socket + 1) change_owner(-1);
    pthread_mutex_unlock(&lock);
}

void forget_promises_after_fork(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(&kept, 0, sizeof kept);
}
