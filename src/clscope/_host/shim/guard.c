/* Pages that the server protects, so that the host's misuse of a mapped pointer is a fault at its own line.
 *
 * The handler for that is installed only once there are such pages. It passes every other fault to the handler
 * that was there before, under that one's own mask and flags, so Java, Go and the sanitizers work as they did. */
#define _GNU_SOURCE
#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, ANONYMOUS = MAP_PRIVATE | MAP_ANON | MAP_NORESERVE };

/* The handler reads these without a lock. An entry is free while its size is 0. */
static struct {
    _Atomic word start, size;
} guarded[MOST_GUARDED];
static _Atomic size_t entries_used;

static struct sigaction before_segv, before_bus;

static void pass_on(int number, siginfo_t *info, void *context) {
    struct sigaction *before = number == SIGSEGV ? &before_segv : &before_bus, action = *before;
    if (action.sa_flags & SA_RESETHAND) *before = (struct sigaction){.sa_handler = SIG_DFL};
    if (action.sa_handler == SIG_DFL || (action.sa_handler == SIG_IGN && info->si_code > 0)) {
        signal(number, SIG_DFL);
        if (info->si_code <= 0) raise(number); /* one that was sent does not come again by itself */
    } else if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(number, info, context);
    } else if (action.sa_handler != SIG_IGN) {
        action.sa_handler(number);
    }
}

static void *instruction_of(ucontext_t *context) {
#if defined __linux__ && defined __x86_64__
    return (void *)context->uc_mcontext.gregs[REG_RIP];
#elif defined __linux__
    return (void *)context->uc_mcontext.pc;
#else
    return NULL;
#endif
}

static void on_fault(int number, siginfo_t *info, void *context) {
    word address = (word)info->si_addr;
    for (size_t i = 0, count = info->si_code > 0 ? entries_used : 0; i < count; i++) {
        word size = guarded[i].size, start = guarded[i].start;
        if (address - start >= size) continue;
        int saved_errno = errno;
        faulting_instruction = instruction_of(context);
        report_trap(address);
        faulting_instruction = NULL;
        /* The program goes on, as it would on a driver that protects nothing. */
        int opened = mprotect((void *)start, size, PROT_READ | PROT_WRITE) == 0;
        errno = saved_errno;
        if (opened) return;
    }
    pass_on(number, info, context);
}

static void stand_before(int number, struct sigaction *before) {
    sigaction(number, NULL, before);
    struct sigaction ours = *before;
    ours.sa_sigaction = on_fault;
    ours.sa_flags = (ours.sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
    sigaction(number, &ours, NULL);
}

static void install_handler(void) {
    stand_before(SIGSEGV, &before_segv);
#ifdef __APPLE__
    stand_before(SIGBUS, &before_bus);
#endif
}

word reserve_guarded(size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    void *memory = mmap(NULL, size, PROT_NONE, ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return 0;
    for (size_t i = 0; i < MOST_GUARDED; i++) {
        word unused = 0;
        if (guarded[i].start || !__c11_atomic_compare_exchange_strong(&guarded[i].start, &unused, (word)memory,
                                                                      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            continue;
        guarded[i].size = size;
        __c11_atomic_fetch_max(&entries_used, i + 1, __ATOMIC_SEQ_CST);
        return (word)memory;
    }
    munmap(memory, size);
    return 0;
}

void free_pages(word start, size_t size) {
    for (size_t i = 0, count = entries_used; i < count; i++) {
        if (guarded[i].start != start) continue;
        guarded[i].size = 0;
        guarded[i].start = 0;
        break;
    }
    munmap((void *)start, size);
}

word protect(word start, size_t size, word access) {
    if (access == ACCESS_DISCARD) return mmap((void *)start, size, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
#ifdef MADV_HUGEPAGE
    if (access == ACCESS_WRITE && size >= HUGE_PAGE) madvise((void *)start, size, MADV_HUGEPAGE); /* quicker to fill */
#endif
    int flags = access == ACCESS_NONE ? PROT_NONE : access == ACCESS_READ ? PROT_READ : PROT_READ | PROT_WRITE;
    return mprotect((void *)start, size, flags) == 0;
}
