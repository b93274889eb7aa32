/*
 * Depth over an episode, in constant space. Time is cut into equal buckets that each keep their
 * deepest check; when they run out, neighbours merge and the buckets become twice as long.
 * A timeline is a plain value inside its world, and nothing here allocates.
 */
#pragma once

#include "base/minmax.h"

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

/* With five bytes each, this is a third of a live world and half of a stored episode. */
#define TIMELINE_BUCKETS 96
/* The depth of a bucket that has had no check. */
#define TIMELINE_EMPTY (-1.0F)

/* Times are nanoseconds since the episode's first frame. */
struct timeline {
    /* The open bucket, which is all that most checks touch. */
    int64_t open_until_ns;
    int64_t open_peak_ns;
    double open_depth_m;
    int64_t tick_ns; /* the step; 0 until it is known */
    uint8_t level;   /* a bucket is 2^level ticks */
    uint8_t count;   /* closed buckets; the open one is the next */
    float depth_m[TIMELINE_BUCKETS];
    /* Where in its bucket the peak was, to a 256th. Unset at level 0, where it can only be 0. */
    uint8_t offset[TIMELINE_BUCKETS];
};

struct timeline_point {
    int64_t t_ns;
    double depth_m;
};

/* `tick_ns` may be 0: the first interval between frames is then used. */
void timeline_start(struct timeline *timeline, int64_t tick_ns);
/* For timeline_note: closes the open bucket, and opens the one that holds `t_ns`. */
void timeline_advance(struct timeline *timeline, int64_t t_ns);
/* Whether the first and the last of `count` checks are each within a quarter of a tick of where
 * they would be if they came at every tick. */
bool timeline_keeps_to_ticks(const struct timeline *timeline, int64_t first_ns, int64_t last_ns,
                             uint32_t count);
/*
 * As timeline_note for a check at each of `count` ticks in a row, whose depths are packed floats.
 * The latest check must have been at `first_ns` too. Returns the one that is now the deepest of the
 * open bucket, for the caller to put its exact time in open_peak_ns; or `count` if none is.
 */
uint32_t timeline_note_ticks(struct timeline *timeline, int64_t first_ns, const uint8_t *depths_m,
                             uint32_t count);
/* Completes a decoded timeline. False if its members do not agree with `t_ns`, the latest time. */
bool timeline_resume(struct timeline *timeline, int64_t t_ns);
/* Gives each bucket's deepest check, and returns their count. `peak` replaces the rounded values of
 * its own bucket. */
int timeline_points(const struct timeline *timeline, struct timeline_point peak,
                    struct timeline_point out[TIMELINE_BUCKETS]);

/* What timeline_advance would do while a bucket is one tick, and `t_ns` is in the next one. That is
 * each of an episode's first frames, and it needs no division. False in any other case. */
static inline bool timeline_advance_one_tick(struct timeline *timeline, int64_t t_ns) {
    int count = timeline->count;
    if (timeline->level > 0 || count >= TIMELINE_BUCKETS - 1 || t_ns > INT64_MAX / 4 ||
        t_ns - timeline->open_until_ns >= timeline->tick_ns) {
        return false;
    }
    timeline->open_until_ns += timeline->tick_ns;
    timeline->depth_m[count] = (float)smaller(timeline->open_depth_m, FLT_MAX);
    timeline->count = (uint8_t)(count + 1);
    timeline->open_depth_m = TIMELINE_EMPTY;
    return true;
}

/* Adds a check. Times must not go back. */
static inline void timeline_note(struct timeline *timeline, int64_t t_ns, double depth_m) {
    if (t_ns >= timeline->open_until_ns && !timeline_advance_one_tick(timeline, t_ns)) {
        timeline_advance(timeline, t_ns);
    }
    /* Written to compile without a branch, which would often be mispredicted. */
    timeline->open_peak_ns = depth_m > timeline->open_depth_m ? t_ns : timeline->open_peak_ns;
    timeline->open_depth_m = larger(depth_m, timeline->open_depth_m);
}
