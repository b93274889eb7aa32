#include "health/world/timeline.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* 96 buckets of 2^57 ticks reach past the longest episode, even with ticks of a nanosecond. */
#define MAX_LEVEL 57

/* The nearest tick, so that rounding in a simulator's clock does not move a frame. */
static uint64_t tick_at(const struct timeline *timeline, int64_t t_ns) {
    uint64_t tick_ns = (uint64_t)timeline->tick_ns;
    return tick_ns ? ((uint64_t)t_ns + tick_ns / 2) / tick_ns : 0;
}

/* An offset has eight bits, so in a bucket of over 256 ticks it drops this many low ones. */
static int offset_shift(int level) {
    return larger(level - 8, 0);
}

static uint8_t offset_of(uint64_t tick, int level) {
    return (uint8_t)((tick & ((UINT64_C(1) << level) - 1)) >> offset_shift(level));
}

static uint64_t peak_tick(const struct timeline *timeline, int bucket) {
    if (timeline->level == 0) {
        return (uint64_t)bucket;
    }
    return (uint64_t)bucket << timeline->level | (uint64_t)timeline->offset[bucket]
                                                     << offset_shift(timeline->level);
}

static void set_open_until(struct timeline *timeline) {
    uint64_t ticks = (uint64_t)(timeline->count + 1) << timeline->level;
    int64_t end_ns = 0;
    if (timeline->tick_ns == 0) {
        timeline->open_until_ns = 1;
    } else if (__builtin_mul_overflow(ticks, timeline->tick_ns, &end_ns)) {
        timeline->open_until_ns = INT64_MAX;
    } else {
        timeline->open_until_ns = end_ns - timeline->tick_ns / 2;
    }
}

void timeline_start(struct timeline *timeline, int64_t tick_ns) {
    timeline->tick_ns = tick_ns;
    timeline->level = timeline->count = 0;
    timeline->open_peak_ns = 0;
    timeline->open_depth_m = TIMELINE_EMPTY;
    set_open_until(timeline);
}

static void merge_neighbours(struct timeline *timeline) {
    int count = timeline->count;
    if (timeline->level == 0) {
        memset(timeline->offset, 0, sizeof timeline->offset);
    }
    /* The side that is kept becomes the offset's top bit. A full offset drops its lowest for it. */
    int top_bit = smaller(timeline->level, 8);
    int dropped = timeline->level >= 8;
    for (int left = 0; left < count; left += 2) {
        int side = left + 1 < count && timeline->depth_m[left + 1] > timeline->depth_m[left];
        timeline->offset[left / 2] =
            (uint8_t)((side << top_bit | timeline->offset[left + side]) >> dropped);
        timeline->depth_m[left / 2] = timeline->depth_m[left + side];
    }
    timeline->count = (uint8_t)((count + 1) / 2);
    timeline->level++;
}

static void close_bucket(struct timeline *timeline, uint64_t deepest_tick) {
    assert(timeline->count < TIMELINE_BUCKETS);
    timeline->depth_m[timeline->count] = (float)smaller(timeline->open_depth_m, FLT_MAX);
    timeline->offset[timeline->count++] = offset_of(deepest_tick, timeline->level);
    timeline->open_depth_m = TIMELINE_EMPTY;
}

void timeline_advance(struct timeline *timeline, int64_t t_ns) {
    if (timeline->tick_ns == 0) {
        timeline->tick_ns = t_ns;
    }
    close_bucket(timeline, tick_at(timeline, timeline->open_peak_ns));
    uint64_t tick = tick_at(timeline, t_ns);
    while (tick >> timeline->level >= TIMELINE_BUCKETS) {
        merge_neighbours(timeline);
    }
    /* The last merge always leaves this tick in a bucket of its own. */
    while (timeline->count < tick >> timeline->level) {
        timeline->offset[timeline->count] = 0;
        timeline->depth_m[timeline->count++] = TIMELINE_EMPTY;
    }
    set_open_until(timeline);
}

bool timeline_keeps_to_ticks(const struct timeline *timeline, int64_t first_ns, int64_t last_ns,
                             uint32_t count) {
    uint64_t tick_ns = (uint64_t)timeline->tick_ns;
    uint64_t first_tick = tick_at(timeline, first_ns);
    /* Unsigned, so a time that is too early wraps round and fails too. */
    uint64_t first_off_ns = (uint64_t)first_ns + tick_ns / 4 - first_tick * tick_ns;
    uint64_t last_off_ns = (uint64_t)last_ns + tick_ns / 4 - (first_tick + count - 1) * tick_ns;
    return larger(first_off_ns, last_off_ns) <= tick_ns / 2;
}

static float depth_at(const uint8_t *depths_m, uint32_t index) {
    float depth_m;
    memcpy(&depth_m, depths_m + index * sizeof depth_m, sizeof depth_m);
    return fabsf(depth_m); /* for -0 */
}

/* While a bucket is one tick, each check is a whole bucket. Returns how many there was room for. */
static uint32_t append_buckets(struct timeline *timeline, const uint8_t *depths_m, uint32_t count) {
    count = smaller(count, (uint32_t)(TIMELINE_BUCKETS - timeline->count));
    float *buckets_m = timeline->depth_m + timeline->count;
    for (uint32_t i = 0; i < count; i++) {
        buckets_m[i] = depth_at(depths_m, i);
    }
    timeline->count += (uint8_t)count;
    return count;
}

uint32_t timeline_note_ticks(struct timeline *timeline, int64_t first_ns, const uint8_t *depths_m,
                             uint32_t count) {
    uint64_t first_tick = tick_at(timeline, first_ns);
    assert(count > 0 && first_tick >> timeline->level == timeline->count);
    uint32_t deepest = count;
    for (uint32_t at = 0;;) {
        uint64_t end = ((uint64_t)(timeline->count + 1) << timeline->level) - first_tick;
        double deepest_m = timeline->open_depth_m;
        for (; at < smaller(end, count); at++) {
            double depth_m = depth_at(depths_m, at);
            deepest = depth_m > deepest_m ? at : deepest;
            deepest_m = larger(depth_m, deepest_m);
        }
        timeline->open_depth_m = deepest_m;
        if (at == count) {
            set_open_until(timeline);
            return deepest;
        }
        close_bucket(timeline, deepest < count ? first_tick + deepest
                                               : tick_at(timeline, timeline->open_peak_ns));
        if (timeline->level == 0) {
            at += append_buckets(timeline, depths_m + at * sizeof(float), count - at - 1);
        }
        if (timeline->count == TIMELINE_BUCKETS) {
            merge_neighbours(timeline);
        }
    }
}

bool timeline_resume(struct timeline *timeline, int64_t t_ns) {
    if (timeline->tick_ns < 0 || timeline->level > MAX_LEVEL ||
        (timeline->tick_ns == 0 && t_ns > 0) || timeline->open_peak_ns < 0 ||
        timeline->open_peak_ns > t_ns ||
        tick_at(timeline, t_ns) >> timeline->level != timeline->count) {
        return false;
    }
    set_open_until(timeline);
    return true;
}

/* The decimal that the float stands for: 0.0187, not 0.018699999898672104. */
static double widen(float value) {
    char text[32];
    snprintf(text, sizeof text, "%.6g", (double)value);
    return strtod(text, NULL);
}

int timeline_points(const struct timeline *timeline, struct timeline_point peak,
                    struct timeline_point out[TIMELINE_BUCKETS]) {
    uint64_t peak_bucket = tick_at(timeline, peak.t_ns) >> timeline->level;
    int count = 0;
    for (int bucket = 0; bucket < timeline->count; bucket++) {
        double depth_m = widen(timeline->depth_m[bucket]);
        if ((uint64_t)bucket == peak_bucket) {
            out[count++] = peak;
        } else if (depth_m >= 0) {
            uint64_t t_ns = peak_tick(timeline, bucket) * (uint64_t)timeline->tick_ns;
            out[count++] =
                (struct timeline_point){(int64_t)smaller(t_ns, (uint64_t)timeline->open_peak_ns),
                                        smaller(depth_m, peak.depth_m)};
        }
    }
    out[count++] = (struct timeline_point){timeline->open_peak_ns, timeline->open_depth_m};
    return count;
}
