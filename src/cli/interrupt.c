#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int pending;

static void note_signal(int number) {
    pending = number;
}

static void defer(int number) {
    struct sigaction before;
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    /* A shell starts its background jobs with SIGINT ignored, and means it. */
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
        raise(pending);
    }
}
