/*
 * One world at one step: where its parts are, and how they move. A snapshot owns nothing, and goes
 * stale when the engine steps again. Nothing here allocates.
 */
#pragma once

#include "client/simhealth.h"
#include "collect/model/model_cache.h"
#include "geometry/vec.h"

struct snapshot {
    const struct model_cache *cache;
    const struct shape *shapes;
    const struct data_arrays *data;
    uint32_t world;
    struct poses poses;
    const uint32_t *rows; /* of its contacts in a pool; NULL where they are the first `row_count` */
    uint32_t row_count;
};

/* Where the world's contact number `contact` is in the engine's arrays. */
static inline uint32_t snapshot_row(const struct snapshot *snapshot, size_t contact) {
    return snapshot->rows ? snapshot->rows[contact] : (uint32_t)contact;
}

/* Whether the poses can be read in place. If not, they need room for 12 doubles a geom. */
bool snapshot_poses_in_place(const struct data_arrays *data);
/* Sets `poses` to copies in `room`. */
void snapshot_copy_poses(struct snapshot *snapshot, double *room);

/* Sets `poses` to the engine's own arrays. */
static inline void snapshot_borrow_poses(struct snapshot *snapshot) {
    const struct data_arrays *data = snapshot->data;
    snapshot->poses = (struct poses){
        .pos = array_row(&data->geom_xpos, snapshot->world, 0),
        .mat = array_row(&data->geom_xmat, snapshot->world, 0),
        .is_float = data->geom_xpos.type == ARRAY_F32,
    };
}

/* Along a unit direction. Infinite for a plane or a heightfield; for a flex, `flex_width_m`. */
double snapshot_width_m(const struct snapshot *snapshot, uint32_t part, const double direction[3],
                        double flex_width_m);

/*
 * Two parts' nearest or deepest point, from their shapes and poses alone. `dist_m` is NaN for a
 * pair that cannot be measured so: one with a flex or an SDF, or with no bounded shape.
 */
simhealth_contact snapshot_measure(const struct snapshot *snapshot, uint32_t a, uint32_t b);

/* Rigid motion: the point p moves at `linear` + `angular` x p. */
struct twist {
    struct vec angular;
    struct vec linear;
};

/* Of a point in the world. */
static inline struct vec twist_velocity(const struct twist *twist, struct vec point) {
    return vec_add(twist->linear, vec_cross(twist->angular, point));
}

/* How a contact's first part moves, less its second. False where that is not known. */
bool snapshot_relative_motion(const struct snapshot *snapshot, uint32_t row, uint32_t a, uint32_t b,
                              struct twist *out);
/* Of a geom's origin. False where that is not known, as for what a mocap body carries. */
bool snapshot_geom_velocity(const struct snapshot *snapshot, uint32_t geom, double linear_m_s[3],
                            double angular_rad_s[3]);
