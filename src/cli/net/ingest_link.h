/*
 * A connection to the daemon's ingest port, for one thread. It reads while it writes, so neither
 * side ever waits for the other to make room. The caller appends to `out` and takes from `in`.
 * Errors are ERROR_UNREACHABLE, or ERROR_BAD_ADDRESS and ERROR_NO_MEMORY.
 */
#pragma once

#include "base/buf.h"

/* Starts as {.socket = -1}. */
struct ingest_link {
    const char *server;
    int socket;
    struct buf out; /* still to be written */
    struct buf in;
    bool ended; /* nothing more will come in */
};

/* `server` is HOST:PORT, and must outlive the link. */
bool ingest_link_connect(struct ingest_link *link, const char *server, struct error *error);
/* Also frees the buffers. The link need not have connected. */
void ingest_link_close(struct ingest_link *link);
/*
 * Waits until some bytes have moved either way, or until the descriptor `other` can be read, which
 * sets *other_ready. With -1 for `other`, a daemon that stays silent is an error.
 */
bool ingest_link_exchange(struct ingest_link *link, int other, bool *other_ready,
                          struct error *error);
