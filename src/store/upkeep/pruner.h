/*
 * Removing single episodes of one run, with all that belongs to them, in the caller's transaction
 * on the writer thread. The run's totals still count them.
 */
#pragma once

#include "store/tables/id_bitmaps.h"
#include "store/tables/sample_table.h"
#include "store/upkeep/unshipped.h"

struct pruner {
    struct db *db;
    const struct store_options *options;
    const struct run_row *run;
    struct samples samples;
    struct marker marker;
    bool may_reopen; /* the run was closed in its sender's place, or is being so */
    int64_t old_through;
    int64_t passed_through; /* followers have had their chance to read events up to this id */
    int64_t first_with_flag[FLAG_CAPACITY]; /* 0 until it is found */
    uint64_t removed;
    uint64_t removed_failures;
};

/* `options` and `run` must last until pruner_end, which writes what is waiting. */
void pruner_begin(struct pruner *pruner, struct db *db, const struct store_options *options,
                  const struct run_row *run);
void pruner_end(struct pruner *pruner);
/*
 * Whether the episode goes on if its sender comes back. Its events and attachments then stay with
 * its world, whether or not it has a row.
 */
bool pruner_may_go_on(const struct pruner *pruner, const struct stored_episode *episode);
/* The id of the run's oldest kept episode that saw the flag, which thinning leaves; or 0. */
int64_t pruner_first_with_flag(struct pruner *pruner, enum flag flag);
/* Removes it whatever it is. Returns how many events with ids past `shipped_event` went with it. */
int64_t pruner_remove(struct pruner *pruner, const struct stored_episode *episode,
                      int64_t shipped_event);
/* Whether it is outside its kind's sample, and not one that always stays. */
bool pruner_is_surplus(struct pruner *pruner, const struct stored_episode *episode);

/* How many events that belong to no kept episode or run may stay. */
int64_t passing_events_limit(const struct store_options *options);
/* Leaves a chain of events for followers to read, and for passing_events_remove. 0 is allowed. */
void passing_events_add(struct db *db, int64_t last_event);
/* Removes some that have stayed long enough. False if there was none. */
bool passing_events_remove(struct db *db, const struct store_options *options,
                           struct unshipped *unshipped);
