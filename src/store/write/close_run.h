/*
 * Closing a run in its sender's place, and undoing that if the sender comes back. Such a close ends
 * each open episode as it stands, and leaves the worlds as they are. Reopening takes those episodes
 * out of history again, so that each counts once, when it really ends. For the writer thread.
 */
#pragma once

#include "store/sqlite_store.h"

/* In a transaction of its own. ERROR_RUN_CONNECTED if the run is no longer as `seen` shows it. */
bool close_run(struct sqlite_store *store, const struct run_row *seen, const char *by,
               struct error *error);
/* For the commit that closes it, before any of its episodes is counted. */
void close_keep_totals(struct db *db, int64_t run);
/* In a transaction of its own. It leaves the run disconnected, or as it is if it cannot reopen. */
bool reopen_run(struct sqlite_store *store, int64_t key, struct error *error);
