/*
 * Deleting a run, on the writer thread. It disappears at once, and its rows are purged afterwards,
 * in steps small enough to go between commits.
 */
#pragma once

#include "store/sqlite_store.h"

/*
 * In a transaction of its own, with an event that says `by` whom. Errors include ERROR_NOT_FOUND,
 * ERROR_RUN_PINNED and ERROR_RUN_CONNECTED.
 */
bool delete_run(struct sqlite_store *store, const char *id, const char *by, struct error *error);
/* One step for a deleted run, in the caller's transaction. The last removes its row in `runs`. */
void purge_run(struct db *db, int64_t run);
/* These remove one row, and an episode's entry by world. The caller clears their marks. */
void purge_episode(struct db *db, int64_t id);
void purge_event(struct db *db, int64_t id);
