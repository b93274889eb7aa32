/*
 * Opens a TCP connection to a daemon, for the library's sender thread and for the CLI. It keeps no
 * state, so any thread may call it.
 */
#pragma once

#include "base/address.h"

/* Lets another thread follow a dial and cut it short. The callbacks run on the dialling thread. */
struct dial_control {
    int wake_fd; /* an eventfd: writing to it makes the dial call is_cancelled */
    /* Called once when the name look-up, which cannot be interrupted, is over. */
    void (*lookup_ended)(void *context);
    bool (*is_cancelled)(void *context);
    void *context;
};

/*
 * Tries each of the host's addresses for up to `timeout_ms`. `control` may be NULL. Returns a
 * non-blocking, close-on-exec socket for the caller to close, or -1 with ERROR_UNREACHABLE. The
 * message is only the last cause, such as "Connection refused": add to it with error_context.
 */
int dial_tcp(const struct address *address, int timeout_ms, const struct dial_control *control,
             struct error *error);
