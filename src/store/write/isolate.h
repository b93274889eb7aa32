/*
 * Keeping one run's damage from the others in its batch. For the writer thread, while it has the
 * batch.
 */
#pragma once

#include "store/sqlite_store.h"

/* Takes out the records of runs whose journals are refused. */
void isolate_drop_refused(struct sqlite_store *store, struct store_batch *batch);
/*
 * After a commit has met damage: tries each run of the batch by itself, writing nothing, and sets
 * aside those that meet it. True if there were any, so that the rest is worth another commit.
 * Otherwise `error` says why not.
 */
bool isolate_damage(struct sqlite_store *store, const struct store_batch *batch,
                    struct error *error);
