/* Keeping the store within its size and its age. Run totals stay as they are. */
#pragma once

#include "store/internal.h"

/* What one step may do, and did. Both steps go in the caller's transaction. */
struct retention_step {
    int64_t max_episodes;
    uint64_t pruned;
    bool more;      /* another step is due at once */
    bool exhausted; /* past the size, with only what is never pruned left */
};

void retention_prune_by_size(struct db *db, uint64_t max_bytes, struct retention_step *step);
void retention_prune_by_age(struct db *db, int64_t before_us, struct retention_step *step);
/* Deletes one unconnected run that was last heard before that time. *any is false without one. */
bool retention_delete_old_run(struct store *store, int64_t before_us, bool *any,
                              struct error *error);
