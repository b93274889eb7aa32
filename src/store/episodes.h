/* Finding one episode, ended or still going. */
#pragma once

#include "store/view.h"

/* The ids that share a segment of `episodes_by_world`. Stored data depends on it. */
#define EPISODE_SEGMENT_IDS 16384

static inline int64_t episode_slot(int64_t segment, int64_t world) {
    return segment * JUDGE_MAX_WORLDS + world;
}

struct episode {
    struct world *world; /* the caller frees it */
    int64_t id;          /* 0 for one that is not in history */
    int64_t ended_us;
    enum ended_by ended_by;
};

/* `world` is NULL if there is no such episode. */
struct episode episode_load(struct view *view, int64_t id);
/*
 * The world's current episode if `number` is QUERY_ABSENT. Fails if there is no such episode; a
 * NULL `world` is then one that never had a frame.
 */
bool episode_require(struct view *view, int64_t world, int64_t number, struct episode *out);
/* Writes its members into a begun object. */
void episode_put_json(struct buf *out, struct view *view, uint32_t world,
                      const struct episode *episode);
