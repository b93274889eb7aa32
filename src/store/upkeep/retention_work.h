/*
 * What the parts of retention share. A job does one small piece of work in one transaction, on at
 * most one run, so that an error in that run holds up no other.
 */
#pragma once

#include "store/sqlite/damage.h"
#include "store/upkeep/pruner.h"
#include "store/upkeep/retention.h"

/* A job looks at no more than this many episodes. */
#define EPISODES_PER_JOB 2048

/* One job's. Those who call a job begin and end its transaction. */
struct work {
    struct retention *retention;
    struct sqlite_store *store;
    const struct store_options *options;
    struct db *db;
    uint64_t target_bytes; /* the size to keep to, or 0 */

    struct run_row run; /* after work_take_run */
    int64_t run_key;    /* the same, even if the run cannot be read */
    enum loss_reason reason;
    struct removal removed;
    bool deletes_run; /* asks for `run` to be deleted, once the transaction is over */
    int64_t rows_read;
};

/* False if it had nothing to do. */
typedef bool retention_job(struct work *work);

/* thinning.c, size_limit.c and age_limit.c */
retention_job review_counts, thin_some, hold_to_size, remove_old, remove_delete_events;

enum spared_for {
    SPARED_FOR_DAMAGE,
    SPARED_FOR_NOW
};

static inline bool is_spared_for(const struct work *work, int64_t run, enum spared_for why) {
    return table_get(&work->retention->failed_runs, (uint64_t)run) == why;
}

/* Whether retention passes the run over for now. Pins are seen by work_take_run. */
static inline bool is_spared(const struct work *work, int64_t run) {
    return table_get(&work->retention->failed_runs, (uint64_t)run) != TABLE_NONE ||
           damage_is_set_aside(work->store, run);
}

/* Removes the episode, and counts it and its events as lost if they have not been shipped. */
static inline void work_remove_episode(struct work *work, struct pruner *pruner,
                                       const struct stored_episode *episode) {
    struct unshipped *unshipped = &work->retention->unshipped;
    unshipped->losing.episodes += episode->id > unshipped->shipped.episode;
    unshipped->losing.events += pruner_remove(pruner, episode, unshipped->shipped.event);
}

/* Has a step come no later than that. */
static inline void work_again_by(struct work *work, int64_t due_ns) {
    work->retention->due_ns = smaller(work->retention->due_ns, due_ns);
}

/* Makes it the job's run. False if it is gone, or must be left alone. */
bool work_take_run(struct work *work, int64_t key);
/* Ends the pruner, and counts what it removed. */
void work_end_pruner(struct work *work, struct pruner *pruner);
