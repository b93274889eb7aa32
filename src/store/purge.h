/* Deleting a run: it disappears at once, and its rows go in steps that fit between commits. */
#pragma once

#include "store/internal.h"

/* Errors include ERROR_NOT_FOUND and ERROR_RUN_CONNECTED. */
bool purge_begin(struct store *store, const char *id, struct error *error);
/* Removes its row, and its entry by world. */
void purge_episode(struct db *db, int64_t id);
/* One step, in the caller's transaction. False if nothing was left. */
bool purge_step(struct db *db);
