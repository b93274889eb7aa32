/*
 * The commit: one transaction that turns a batch into rows, on the writer thread. All it knows
 * comes from the batch and the file, so one that fails leaves nothing behind and can be tried
 * again.
 */
#pragma once

#include "store/sqlite_store.h"

/* What a commit added, for the metrics. */
struct commit_counts {
    uint64_t episodes[STATUS_COUNT];
    uint64_t flags[FLAG_CAPACITY];
};

/* Once it returns true the batch is on the disk, and may be acknowledged. */
bool commit_batch(struct db *db, const struct store_batch *batch,
                  const struct store_options *options, struct commit_counts *out,
                  struct error *error);
/* For the runs that were live when the daemon last stopped. Call it before the writer starts. */
bool commit_disconnect_all(struct db *db, struct error *error);
