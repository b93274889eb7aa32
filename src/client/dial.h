/*
 * Opens a TCP connection to a daemon, for the library's sender thread and for the CLI. It keeps no
 * state, so any thread may call it.
 */
#pragma once

#include "base/address.h"

/* Lets another thread follow a dial and cut it short. The callbacks run on the dialling thread. */
struct dial_control {
    /* Called once when the name look-up, which cannot be interrupted, is over. */
    void (*lookup_ended)(void *context);
    /* Whether `fd` became writable. It may return early, to have is_cancelled called. */
    bool (*wait)(void *context, int fd, int timeout_ms);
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
