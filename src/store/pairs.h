/* A run's flagged pairs, added up over its episodes. */
#pragma once

#include "store/run.h"

/* Starts as {0}. A lack of memory shows in `totals.failed`. */
struct pair_totals {
    struct table total_at;
    struct buf totals;
};

void pairs_add_episode(struct pair_totals *totals, const struct world_summary *episode,
                       const struct flagged_pair *pairs, size_t count);
/* Adds them to the stored ones, and empties `totals`. */
void pairs_save(struct db *db, int64_t run, struct pair_totals *totals);
void pairs_free(struct pair_totals *totals);
