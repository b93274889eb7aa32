/*
 * A few numbers for each world, kept in blocks: enough to filter, count, draw and compare a run's
 * worlds without reading their states or their episodes.
 */
#pragma once

#include "store/run.h"

#define TALLY_BLOCK_WORLDS 64

struct tally {
    enum status status; /* these two are the current episode's */
    uint32_t seen_flags;
    enum status ever_status;
    uint64_t ended_episodes;
    uint64_t failed_episodes;    /* of those */
    uint64_t after_last_failure; /* one more than the latest failed episode's number, or 0 */
    int64_t last_event;          /* the current episode's latest flag event, or 0 */
    double peak_penetration_m;   /* peaks are over all episodes, and NaN if there is none */
    double peak_limit_m;         /* what that peak's pair was held to */
    double peak_lean_ratio;
    double peak_wall_penetration_m;
};

struct tally_block {
    uint32_t first;
    uint32_t count;
    struct tally tallies[TALLY_BLOCK_WORLDS];
};

/* Reads the block that holds `world`. */
void tally_block_load(struct db *db, const struct run *run, uint32_t world,
                      struct tally_block *out);

/* The blocks that a commit changes for one run. Starts as {0}. */
struct tally_changes {
    struct table block_at;
    struct buf blocks;
};

/* Stale after the next call; NULL without memory. */
struct tally *tally_change(struct db *db, const struct run *run, struct tally_changes *changes,
                           uint32_t world);
/* Writes the blocks and empties `changes`. */
void tally_save(struct db *db, const struct run *run, struct tally_changes *changes);
void tally_changes_free(struct tally_changes *changes);
