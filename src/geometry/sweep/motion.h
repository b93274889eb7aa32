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
    float axes[3][2];  /* the first and last columns of its `mat`: the x axis, and the z axis */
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
 * Writes the `tracks` of `geoms` that follow from those `before`. Lists in `fast` the index of each
 * that moved far for its geom's thickness, and returns how many. This runs at every step, and for
 * most steps it is the whole cost of the sweep.
 */
uint32_t tracks_advance(struct track *restrict tracks, const struct track *restrict before,
                        const uint32_t *geoms, uint32_t count, const struct sweep_step *step,
                        uint32_t *restrict fast);
/*
 * Call after an episode's first tracks_advance, which had no earlier pose to compare with. Replaces
 * each track's travel and turn with what the geom's velocity predicts.
 */
void tracks_start(struct track *tracks, const uint32_t *geoms, uint32_t count,
                  const struct sweep_step *step);

/* How far a geom reached in the step that led to its track. */
struct track_reach {
    struct vec half_m; /* along the world's axes, from the straight line that its origin took */
    double swing_m;    /* about how far turning moved its surface */
    double stray_m;    /* at least how far turning and curving did */
};

struct track_reach track_reach(const struct track *track, const struct shape *shape);
/* Holds the whole path of a geom, as seen from a frame that drifts by `drift_m` in the step. */
static inline struct box track_box(const struct track *track, struct vec half_m,
                                   struct vec drift_m) {
    struct vec end = vec_of(track->pos);
    struct vec start = vec_add(vec_sub(end, vec_of_floats(track->travel_m)), drift_m);
    struct box path = box_between(start, end);
    return (struct box){vec_sub(path.low, half_m), vec_add(path.high, half_m)};
}
/*
 * A lower bound on the distance between two geoms all through the step, had they neither turned nor
 * curved. It takes a small share of the time that pair_sweep does.
 */
double tracks_least_gap_m(const struct track *a, const struct shape *shape_a, const struct track *b,
                          const struct shape *shape_b);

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
