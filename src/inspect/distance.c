#include "inspect/distance.h"

#include "engines/described/release.h"

#include <math.h>

#if mjVERSION_HEADER >= 3009000
typedef mjPreContact collider_point;
#else
typedef mjContact collider_point;
#endif

/* Enough to bring a search over metres down to a micrometre. */
#define REACH_HALVINGS 24
#define NUDGES 24
#define NUDGE_M 1e-10

static bool has_type(const mjModel *model, int a, int b, int type) {
    return model->geom_type[a] == type || model->geom_type[b] == type;
}

static mjfCollision collider_of(const mjModel *model, int a, int b) {
    int type_a = model->geom_type[a];
    int type_b = model->geom_type[b];
    return mjCOLLISIONFUNC[mjMIN(type_a, type_b)][mjMAX(type_a, type_b)];
}

static bool heightfield_reads_low(const mjModel *model, int a, int b) {
    return has_type(model, a, b, mjGEOM_HFIELD) && release_from_version(mj_version()) < RELEASE_TRUE_HEIGHTFIELDS;
}

bool distance_has_collider(const mjModel *model, int a, int b) {
    return collider_of(model, a, b) != NULL;
}

bool distance_collider_is_rough(const mjModel *model, int a, int b) {
    return (model->geom_type[a] == mjGEOM_BOX && model->geom_type[b] == mjGEOM_BOX) ||
           has_type(model, a, b, mjGEOM_SDF) || heightfield_reads_low(model, a, b) ||
           (model->opt.disableflags & mjDSBL_NATIVECCD);
}

double distance_by_collider_m(const mjModel *model, mjData *data, int a, int b,
                              double detection_m) {
    collider_point points[mjMAXCONPAIR];
    bool swap = model->geom_type[a] > model->geom_type[b];
    int count =
        collider_of(model, a, b)(model, data, points, swap ? b : a, swap ? a : b, detection_m);
    double nearest_m = INFINITY;
    for (int i = 0; i < count; i++) {
        nearest_m = fmin(nearest_m, points[i].dist);
    }
    return nearest_m;
}

/* The older convex collider, which a model may choose, does not measure distances. */
static double measure_m(const mjModel *model, mjData *data, int a, int b, double reach_m) {
    if (!(model->opt.disableflags & mjDSBL_NATIVECCD)) {
        return mj_geomDistance(model, data, a, b, reach_m, NULL);
    }
    mjModel native = *model;
    native.opt.disableflags &= ~mjDSBL_NATIVECCD;
    return mj_geomDistance(&native, data, a, b, reach_m, NULL);
}

/*
 * A heightfield's or an SDF's collider stops after so many points, which in a wide reach may not be
 * the nearest. So find the smallest reach that gives any.
 */
static double search_m(const mjModel *model, mjData *data, int a, int b, double high_m) {
    double low_m = 0;
    double found_m = NAN;
    for (int i = 0; i < REACH_HALVINGS; i++) {
        double reach_m = i == 0 ? 0 : (low_m + high_m) / 2;
        double read_m = measure_m(model, data, a, b, reach_m);
        if (read_m < reach_m) {
            found_m = heightfield_reads_low(model, a, b) ? read_m + 1.5 * reach_m : read_m;
            high_m = reach_m;
        } else {
            low_m = reach_m;
        }
        if (high_m == 0) {
            break;
        }
    }
    return found_m;
}

/*
 * In older releases rounding now and then makes two boxes or meshes that are well apart read
 * exactly 0. A nudge tells that from touching.
 */
static double recheck_zero_m(const mjModel *model, mjData *data, int a, int b, double reach_m) {
    mjtNum *pos = data->geom_xpos + 3 * b;
    for (int i = 0; i < NUDGES; i++) {
        mjtNum was = pos[i % 3];
        pos[i % 3] += NUDGE_M * (i + 1);
        double distance_m = measure_m(model, data, a, b, reach_m);
        pos[i % 3] = was;
        if (fabs(distance_m) > 10 * NUDGES * NUDGE_M) {
            return distance_m;
        }
    }
    return 0;
}

double distance_surface_m(const mjModel *model, mjData *data, int a, int b) {
    double reach_m = 2 * (mju_dist3(data->geom_xpos + 3 * a, data->geom_xpos + 3 * b) +
                          model->geom_rbound[a] + model->geom_rbound[b]);
    if (!distance_has_collider(model, a, b) || !isfinite(reach_m)) {
        return NAN;
    }
    if (has_type(model, a, b, mjGEOM_HFIELD) || has_type(model, a, b, mjGEOM_SDF)) {
        return search_m(model, data, a, b, reach_m);
    }
    double distance_m = measure_m(model, data, a, b, reach_m);
    if (distance_m == 0) {
        distance_m = recheck_zero_m(model, data, a, b, reach_m);
    }
    return distance_m < reach_m ? distance_m : NAN;
}

double distance_overlap_m(const mjModel *model, mjData *data, int a, int b) {
    return distance_bounds_within(model, data, a, b, 0) ? -measure_m(model, data, a, b, 0) : 0;
}

bool distance_bounds_within(const mjModel *model, const mjData *data, int a, int b,
                            double reach_m) {
    int first = model->geom_type[b] == mjGEOM_PLANE ? b : a;
    int second = first == a ? b : a;
    mjtNum offset[3];
    mju_sub3(offset, data->geom_xpos + 3 * second, data->geom_xpos + 3 * first);
    reach_m += model->geom_rbound[a] + model->geom_rbound[b];
    if (model->geom_type[first] != mjGEOM_PLANE) {
        return mju_dot3(offset, offset) <= reach_m * reach_m;
    }
    const mjtNum *turn = data->geom_xmat + 9 * first;
    double height_m = offset[0] * turn[2] + offset[1] * turn[5] + offset[2] * turn[8];
    return model->geom_type[second] == mjGEOM_PLANE || height_m <= reach_m;
}
