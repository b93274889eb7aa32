/*
 * A run in memory. It lives from its `open` until it has no connection and all that it accepted is
 * durable. A resume in that time takes over the same judge.
 */
#pragma once

#include "store/store.h"
#include "wire/message.h"

#include <sys/queue.h>

struct live_run {
    char id[WIRE_MAX_RUN_ID_BYTES + 1]; /* first, so that an id can stand for a run as a key */
    struct server *server;
    struct connection *owner;        /* or NULL */
    LIST_HEAD(, connection) waiters; /* those that hold replies until it is durable */
    struct store_journal *journal;   /* NULL while a worker looks the run up */
    struct judge *judge;             /* NULL once it must fall back to what is durable */
    char *stream;
    struct store_progress progress;
    struct judge_totals counted; /* what the server's counters already include */
    uint64_t failure_ms;         /* when a failure last brought a commit forward */
    bool registered;

    /* The committer's. Tickets count the batches that this run has been in. */
    TAILQ_ENTRY(live_run) in_queue;
    struct live_run *next_in_batch;
    bool changed;
    bool urgent;
    bool lent; /* the writer is reading its judge */
    uint64_t batched_ticket;
    uint64_t durable_ticket;
    uint64_t batched_seq;
    uint64_t durable_seq;
};

/* A run as `open` describes it, which is not yet registered under its id. */
struct live_run *live_new(struct server *server, const struct wire_open *open, struct error *error);
void live_free(struct live_run *run);
bool live_register(struct live_run *run, struct error *error);
struct live_run *live_find(struct server *server, const char *id);
/* Frees every run, whether or not it is durable. */
void live_free_all(struct server *server);

/* What a judge for this run must call. */
struct judge_effects live_effects(struct live_run *run);
/* Whether it has been looked up, and its judge can be relied on. */
bool live_is_ready(const struct live_run *run);
size_t live_memory_bytes(const struct live_run *run);

void live_attach(struct live_run *run, struct connection *owner);
/* Parts the run from its owner, as RUN_DISCONNECTED or RUN_CLOSED. */
void live_detach(struct live_run *run, enum run_state state);
/* Call it after a read that brought the run messages; `changed` if any was given to the judge. */
void live_note_activity(struct live_run *run, bool changed);
