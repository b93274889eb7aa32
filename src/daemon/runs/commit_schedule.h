/*
 * Decides when runs are handed to the store's writer thread, and releases the replies that waited
 * for that commit. A regular commit takes every run that changed, except that a run of many worlds
 * keeps to a slower pace of its own. Between two of them, an urgent one takes only the runs that
 * someone waits for or that have a failure to show, so that a sender who syncs all the time does
 * not make a large run be written all the time. The writer has at most one batch at a time, so
 * while it is catching up with its upkeep, large runs are held back and small ones go past them.
 *
 * Loop thread only, except for the two reports from the writer.
 */
#pragma once

#include "store/store.h"

#include <sys/queue.h>
#include <uv.h>

/* The shortest time from one regular commit to the next. */
#define COMMIT_INTERVAL_MS 100

struct live_run;
struct server;

TAILQ_HEAD(run_queue, live_run);

struct committer {
    struct server *server;
    uv_timer_t timer;
    uv_async_t done;
    struct run_queue changed;
    struct store_batch *batch; /* with the writer or awaiting a retry; or NULL */
    struct live_run *batched;  /* the runs in it, linked by next_in_batch */
    struct store_batch *spare; /* the last one, emptied for the next; or NULL */
    bool batch_is_regular;
    uint64_t started_ms;
    uint64_t regular_ms;   /* when the next regular commit is due */
    uint64_t urgent_ms;    /* no run that may go needs a commit before this */
    bool holds_large_runs; /* until the writer has caught up */
    uint32_t failures;     /* of this batch */
    struct error trouble;  /* the latest of those, as senders are told it */
    bool has_given_up;     /* the daemon is stopping, and the batch keeps failing */

    /* The writer thread sets `outcome` and then `has_outcome`, which passes it to the loop. */
    struct error outcome; /* ERROR_NONE if the batch is durable */
    _Atomic bool has_outcome;
    _Atomic bool has_caught_up;
};

/* Returns a libuv status. */
int committer_init(struct committer *committer, struct server *server);
/* From the writer thread, once for each submission. `error` is NULL if the batch is durable. */
void committer_report(struct committer *committer, const struct error *error);
/* From the writer thread, once it has caught up. */
void committer_report_caught_up(struct committer *committer);
/* Why commits have been failing for a while, or NULL. */
const struct error *committer_trouble(const struct committer *committer);
/* Frees its batches, even one that was given up on. Call it once the loop has stopped. */
void committer_stop(struct committer *committer);

/* The run has changed, and goes into the next regular commit that its pace allows. */
void commit_soon(struct live_run *run);
/* If it has changed, it goes into a commit as soon as the writer is free. */
void commit_hurry(struct live_run *run);
/* One of its worlds has failed. That is committed at once, but a storm keeps to the run's pace. */
void commit_failure(struct live_run *run);
/* What the run has accepted is durable once its durable_ticket reaches this. */
uint64_t commit_ticket(const struct live_run *run);
/* Whether to stop judging the run: too much of it is unwritten, or the writer has its judge. */
bool commit_is_behind(const struct live_run *run);
