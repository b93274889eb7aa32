/* Storing an episode's named attachments within the quota of their run, on the writer thread. */
#pragma once

#include "store/sqlite/db.h"
#include "store/store.h"

/* Further names are dropped, which bounds the size of an incident. */
#define ATTACHMENTS_PER_EPISODE 16

/* Adds to `run->attachment_bytes`, which the caller saves. */
void attachments_put_piece(struct db *db, struct run_row *run, uint64_t quota_bytes,
                           const struct store_piece *piece);
/* Removes an episode's attachments, and gives their bytes back to the stored quota. */
void attachments_remove(struct db *db, int64_t run, int64_t world, int64_t episode);
