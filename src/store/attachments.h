/* An episode's named attachments, and the quota of their run. */
#pragma once

#include "store/run.h"

/* Further names are dropped. */
#define ATTACHMENTS_PER_EPISODE 16

/* Adds to `run->attachment_bytes`, which the caller saves. */
void attachments_put_piece(struct db *db, struct run *run, uint64_t quota_bytes,
                           const struct store_piece *piece);
/* Removes an episode's attachments, and gives their bytes back to the stored quota. */
void attachments_remove(struct db *db, int64_t run, int64_t world, int64_t episode);
/* "attachments", as an incident lists them. */
void attachments_put_json(struct buf *out, struct db *db, const struct run *run, uint32_t world,
                          uint64_t episode);
