/*
 * The table `series`: a run's totals for each outcome and each period of training. Any thread may
 * read them; the rest is for the writer.
 */
#pragma once

#include "store/sqlite/db.h"

/* Visits the run's outcomes, and then its periods in order. */
void series_read(struct db *db, int64_t run, void *context,
                 void (*visit)(void *context, const struct series_row *row));

/* The series that a commit has loaded for one run. Starts as {0}. */
struct series_changes {
    struct series_set periods;
    struct series_set outcomes;
};

/* What is counted of an ended episode. */
struct series_episode {
    uint64_t number;
    int64_t ended_us;
    const struct clean_spell *spells; /* one for each split */
    const struct outcome_value *values;
    size_t value_count;
};

/* Counts it in memory. */
void series_add(struct db *db, int64_t run, struct series_changes *changes,
                const struct series_episode *episode);
/* Writes those that changed, and frees them all. After an error it only frees them. */
void series_save(struct db *db, int64_t run, struct series_changes *changes);
