/*
 * Loading and saving a run: the tables `runs` and `progress`, and the states in `worlds`. Any
 * thread may use these on its own connection.
 */
#pragma once

#include "store/sqlite/db.h"

#define RUN_UNREADABLE "the run's totals are corrupt"

/*
 * By key and by id. Without such a run they give false, and a row whose key is 0. Damaged totals
 * are no error here, so that such a run can still be listed and deleted.
 */
bool run_load(struct db *db, int64_t key, struct run_row *out);
bool run_find(struct db *db, const char *id, struct run_row *out);
/* Makes them an error. */
void run_expect_readable(struct db *db, const struct run_row *run);
/* Fills in the three arrays of counts, which start as zeros. False if the bytes are damaged. */
bool run_decode_counts(struct cursor counts, struct run_row *out);
/* Writes the totals, which is all of a run that changes. */
void run_save(struct db *db, const struct run_row *run);
/* Its text lasts until the next call. False only after an error. */
bool run_load_opening(struct db *db, int64_t key, struct opening_row *out);
/* If so, nothing of it may be removed. */
bool run_is_pinned(struct db *db, int64_t key);
/* Whether its sender can add to it: it is open, or was closed in the sender's place. */
bool run_may_go_on(struct db *db, const struct run_row *run);
/* One column: the state of each of the run's worlds that has had a frame. */
struct rows run_world_states(struct db *db, const struct run_row *run);

/* The key in the tables `worlds` and `tallies`. */
static inline int64_t world_key(int64_t run, int64_t world) {
    return run * JUDGE_MAX_WORLDS + world;
}
