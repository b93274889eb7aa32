/* Condition variables whose deadlines are times of clock_monotonic_ns. */
#pragma once

#include "base/clock.h"

#include <pthread.h>

/* End it with pthread_cond_destroy. */
static inline void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

/* Hold the mutex, which is released during the wait. False at the deadline. */
static inline bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                        int64_t deadline_ns) {
    struct timespec deadline = {deadline_ns / NS_PER_S, deadline_ns % NS_PER_S};
    return pthread_cond_timedwait(condition, mutex, &deadline) == 0;
}
