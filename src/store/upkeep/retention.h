/*
 * Keeping the store within its counts, its size and its age, on the writer thread, in steps between
 * commits. A run's totals still count the episodes that have gone. docs/operating/retention.md has
 * the rules.
 */
#pragma once

#include "store/upkeep/age_clock.h"
#include "store/upkeep/removal_log.h"
#include "store/upkeep/unshipped.h"

/* Going through one run's episodes, to remove those outside their samples. */
struct thinning {
    int64_t run; /* the one under way, or the last */
    int64_t after_id;
    int64_t reviewed_through; /* since the start, runs up to this were held to today's counts */
};

/* Who is to pay for the size, as of the last look at all runs. */
struct size_plan {
    struct buf runs; /* their keys, in order */
    size_t next;
    bool deletes; /* they go whole */
    uint64_t used_bytes;
    int64_t expires_ns;
    int64_t warning_due_ns;
};

/* Going through all runs, to remove what is too old. */
struct age_sweep {
    int64_t after_run;
    int64_t run; /* the one under way */
    int64_t after_id;
    int64_t old_id; /* an old episode further on, so younger ones before it do not end the sweep */
    int64_t due_ns;
};

/* Starts as {0}. Times are on the monotonic clock. Only the first five members are for callers. */
struct retention {
    int64_t due_ns; /* of the next step; set it to 0 when there may be new work */
    bool failing;
    int64_t retry_ns;  /* when runs whose jobs failed are tried again */
    bool lacked_room;  /* a job met a full or failing disk */
    int64_t owed_rows; /* what is left of a step that gave way to a small batch */

    size_t batch_bytes; /* of the commit that the step follows */
    int64_t started_ns;
    struct age_clock clock;
    struct thinning thinning;
    struct size_plan size;
    struct age_sweep age;
    struct removal_log log;
    struct unshipped unshipped;
    int64_t passing_due_ns;
    int64_t delete_events_due_ns;
    struct table failed_runs; /* passed over until `retry_ns`; each has an enum spared_for */
    int64_t warning_due_ns;
};

/*
 * Removes some of what is deleted, too many, too large or too old, and sets `due_ns`. `batch_bytes`
 * is the size of the commit just before, or 0. After an error, it goes on with the other runs.
 * The long step after a large commit gives way to a small batch, and the next call goes on with it.
 */
void retention_step(struct retention *retention, struct sqlite_store *store, size_t batch_bytes);
/* Logs what has not been yet, and frees its memory. */
void retention_finish(struct retention *retention, struct sqlite_store *store);
