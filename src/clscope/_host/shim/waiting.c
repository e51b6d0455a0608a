/* Waits for the server's answer to a call, by the rule that waiting.py explains. */
#include "shim.h"

#include <errno.h>
#include <poll.h>
#include <time.h>

static _Thread_local struct {
    u8 sleeps_left, penalty;
} habits[SLOT_COUNT];

static word nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (word)now.tv_sec * 1000000000 + (word)now.tv_nsec;
}

void await_answer(int socket, int slot) {
    struct pollfd answer = {socket, POLLIN};
    __auto_type habit = &habits[slot];
    if (habit->sleeps_left) {
        habit->sleeps_left--;
    } else {
        for (word deadline = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < deadline;) {
            if (poll(&answer, 1, 0) <= 0) continue;
            habit->penalty /= 2;
            return;
        }
        habit->sleeps_left = habit->penalty;
        habit->penalty = habit->penalty < MOST_SLEEPS / 2 ? 2 * habit->penalty + 1 : MOST_SLEEPS;
    }
    while (poll(&answer, 1, -1) < 0 && errno == EINTR) continue;
}
