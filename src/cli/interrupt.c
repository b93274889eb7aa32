#include "cli/interrupt.h"

#include "base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

/* timeout(1) signals the process and then its group. Signals this close together count as one. */
#define ECHO_NS 200000000

static atomic_int pending;
static _Atomic int64_t first_ns;

static void end_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void note_signal(int number) {
    if (!pending) {
        first_ns = clock_monotonic_ns();
        pending = number;
    } else if (clock_monotonic_ns() - first_ns > ECHO_NS) {
        end_by(number);
    }
}

static void defer(int number) {
    struct sigaction before;
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    /* A shell starts background jobs with SIGINT ignored, so that Ctrl-C spares them. Keep that. */
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
        sigaction(number, &action, NULL);
    }
}

void interrupt_defer(void) {
    defer(SIGINT);
    defer(SIGTERM);
}

bool interrupt_pending(void) {
    return pending != 0;
}

void interrupt_deliver(void) {
    if (pending) {
        end_by(pending);
    }
}
