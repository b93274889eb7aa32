/*
 * What the code that writes, reads and deletes episodes must agree on. `episodes_by_world` orders
 * them by world only within a segment of ids, so that a commit writes to a few pages of it, and not
 * to one for each world.
 */
#pragma once

#include "store/sqlite/db.h"

/* The ids that share a segment. Stored data depends on it. */
#define EPISODE_SEGMENT_IDS 16384

/* The values of status, peak_depth_m, failure_flag, failure_a and failure_b. */
#define EPISODE_OUTCOME(summary)                                                                   \
    DB_INT((summary)->worst_status), DB_REAL((summary)->peak_penetration_m),                       \
        DB_INT_IF((summary)->failure_flag != FLAG_COUNT, (summary)->failure_flag),                 \
        DB_INT_IF((summary)->failure_a != PART_NONE, (summary)->failure_a),                        \
        DB_INT_IF((summary)->failure_b != PART_NONE, (summary)->failure_b)

/* The first column of `episodes_by_world`. */
static inline int64_t episode_slot(int64_t segment, int64_t world) {
    return segment * JUDGE_MAX_WORLDS + world;
}

/* Kinds of episode. Each failure's flag and pair make another. The numbers are stored. */
#define KIND_NEVER_FAILED 0
#define KIND_OTHER_FAILURES 1 /* the sample that a run's kinds share once it has too many */

/* The order of the two parts makes no difference. */
int64_t failure_kind(enum flag flag, uint32_t a, uint32_t b);
int64_t episode_kind(const struct world_summary *episode);

/* What retention needs of an episode's row. */
struct stored_episode {
    int64_t id;
    int64_t run;
    int64_t ended_us;
    enum ended_by ended_by;
    int64_t last_event;
    int64_t state_bytes;
    struct world_summary summary; /* only its numbers, worst status, seen flags and failure */
};

/* False if there is no such row. */
bool episode_load(struct db *db, int64_t id, struct stored_episode *out);
/* About what it takes in the file, with its events and index entries but not its attachments. */
int64_t episode_bytes(const struct stored_episode *episode);
/* Writes these rows again, unchanged and close together. It makes all rows stale. */
void episodes_repack(struct db *db, const int64_t *ids, size_t count);
