/*
 * The table `causes`: for each run, flag and pair, how many ended episodes it failed, and the first
 * and the last of them. It counts them whether or not their rows are kept. For the writer thread.
 */
#pragma once

#include "store/sqlite/episode_table.h"

/* What is to be added for one run. Starts as {0}. */
struct cause_changes {
    struct table row_at;
    struct buf rows;
};

/* `kind` is that of the episode's sample, so rows are as few. It ignores KIND_NEVER_FAILED. */
void causes_add(struct cause_changes *changes, int64_t kind, const struct stored_episode *episode);
/* Adds them to the run's, and leaves `changes` as {0}. */
void causes_save(struct db *db, int64_t run, struct cause_changes *changes);
/* Counts one episode fewer. */
void causes_take_back(struct db *db, int64_t run, int64_t kind);
