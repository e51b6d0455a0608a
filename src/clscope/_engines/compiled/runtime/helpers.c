/* Hands a share of a launch to a helper thread, and waits for it, without Python's lock on either side.
 *
 * A helper is a Python thread (helpers.py) that stays in `serve_shares` from one launch to the next. */
#include "runtime.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

/* Threads end their shares close together, so a short spin nearly always saves a sleep. */
enum { SPIN_NANOSECONDS = 200000, SLEEP_NANOSECONDS = 50000000, SECOND = 1000000000 };
enum { IDLE, OFFERED, TAKEN, DISMISSED };

typedef struct Helper {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  _Atomic u64 state;
  Residents *share;
  u64 progress; /* with which the last share ended */
} Helper;

EXPORT const u64 helper_size = sizeof(Helper);

EXPORT void set_up_helper(Helper *helper) {
  pthread_mutex_init(&helper->lock, NULL);
  pthread_cond_init(&helper->changed, NULL);
}

static void change(Helper *helper, u64 state) {
  pthread_mutex_lock(&helper->lock);
  if (helper->state != DISMISSED) helper->state = state;
  pthread_mutex_unlock(&helper->lock);
  pthread_cond_broadcast(&helper->changed);
}

static bool change_if_offered(Helper *helper, u64 state) {
  return __c11_atomic_compare_exchange_strong(&helper->state, &(u64){OFFERED}, state, __ATOMIC_SEQ_CST,
                                              __ATOMIC_SEQ_CST);
}

EXPORT void offer_share(Helper *helper, Residents *share) {
  helper->share = share;
  change(helper, OFFERED);
}

EXPORT void dismiss_helper(Helper *helper) { change(helper, DISMISSED); }

/* Runs each share that is offered. Returns NEEDS_WORKER, to be called again once it has one, or DONE if dismissed. */
EXPORT u64 serve_shares(Helper *helper) {
  for (;;) {
    pthread_mutex_lock(&helper->lock);
    while (helper->state != TAKEN && helper->state != DISMISSED && !change_if_offered(helper, TAKEN))
      pthread_cond_wait(&helper->changed, &helper->lock);
    pthread_mutex_unlock(&helper->lock);
    if (helper->state == DISMISSED) return DONE;
    u64 progress;
    do progress = run_groups(helper->share, SECOND);
    while (progress == SLICE_OVER);
    if (progress == NEEDS_WORKER) return progress;
    helper->progress = progress;
    change(helper, IDLE);
  }
}

/* Returns DONE or STOPPED once the share has ended, or SLICE_OVER after a while, so that Python can take a signal.
 * If the helper has not yet woken, the result is OFFER_WITHDRAWN. */
EXPORT u64 await_share(Helper *helper) {
  if (change_if_offered(helper, IDLE)) return OFFER_WITHDRAWN;
  for (u64 deadline = nanoseconds() + SPIN_NANOSECONDS; helper->state == TAKEN && nanoseconds() < deadline;)
    sched_yield();
  if (helper->state == TAKEN) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + SLEEP_NANOSECONDS) / SECOND;
    until.tv_nsec = (until.tv_nsec + SLEEP_NANOSECONDS) % SECOND;
    pthread_mutex_lock(&helper->lock);
    if (helper->state == TAKEN) pthread_cond_timedwait(&helper->changed, &helper->lock, &until);
    pthread_mutex_unlock(&helper->lock);
  }
  return helper->state == TAKEN ? SLICE_OVER : helper->progress;
}
