/* Tells AddressSanitizer, MemorySanitizer or Valgrind, if the host runs under one, what clscope knows of its memory. */
#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <pthread.h>

/* The numbers of Valgrind's client requests. */
enum { VALGRIND_IS_RUNNING = 0x1001, VALGRIND_DISABLE_ERRORS = 0x1801, MEMCHECK = 'M' << 24 | 'C' << 16 };
enum { MEMCHECK_NO_ACCESS = MEMCHECK, MEMCHECK_UNDEFINED, MEMCHECK_DEFINED, MEMCHECK_IS_ADDRESSABLE = MEMCHECK + 4 };

typedef void (*marker)(word start, size_t size);
static marker asan_poison, asan_unpoison, msan_poison, msan_unpoison;
static void (*msan_stop_checks)(void), (*msan_start_checks)(void), (*msan_define_parameters)(size_t count);
static int under_valgrind;

/* Valgrind recognises a series of rotations that changes nothing. Without it the answer is 0. */
static word ask_valgrind(word request, word first, word second) {
    volatile word block[6] = {request, first, second};
#if defined __x86_64__
    word answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(block)
                     : "cc", "memory");
#elif defined __aarch64__
    register word answer __asm__("x3") = 0;
    register volatile word *given __asm__("x4") = block;
    __asm__ volatile("ror x12, x12, #3\n ror x12, x12, #13\n ror x12, x12, #51\n ror x12, x12, #61\n orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(given)
                     : "cc", "memory");
#endif
    return answer;
}

static void find_sanitizer(void) {
    asan_poison = (marker)dlsym(RTLD_DEFAULT, "__asan_poison_memory_region");
    asan_unpoison = (marker)dlsym(RTLD_DEFAULT, "__asan_unpoison_memory_region");
    msan_poison = (marker)dlsym(RTLD_DEFAULT, "__msan_poison");
    msan_unpoison = (marker)dlsym(RTLD_DEFAULT, "__msan_unpoison");
    msan_stop_checks = (void (*)(void))dlsym(RTLD_DEFAULT, "__msan_scoped_disable_interceptor_checks");
    msan_start_checks = (void (*)(void))dlsym(RTLD_DEFAULT, "__msan_scoped_enable_interceptor_checks");
    msan_define_parameters = (void (*)(size_t))dlsym(RTLD_DEFAULT, "__msan_unpoison_param");
    dlerror(); /* the host may ask for its own */
    under_valgrind = ask_valgrind(VALGRIND_IS_RUNNING, 0, 0) != 0;
}

int has_sanitizer(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_sanitizer);
    return asan_poison || msan_poison || under_valgrind;
}

void mark_memory(word start, size_t size, word state) {
    marker asan = state == MEMORY_OFF_LIMITS ? asan_poison : state == MEMORY_DEFINED ? asan_unpoison : NULL;
    marker msan = state == MEMORY_DEFINED ? msan_unpoison : msan_poison;
    if (asan) asan(start, size);
    if (msan) msan(start, size);
    ask_valgrind(state == MEMORY_OFF_LIMITS ? MEMCHECK_NO_ACCESS
                 : state == MEMORY_DEFINED  ? MEMCHECK_DEFINED
                                            : MEMCHECK_UNDEFINED,
                 start, size);
}

void check_addressable(word start, size_t size) {
    if (!under_valgrind) return;
    ask_valgrind(VALGRIND_DISABLE_ERRORS, (word)-1, 0);
    ask_valgrind(MEMCHECK_IS_ADDRESSABLE, start, size);
    ask_valgrind(VALGRIND_DISABLE_ERRORS, 1, 0);
}

/* A host may hand a driver undefined bytes, such as a struct's padding, and the shim's own stack is not tracked. */
void enter_driver(void) {
    if (!has_sanitizer()) return;
    if (msan_stop_checks) msan_stop_checks();
    ask_valgrind(VALGRIND_DISABLE_ERRORS, 1, 0);
}

void leave_driver(void) {
    if (msan_start_checks) msan_start_checks();
    if (msan_define_parameters) msan_define_parameters(MAX_ARGS); /* of a callback, if that comes next */
    if (under_valgrind) ask_valgrind(VALGRIND_DISABLE_ERRORS, (word)-1, 0);
}
