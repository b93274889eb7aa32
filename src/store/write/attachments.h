/* Storing an episode's named attachments within the quota of their run, on the writer thread. */
#pragma once

#include "store/sqlite/db.h"
#include "store/store.h"

/* Further names are dropped, which bounds the size of an incident. */
#define ATTACHMENTS_PER_EPISODE 16

/*
 * Adds to `run->attachment_bytes`, which the caller saves. False if the piece names content as sent
 * before, and that is no longer stored.
 */
bool attachments_put_piece(struct db *db, struct run_row *run, uint64_t quota_bytes,
                           const struct store_piece *piece);
/* Removes an episode's attachments, and gives their bytes back to the stored quota. */
void attachments_remove(struct db *db, int64_t run, int64_t world, int64_t episode);
/* The same, but it holds on to content that the run's sender may yet refer to. */
void attachments_retire(struct db *db, const struct run_row *run, int64_t world, int64_t episode);
/* Lets go of that content. */
void attachments_remove_spares(struct db *db, int64_t run);
/*
 * Whether the episode has the run's clip of a DEGRADED flag. Among many worlds, the first episode
 * to see a flag need not be the first to end with it. Only one episode for each flag counts.
 */
bool attachments_show_a_flag(struct db *db, int64_t run, const struct world_summary *episode);
/* What an episode's attachments cost the quota. */
int64_t attachments_charged(struct db *db, int64_t run, int64_t world, int64_t episode);
