/*
 * Decides when runs are committed. A regular commit takes every run that changed. Between two of
 * them, an urgent one takes only the runs that someone waits for, so that a sender who syncs all
 * the time does not make a large run be written all the time. One batch is with the writer at most.
 */
#pragma once

#include "store/store.h"

#include <sys/queue.h>
#include <uv.h>

#define COMMIT_INTERVAL_MS 100

struct live_run;
struct server;

TAILQ_HEAD(run_queue, live_run);

struct committer {
    struct server *server;
    uv_timer_t timer;
    uv_async_t done;
    struct run_queue changed; /* the urgent runs come first */
    struct store_batch *batch;
    struct live_run *batched;
    bool batch_is_regular;
    uint64_t started_ms;
    uint64_t regular_ms; /* when the next regular commit is due */
    uint32_t failures;   /* of this batch */
    struct error trouble;
    bool has_given_up; /* only when stopping */

    /* Set by the writer thread. */
    struct error outcome; /* its code is NULL if the batch is durable */
    _Atomic bool has_outcome;
};

/* Returns a libuv status. */
int committer_init(struct committer *committer, struct server *server);
/* From the writer thread: how the batch went. */
void committer_report(struct committer *committer, const struct error *error);
/* Why commits have been failing for a while, or NULL. */
const struct error *committer_trouble(const struct committer *committer);
/* Call it once the loop has stopped. */
void committer_stop(struct committer *committer);

/* The run has changed, and goes into the next regular commit. */
void commit_soon(struct live_run *run);
/* If it has changed, it goes into a commit as soon as the writer is free. */
void commit_hurry(struct live_run *run);
/* What the run has accepted is durable once its durable_ticket reaches this. */
uint64_t commit_ticket(const struct live_run *run);
/* Whether the run's sender must wait for the writer, and its judge be left alone. */
bool commit_is_behind(const struct live_run *run);
