#include "collect/gauges/sizes.h"

#include "engines/described/rotation.h"

/* Geoms are in the order of their bodies. */
static size_t first_geom(const struct model_arrays *model, int64_t body) {
    size_t low = 0;
    size_t high = model->geom_bodyid.rows;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (array_integer(&model->geom_bodyid, 0, middle, 0) < body) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static double size_of_geoms_m(const struct model_arrays *model, int64_t body) {
    struct vec centre = vec_in(&model->body_ipos, (size_t)body);
    double reach_m = 0;
    for (size_t geom = first_geom(model, body);
         array_integer_or(&model->geom_bodyid, 0, (int64_t)geom, -1) == body; geom++) {
        double away_m = vec_length(vec_sub(vec_in(&model->geom_pos, geom), centre));
        reach_m = larger(reach_m, away_m + array_real(&model->geom_rbound, 0, geom, 0));
    }
    return 2 * reach_m;
}

/* The length of a thin rod with the same mass and inertia. */
static double size_of_inertia_m(const struct model_arrays *model, int64_t body) {
    double mass_kg = array_real_or(&model->body_mass, 0, body, 0);
    if (!(mass_kg > 0) || !array_has(&model->body_inertia)) {
        return 0;
    }
    struct vec moments = vec_in(&model->body_inertia, (size_t)body);
    return sqrt(6 * vec_dot(moments, vec_all(1)) / mass_kg);
}

double size_of_body_m(const struct model_arrays *model, int64_t body) {
    if ((uint64_t)body >= model->body_ipos.rows || !array_has(&model->geom_pos) ||
        !array_has(&model->geom_rbound)) {
        return 0;
    }
    /* A body without geoms is often only a frame for its first child, which is the next body. */
    int64_t bearer = body;
    double size_m = size_of_geoms_m(model, bearer);
    while (size_m == 0 && array_integer_or(&model->body_parentid, 0, bearer + 1, -1) == bearer) {
        size_m = size_of_geoms_m(model, ++bearer);
    }
    return size_m > 0 ? size_m : size_of_inertia_m(model, body);
}

double size_of_joint_m(const struct model_arrays *model, int64_t joint) {
    return size_of_body_m(model, array_integer_or(&model->jnt_bodyid, 0, joint, -1));
}
