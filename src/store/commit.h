/* Turning a batch into rows. All it knows comes from the batch and the file, so it can be retried.
 */
#pragma once

#include "store/internal.h"

/* What a commit added. */
struct commit_counts {
    uint64_t episodes[STATUS_COUNT];
    uint64_t flags[FLAG_COUNT];
};

bool commit_batch(struct db *db, const struct store_batch *batch, uint64_t attachment_quota_bytes,
                  struct commit_counts *out, struct error *error);
/* For the runs that were live when the daemon last stopped. */
bool commit_disconnect_all(struct db *db, struct error *error);
