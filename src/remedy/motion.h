/*
 * How a run moved, in a few numbers for each body, so that runs at different steps can be compared.
 * They are totals, not poses, since a chaotic system never takes the same path twice.
 */
#pragma once

#include "engines/described/arrays.h"
#include "geometry/vec.h"

/* A perturbed start changes velocities and fixed controls by up to this share of themselves. It
 * also adds up to this many widths or radians a second, so that what was at rest is jogged. */
#define MOTION_PERTURBATION 0.03

struct body_motion {
    double travel_m[2]; /* of its centre of mass, in the early and the late part of the run */
    double turn_rad[2];
    struct vec end_m;
};

/* Starts as {0}, and owns `bodies`. */
struct motion {
    struct body_motion *bodies;
    size_t body_count;
    double seconds;
};

/* Where a run is furthest from its reference. A `share` of up to 1 is within what is allowed. */
struct deviation {
    double share;
    uint32_t body;
    const char *what; /* "travels", "turns" or "ends" */
    const char *unit;
    double amount;    /* for "ends", the distance between the two */
    double reference; /* NaN for "ends" */
};

/* For a run of so many seconds. False without memory. */
bool motion_init(struct motion *motion, const struct model_arrays *model, double seconds);
/* Leaves {0}, which may be freed again. */
void motion_free(struct motion *motion);
/* Adds the step that began `t_s` into the run, and has just been taken. */
void motion_add_step(struct motion *motion, const struct model_arrays *model,
                     const struct data_arrays *data, double t_s, double dt_s);

/* The length by which a body's moves are called large or small. It is never 0. */
double motion_scale_m(const struct model_arrays *model, int64_t body);
/*
 * `runs[0]` has the reference's start. The rest have perturbed starts, and their scatter shows how
 * much of a difference is chance.
 */
struct deviation motion_deviation(const struct motion *runs, size_t run_count,
                                  const struct motion *reference, const struct model_arrays *model);
