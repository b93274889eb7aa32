/*
 * Keeping the store within its size and its age, on the writer thread, in steps between commits.
 * A run's totals still count the episodes that have been pruned.
 */
#pragma once

#include "store/sqlite_store.h"

/* Starts as {0}. Times are on the monotonic clock. */
struct retention {
    int64_t due_ns;     /* of the next step; set it to 0 when there may be new work */
    int64_t age_due_ns; /* ages are looked at less often */
    bool failing;
    bool warned_of_size;
};

/*
 * Removes some of what is deleted, too large or too old, and sets `due_ns`. `batch_bytes` is the
 * size of the commit just before, or 0. An error is logged once, and the step is tried again later.
 */
void retention_step(struct retention *retention, struct sqlite_store *store, size_t batch_bytes);
