/* The table `trends`: each run's struct trend, packed into one row. Any thread may load one. */
#pragma once

#include "store/sqlite/db.h"

/* Gives no buckets if the run has ended no episode. */
void trend_load(struct db *db, int64_t run, struct trend *out);
/* Counts one more ended episode, in memory. */
void trend_add(struct trend *trend, enum status worst_status, int64_t ended_us);
/* Replaces the stored one. */
void trend_save(struct db *db, int64_t run, const struct trend *trend);
/* Reads a row's bytes. False if they are damaged. */
bool trend_decode(struct cursor in, struct trend *out);
