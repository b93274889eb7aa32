/*
 * The table `tallies`: each world's struct tally, packed a block to a row. Any thread may load a
 * block; the rest is for the writer.
 */
#pragma once

#include "store/sqlite/db.h"

/* How many worlds a stored block has, or 0 if it does not decode. */
uint32_t tally_block_count(struct cursor in);
/* Reads the block that holds `world`, which must be one of the run's. */
void tally_block_load(struct db *db, const struct run_row *run, uint32_t world,
                      struct tally_block *out);

/* The blocks that a commit changes for one run. Starts as {0}. */
struct tally_changes {
    struct table block_at;
    struct buf blocks;
};

/* The world's tally, to be changed in place until the next call. NULL without memory. */
struct tally *tally_change(struct db *db, const struct run_row *run, struct tally_changes *changes,
                           uint32_t world);
/* Makes the episode's statuses the ones that its world shows, and is counted by. */
void tally_show(struct run_row *run, struct tally *tally, const struct world_summary *episode);
/* Updates statuses and peaks from an episode, ended or not. It is safe to repeat. */
void tally_note_worst(struct run_row *run, struct tally *tally,
                      const struct world_summary *episode);
/* Writes the blocks and empties `changes`. */
void tally_save(struct db *db, const struct run_row *run, struct tally_changes *changes);
/* Drops whatever was not saved. */
void tally_changes_free(struct tally_changes *changes);
