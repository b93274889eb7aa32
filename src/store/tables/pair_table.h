/*
 * The table `pairs`: a run's flagged pairs, added up over its ended episodes. The writer adds to
 * it, and a reader adds the episodes that are still going to what it has loaded.
 */
#pragma once

#include "store/pair_limit.h"
#include "store/sqlite/db.h"

/* Starts as {0}. A lack of memory shows in `rows.failed`. */
struct pair_totals {
    struct table row_at; /* by key: within a run, the unordered_key of its parts */
    struct buf rows;     /* of struct pair_row */
};

/* Merges the row into the one with that key, which is the earlier of the two. */
void pairs_add(struct pair_totals *totals, uint64_t key, const struct pair_row *total);
/* Adds all of the run's stored totals. */
void pairs_load(struct db *db, int64_t run, struct pair_totals *totals);
/* Adds an episode's flagged pairs, and its failing pair if that is not among them. */
void pairs_add_episode(struct pair_totals *totals, const struct world_summary *episode,
                       const struct flagged_pair *pairs, size_t count);
/* Adds `totals` to the stored ones, and empties it. True if the run has just reached its limit. */
bool pairs_save(struct db *db, int64_t run, struct pair_totals *totals);
/* Takes their counts away from the stored ones. Flags and depths stay, as the episodes go on. */
void pairs_take_back(struct db *db, int64_t run, const struct pair_totals *totals);
/* Drops whatever was not saved. */
void pairs_free(struct pair_totals *totals);
