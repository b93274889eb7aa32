/* A connection to the ingest socket that reads while it writes, so neither side ever waits for the
 * other to make room. Errors are ERROR_UNREACHABLE. */
#pragma once

#include "base/buf.h"

/* Starts as {.socket = -1}. */
struct link {
    const char *server;
    int socket;
    struct buf out; /* still to be written */
    struct buf in;
    bool ended; /* nothing more will come in */
};

bool link_connect(struct link *link, const char *server, struct error *error);
void link_close(struct link *link);
/*
 * Waits until some bytes have moved either way, or until the descriptor `other` can be read, which
 * sets *other_ready. With -1 for `other`, a daemon that stays silent is an error.
 */
bool link_exchange(struct link *link, int other, bool *other_ready, struct error *error);
