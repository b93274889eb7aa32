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
