/*
 * A run in memory. It lives from its `open` until it has no connection and all that it accepted is
 * durable. A resume in that time takes over the same judge. Once registered, it is freed by the
 * commit schedule, so keep a pointer to it only as its owner or as one of its waiters.
 *
 * Loop thread only. The one exception is a lent judge, which the writer thread reads and nobody
 * may change.
 */
#pragma once

#include "daemon/runs/attachment_quota.h"
#include "store/store.h"
#include "wire/message.h"

#include <sys/queue.h>

struct live_run {
    char id[WIRE_MAX_RUN_ID_BYTES + 1]; /* first, so that an id can stand for a run as a key */
    struct server *server;
    struct connection *owner;        /* the connection that sends it, or NULL */
    LIST_HEAD(, connection) waiters; /* those that hold replies until it is durable */
    struct store_journal *journal;   /* NULL while a worker looks the run up */
    struct judge *judge;             /* NULL once a lack of memory has lost uncommitted messages */
    char *stream;                    /* the id that a sender must repeat to resume it, or NULL */
    char token_name[ACTOR_SIZE];     /* of the token that first opened it, or "" */
    struct store_progress progress;
    struct judge_totals counted; /* what the server's counters already include */
    uint64_t heard_ms;           /* when its latest message came, on the loop's clock */
    bool registered;
    struct attachment_quota quota;

    /*
     * The commit schedule's. The batches that take this run are numbered from 1, and such a number
     * is a ticket. batched_ticket is durable_ticket, or one more while a batch is under way.
     */
    TAILQ_ENTRY(live_run) in_queue;
    struct live_run *next_in_batch;
    bool changed;       /* since its last batch, so it is in the queue */
    bool has_failure;   /* since then too */
    bool lent;          /* the writer is reading its judge */
    uint64_t urgent_ms; /* while it is in the queue: from then on it waits for no regular commit */
    uint64_t next_regular_ms; /* when its pace next allows a regular commit, */
    uint64_t next_failure_ms; /* and one for a failure */
    size_t judge_bytes;       /* at its last batch */
    size_t batched_bytes;     /* its part of that batch */
    uint64_t batched_ticket;
    uint64_t durable_ticket;
    uint64_t batched_seq;
    uint64_t durable_seq;
};

/* A run as `open` describes it, not yet registered under its id. NULL if `open` is refused. */
struct live_run *live_new(struct server *server, const struct wire_open *open, struct error *error);
/* What identifies a durable run, with no judge and not registered. NULL without memory. */
struct live_run *live_stub(const struct live_run *run);
/* It must have no owner and no waiters. */
void live_free(struct live_run *run);
/* Makes it known by its id, which no other may have. Errors are ERROR_NO_MEMORY. */
bool live_register(struct live_run *run, struct error *error);
/* The registered run with that id, or NULL. */
struct live_run *live_find(struct server *server, const char *id);
/* Frees every run, whether or not it is durable. */
void live_free_all(struct server *server);

/* What a judge for this run must call. */
struct judge_effects live_effects(struct live_run *run);
/* Whether it has been looked up, and its judge can be relied on. */
bool live_is_ready(const struct live_run *run);
/* Whether that is its stream id. NULL and "" are the same. */
bool live_has_stream(const struct live_run *run, const char *stream);
/* What it counts for against max-memory. */
size_t live_memory_bytes(const struct live_run *run);

/* Gives a run that is ready, and has no owner, to a connection that has no run. */
void live_attach(struct live_run *run, struct connection *owner);
/* Parts the run from its owner, as RUN_DISCONNECTED or RUN_CLOSED. */
void live_detach(struct live_run *run, enum run_state state);
/* Call it after a read that brought the run messages; `changed` if any was given to the judge. */
void live_note_activity(struct live_run *run, bool changed);
