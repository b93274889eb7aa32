#include "client/fork_gate.h"

#include "base/clock.h"

#include <pthread.h>

/* After this the fork goes ahead, so that a slow name server or log callback cannot stall it. */
#define LONGEST_WAIT_US 250000

static struct gate {
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t change;
    int senders_awake;
    int forks;
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER, .change = PTHREAD_COND_INITIALIZER};

static void count_down(int *count) {
    pthread_mutex_lock(&gate.lock);
    --*count;
    pthread_cond_broadcast(&gate.change);
    pthread_mutex_unlock(&gate.lock);
}

static void before_fork(void) {
    int64_t at_us = clock_wall_us() + LONGEST_WAIT_US;
    struct timespec deadline = {at_us / 1000000, at_us % 1000000 * 1000};
    pthread_mutex_lock(&gate.lock);
    gate.forks++;
    while (gate.senders_awake > 0 &&
           pthread_cond_timedwait(&gate.change, &gate.lock, &deadline) == 0) {
    }
    pthread_mutex_unlock(&gate.lock);
}

static void after_fork_in_parent(void) {
    count_down(&gate.forks);
}

static void after_fork_in_child(void) {
    gate = (struct gate){.lock = PTHREAD_MUTEX_INITIALIZER, .change = PTHREAD_COND_INITIALIZER};
}

static void install_handlers(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void fork_gate_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    pthread_mutex_lock(&gate.lock);
    while (gate.forks > 0) {
        pthread_cond_wait(&gate.change, &gate.lock);
    }
    gate.senders_awake++;
    pthread_mutex_unlock(&gate.lock);
}

void fork_gate_leave(void) {
    count_down(&gate.senders_awake);
}
