/*
 * How a geom moved in one step: what a world remembers of its last pose (a track), and the path
 * from there to its present pose (a motion). Both are plain values. Nothing here allocates.
 */
#pragma once

#include "geometry/box_tree.h"
#include "geometry/sweep/sweep.h"

/*
 * How far a step's travel may differ from what the geom's velocity predicts before it counts as a
 * teleport, as a share of the longer of the two.
 */
#define MOTION_MISMATCH 0.35

/* All that a world keeps for a moving geom. Floats keep it to 64 bytes. */
struct track {
    double pos[3];
    float x_axis[3];
    float z_axis[3];
    float travel_m[3]; /* in the step that led here */
    float
        turn_squared; /* likewise: the squared distances that its two axes' tips moved, added up */
};

/* Time runs from 0, the previous check, to 1, the present one. */
struct motion {
    const struct shape *shape; /* borrowed from the step */
    struct pose end;
    struct vec travel_m;
    struct vec turn_rad; /* an axis in the world, as long as the angle */
    struct vec bow_m;    /* how the path curves: its final heading, less its chord */
};

/*
 * Brings the tracks of `geoms` up to date, and leaves their old values in `before`. Lists in `fast`
 * the index of each track that moved far for its geom's thickness, and returns how many. This runs
 * at every step, and for most steps it is the whole cost of the sweep.
 */
uint32_t tracks_advance(struct track *tracks, struct track *before, const uint32_t *geoms,
                        uint32_t count, const struct sweep_step *step, uint32_t *fast);
/*
 * Call after an episode's first tracks_advance, which had no earlier pose to compare with. Replaces
 * each track's travel and turn with what the geom's velocity predicts.
 */
void tracks_start(struct track *tracks, const uint32_t *geoms, uint32_t count,
                  const struct sweep_step *step);
/* Holds the whole path of a geom, as seen from a frame that drifts by `drift_m` in the step. */
struct box track_box(const struct track *track, const struct shape *shape, struct vec drift_m);

/* A geom that stayed at its present pose. */
struct motion motion_at_rest(const struct sweep_step *step, uint32_t geom);
/*
 * The path from `before` to the present pose. False for a jump that is not motion: a teleport by
 * more than `slack_m`, or a pose that is NaN. `out` is filled in either way.
 */
bool motion_since(const struct track *before, const struct sweep_step *step, uint32_t geom,
                  double slack_m, struct motion *out);
/* Where the geom was at time `t`. */
struct pose motion_pose(const struct motion *motion, double t);
/* How far a point in the world would go in a step if it were fixed to the geom. */
struct vec motion_travel_at_m(const struct motion *motion, struct vec point);
/* An upper bound on how far turning and curving move any of its surface along `direction`. */
double motion_sway_along_m(const struct motion *motion, struct vec direction);
/* The same in any direction. */
double motion_sway_m(const struct motion *motion);

/* Turns `v` about the axis `turn_rad`, by that vector's length. */
struct vec vec_turned(struct vec v, struct vec turn_rad);
