/* The table `events`, for the writer when it is not in a commit. */
#pragma once

#include "store/sqlite/db.h"

/*
 * Logs an event of the run with that key, now, in the caller's transaction. Only `type`, `by`,
 * `note` and `run` are read. An event that must outlive its run has the key 0, and the id in `run`.
 */
void event_append(struct db *db, int64_t run_key, const struct event_row *event);
