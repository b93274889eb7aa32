/*
 * Keeps room on the HTTP port, so that a probe gets in whatever else is going on. A connection is
 * either at work on a request that needed a token, or waiting: idle, or still sending a request.
 * Only so many may be at work, and when the port is nearly full the longest waiting is dropped.
 *
 * Any thread may call these.
 */
#pragma once

#include "api/api.h"

#include <pthread.h>
#include <sys/queue.h>

#define CONNECTIONS_MOST_KEPT (API_MAX_CONNECTIONS * 7 / 8)
/* A dropped one counts until its thread has ended, and a burst may drop all that were kept. */
#define CONNECTIONS_MOST_OPEN (2 * CONNECTIONS_MOST_KEPT)

struct http_connection;

/* Set it up with connections_init. */
struct connections {
    const struct api_options *options;
    pthread_mutex_t mutex;                 /* guards all below */
    TAILQ_HEAD(, http_connection) waiting; /* the longest first */
    int waiting_count;
    int working_count;
    uint64_t dropped;
    int64_t next_log_ns;
};

void connections_init(struct connections *all, const struct api_options *options);
/* Once every connection has been removed. */
void connections_destroy(struct connections *all);
/* A new one, which is waiting. NULL if memory is short; the calls below accept that. */
struct http_connection *connections_add(struct connections *all, int socket);
/* Frees it. Call this before its socket is closed. */
void connections_remove(struct connections *all, struct http_connection *connection);
/* Refuses with ERROR_BUSY if too many are at work. */
bool connections_begin_work(struct connections *all, struct http_connection *connection,
                            struct error *error);
/* It has sent a whole request, or had its answer, and is now the last that would be dropped. */
void connections_wait_anew(struct connections *all, struct http_connection *connection);
