/*
 * The event loop, and what the daemon's parts share. net/ moves bytes, session/ acts on messages,
 * and runs/ holds runs in memory and schedules their commits.
 *
 * The main thread runs the loop, and owns every connection and run without a lock. The others are
 * the store's writer (see committer_report), the workers that read the store (store_job.h), the
 * closer, and HTTP's, which see only `counters`, `config` and `closer` here.
 */
#pragma once

#include "api/api.h"
#include "daemon/config.h"
#include "daemon/log.h"
#include "daemon/net/listener.h"
#include "daemon/net/turns.h"
#include "daemon/runs/closer.h"
#include "daemon/runs/commit_schedule.h"
#include "daemon/session/store_job.h"

#include <stdatomic.h>

/* The loop thread writes these, and HTTP threads read them. See struct api_counters. */
struct counters {
    _Atomic uint64_t connections;
    _Atomic uint64_t connections_total;
    _Atomic uint64_t refusals_total;
    _Atomic uint64_t received_bytes_total;
    _Atomic uint64_t frames_total;
    _Atomic uint64_t contacts_total;
    _Atomic uint64_t memory_bytes;
};

struct server {
    /* Borrowed, and fixed before any other thread reads them. */
    const struct config *config;
    struct tokens *tokens; /* NULL if none is needed */
    struct store *store;
    struct shipper *shipper; /* or NULL */
    struct api *api;

    uv_loop_t loop;
    uv_timer_t sweep; /* applies the time-outs */
    uv_signal_t signals[3];
    struct turns turns;
    struct listener listener;
    struct committer committer;
    struct closer closer;
    struct workers workers;
    LIST_HEAD(, connection) connections;
    void *runs; /* a tsearch tree, by id */
    size_t run_count;
    uint8_t *read_buffer; /* every connection's, in turn */
    int64_t now_us;       /* wall time of the read that is being judged */
    bool has_freed_runs;  /* since memory was last returned to the system */
    bool stopping;
    uint64_t stop_by_ms; /* when senders that have not read their last reply are cut off */
    struct log_limit log_limit;
    struct counters counters;
};

/* There is one writer, so this needs no locked instruction. A negative amount wraps round. */
static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount) {
    uint64_t value = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, value + amount, memory_order_relaxed);
}

/* Hold them before any thread starts, so that a SIGHUP outside server_run waits and never kills. */
void server_hold_hangups(bool hold);
/* What SIGHUP does for the HTTP side, with a line for the log. False if the tokens are as before.
 */
bool server_reload_tokens(const struct config *config, struct tokens *tokens, struct api *api);
/* Sets up the loop. Connections are accepted, and signals seen, once server_run is called. */
bool server_init(struct server *server, const struct config *config, struct tokens *tokens,
                 int ingest_socket, struct error *error);
/* Serves until a signal. It fails if the store could not take what was last accepted. */
bool server_run(struct server *server, struct store *store, struct api *api, struct error *error);
/* Stops the workers and frees the loop. Close the store first: its writer wakes the loop. */
void server_close(struct server *server);
/* Ends server_run if it is stopping and nothing is left to do. */
void server_check_stopped(struct server *server);
