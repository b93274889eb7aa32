/* How a geom moved in one step: what is kept of its past, and its path from there to the present.
 */
#pragma once

#include "geometry/sweep.h"
#include "geometry/tree.h"

/* How far a step's travel may differ from what explains it, as a share of the longer of the two. */
#define MOTION_MISMATCH 0.35

/* All that a world keeps for a moving geom. */
struct track {
    double pos[3];
    float x_axis[3];
    float z_axis[3];
    float travel_m[3];  /* in the step that led here */
    float turn_squared; /* likewise: the squared chords of its axes, added up */
};

/* Time runs from 0, the previous check, to 1, the present one. */
struct motion {
    const struct shape *shape;
    struct pose end;
    struct vec travel_m;
    struct vec turn_rad; /* an axis in the world, as long as the angle */
    struct vec bow_m;    /* the path's final heading, less its chord */
};

/*
 * The gate that every moving geom passes at every step. Brings the tracks up to date, leaves their
 * old values in `before`, and lists the places in `geoms` of those that moved far for their
 * thickness. Returns how many it listed.
 */
uint32_t tracks_advance(struct track *tracks, struct track *before, const uint32_t *geoms,
                        uint32_t count, const struct sweep_step *step, uint32_t *fast);
/* After an episode's first tracks_advance, whose step was no motion: puts in what the velocities
 * say. */
void tracks_start(struct track *tracks, const uint32_t *geoms, uint32_t count,
                  const struct sweep_step *step);
/* Holds the whole path of a geom, as seen from a frame that drifts by `drift_m` in the step. */
struct box track_box(const struct track *track, const struct shape *shape, struct vec drift_m);

struct motion motion_at_rest(const struct sweep_step *step, uint32_t geom);
/* False for a jump that is not motion: a teleport by more than `slack_m`, or a pose that is NaN. */
bool motion_since(const struct track *before, const struct sweep_step *step, uint32_t geom,
                  double slack_m, struct motion *out);
struct pose motion_pose(const struct motion *motion, double t);
/* How far a point that it carried would go in a step. */
struct vec motion_travel_at_m(const struct motion *motion, struct vec point);
/* At least as far as turning and bowing move any of its surface in the step, along `direction`. */
double motion_sway_along_m(const struct motion *motion, struct vec direction);
/* The same in any direction. */
double motion_sway_m(const struct motion *motion);

struct vec vec_turned(struct vec v, struct vec turn_rad);
