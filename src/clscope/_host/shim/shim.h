/* What the parts of the shim share. protocol.py describes the messages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

enum { MAX_ARRAYS = 4, MAX_ATTACHED = 512 };
enum { CL_OUT_OF_RESOURCES = -5 };

/* Every argument and result of the API is an integer or a pointer, so each fits in one of these. */
typedef uint64_t word;

/* The names that wire.py gives to integers. */
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int64_t i64;

#include "slots.h" /* generated from signatures.txt */
#include "wire.h"  /* generated from wire.py */

enum { ICD_SLOT_COUNT = SLOT_clMarkBufferFreshCLSCOPE }; /* those that a loader knows */

_Static_assert(SLOT_COUNT <= JOURNAL_SLOTS, "the journal has room for every entry point");

/* An array that a call reads. It has `size` bytes, times the argument `count` unless that is -1. */
struct array {
    int8_t parameter, count;
    uint8_t size;
};

struct signature {
    const char *name;
    int8_t parameters, returns_status, errcode_parameter;
    struct array arrays[MAX_ARRAYS + 1]; /* up to one whose size is 0 */
};

/* Generated from signatures.txt. */
extern void *const dispatch_table[SLOT_COUNT];
extern const struct signature signatures[SLOT_COUNT];

/* Defined by each library that is made of the shim: the driver, and the tracing layer. */
word enter(int slot, word *args);     /* every entry point calls this */
extern const char address_variable[]; /* the environment variable that holds the server's address */
extern const char server_module[];    /* the Python module whose `serve_alone` is run if that is not set */

/* connection.c */
int thread_connection(void); /* this thread's socket, or -1 if there is no server */
void lose_server(void);
void start_service_thread(void);

/* promises.c */
struct held_calls {
    size_t size;
    char bytes[2048]; /* whole messages */
};
int hold_call(int socket, int slot, const word *args); /* returns whether it is promised, and so now held */
void begin_call(int socket, struct held_calls *held);  /* one that needs an answer; `held` must go with it */
void end_call(void);
void keep_promises(const CallPromise *promises, size_t count);
void revoke_promises(word handle);
void give_up_promises(int socket); /* before the socket is closed, or used for anything but a call */
void forget_promises_after_fork(void);

/* waiting.c */
void await_answer(int socket, int slot);

/* protocol.c */
void deliver_held_calls(int socket, const struct held_calls *held);
int send_hello(int socket, uint16_t role, word process_key);
void send_goodbye(int socket);
int obey(int socket, word *result);
/* Hands a call to the server. Returns 0 if there is none; otherwise sets *result. */
int forward(int slot, const word *args, word *result);
void report_trap(word address);

/* guard.c */
word reserve_guarded(size_t size); /* returns pages that cannot be touched yet, or 0 */
word protect(word start, size_t size, word access);
void free_pages(word start, size_t size);

/* sanitizers.c */
int has_sanitizer(void);
void mark_memory(word start, size_t size, word state);
void check_addressable(word start, size_t size);
void enter_driver(void); /* until `leave_driver`, no use of undefined bytes is reported */
void leave_driver(void);

/* spawn.c */
int spawn_server(char *address, size_t capacity); /* returns the socket that keeps it alive, or -1 */

/* caller.c */
extern _Thread_local void *faulting_instruction; /* while a trap is being reported */
void describe_caller(char *text, size_t capacity);
