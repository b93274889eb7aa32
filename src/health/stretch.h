/*
 * A stretch stands for a world's frames at steps that follow one another, and that were all quiet:
 * they held nothing but contacts, and no contact raised a flag or ran a clock. Such a frame leaves
 * only its time and depth in a world, and the pair of a new peak, so a stretch holds no more.
 */
#pragma once

#include "health/judge.h"

/* Bounds how long one message can keep other connections waiting. */
#define STRETCH_MAX_STEPS 65535
/* Up to here a step's time is precise to a small part of the step. */
#define STRETCH_MAX_STEP_NUMBER (UINT64_C(1) << 40)

/* A view: it owns nothing. The judge checks every member. */
struct stretch {
    uint32_t world;
    uint32_t step_count;
    uint64_t first_step;
    const uint8_t *depths_m; /* a float for each step, at any alignment */
    uint32_t contact_count;  /* of all the steps together */
    /* The deepest contact of the first deepest step. Not read if every depth is 0. */
    uint32_t peak_a;
    uint32_t peak_b;
    double peak_thickness_m; /* its own, or NaN */
};

/*
 * Leaves the world and the totals exactly as judge_frame would after each of the frames. It refuses
 * a stretch whose deepest contact is not quiet, or that follows a gap, with ERROR_BAD_FIELD.
 */
bool judge_stretch(struct judge *judge, const struct stretch *stretch, struct error *error);
/* Refuses a count that no stretch may have. */
bool stretch_check_step_count(size_t count, struct error *error);

#define STRETCH_FRAME_BYTES (CONTACT_RECORD_BYTES + CONTACT_MAX_DETAIL_BYTES)
/* The step at `index` as a frame in `room`: the peak's pair and thickness, at that step's depth. */
struct frame stretch_frame(const struct stretch *stretch, uint32_t index, double dt_s,
                           uint8_t room[STRETCH_FRAME_BYTES]);

static inline double stretch_time_s(const struct stretch *stretch, uint32_t index, double dt_s) {
    return (double)(int64_t)(stretch->first_step + index) * dt_s;
}

static inline double stretch_depth_m(const struct stretch *stretch, uint32_t index) {
    float depth_m;
    memcpy(&depth_m, stretch->depths_m + index * sizeof depth_m, sizeof depth_m);
    return (double)depth_m + 0.0; /* the sum turns -0 into 0 */
}
