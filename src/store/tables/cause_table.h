/*
 * The table `causes`: for each run, flag and parts, how many ended episodes that failed, and how
 * many others saw it, with the first and the last of each. It counts them whether or not their rows
 * are kept. The writer adds to it, and a reader counts the episodes still going in the same way.
 */
#pragma once

#include "health/sightings.h"
#include "store/sqlite/db.h"

/*
 * A run has this many rows for the failures by one flag, and as many for its other sightings. The
 * rest share the row of CAUSE_OTHER_PARTS, since n parts can make n² pairs.
 */
#define CAUSES_PER_FLAG 2000

/* One run's. Starts as {0}. A lack of memory shows in `rows.failed`. */
struct cause_totals {
    struct table row_at;
    struct buf rows; /* of struct cause_row, without names */
};

/* `at_us` is when the episode ended. Its failure counts even if no sighting names those parts. */
void causes_add(struct cause_totals *totals, const struct world_summary *episode, int64_t at_us,
                const struct sighting *sightings, size_t count);
/* The same, for an episode whose world is at hand. */
void causes_add_world(struct cause_totals *totals, const struct world *world, int64_t at_us);
/* Visits the run's stored rows, without names. */
void causes_read(struct db *db, int64_t run, void *context,
                 void (*visit)(void *, const struct cause_row *));

/* Each of these leaves `totals` as {0}. This one adds them to the run's. */
void causes_save(struct db *db, int64_t run, struct cause_totals *totals);
/* Takes their counts away from the run's. Depths and places stay, as the episodes go on. */
void causes_take_back(struct db *db, int64_t run, struct cause_totals *totals);
/* Visits them. */
void causes_drain(struct db *db, struct cause_totals *totals, void *context,
                  void (*visit)(void *, const struct cause_row *));
/* Drops them. */
void causes_free(struct cause_totals *totals);
