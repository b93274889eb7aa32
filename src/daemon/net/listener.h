/*
 * Accepts connections to the ingest port, as many as max-connections and the limit on open files
 * allow. Loop thread only.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct server;

struct listener {
    struct server *server;
    uv_poll_t poll;
    int fd;
    uint64_t capacity; /* connections that may be served */
    uint64_t surplus;  /* those accepted past it, only to be told so */
    bool paused;
    bool failure_logged; /* that accepting fails */
};

/* Raises the limit on open files. Returns a libuv status. Only listener_close closes `fd`. */
int listener_init(struct listener *listener, struct server *server, int fd);
/* Tries again, if it had to stop accepting. */
void listener_resume(struct listener *listener);
/* Stops accepting for good. */
void listener_close(struct listener *listener);
