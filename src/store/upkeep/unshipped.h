/*
 * What retention knows of shipping, so that it removes what the fleet has before what it lacks, and
 * counts the rest. For the writer thread. docs/operating/shipping.md has the rules.
 */
#pragma once

#include "store/shipping.h"
#include "store/sqlite_store.h"

/* Starts as {0}. Without shipping, everything counts as shipped. */
struct unshipped {
    struct store_mark shipped; /* as of this step */
    bool is_behind;
    bool is_waiting;            /* in this step, something has been left until it is shipped */
    bool must_go;               /* the size limit allows no more waiting */
    struct store_losses losing; /* to the job under way, which adds to it */

    struct buf pauses;
    struct store_mark saved;
    int64_t save_due_ns;
    bool has_begun;
    struct store_losses unsaved;
    struct store_losses unlogged;
    int64_t log_due_ns;
};

/* At the start of a step, between transactions. Returns when the next is due at the latest. */
int64_t unshipped_refresh(struct unshipped *unshipped, struct sqlite_store *store);
/* Saves and logs what has not been yet, and frees its memory. */
void unshipped_finish(struct unshipped *unshipped, struct sqlite_store *store);

/* Whether an event that is due to go is left until it has been shipped. */
bool unshipped_holds_event(struct unshipped *unshipped, struct db *db, int64_t id);
/* The same for an episode. If so, the thinning of its run pauses there. */
bool unshipped_pause_run(struct unshipped *unshipped, struct db *db, int64_t run, int64_t id);
/* Whether the run has a pause, which must go on. */
bool unshipped_holds_run(struct unshipped *unshipped, struct db *db, int64_t run);
/* Ends the run's pause. Returns the id after which thinning goes on, or 0 if it had none. */
int64_t unshipped_resume_run(struct unshipped *unshipped, int64_t run);

/* Whether the fleet lacks anything of the run. */
bool unshipped_has_run(const struct unshipped *unshipped, struct db *db, int64_t run);
/* Adds that to `losing`. */
void unshipped_lose_run(struct unshipped *unshipped, struct db *db, int64_t run);
/* After a job: stores `losing` if the job succeeded, and empties it. */
void unshipped_end_job(struct unshipped *unshipped, struct db *db, bool has_succeeded);
