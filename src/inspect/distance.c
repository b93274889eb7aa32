#include "inspect/distance.h"

#include <assert.h>

/* Enough to bring a search over metres down to a micrometre. */
#define REACH_HALVINGS 24
/* How many times a reading of exactly 0 is taken again, and the step by which the geom is moved. */
#define NUDGES 24
#define NUDGE_M 1e-10

static bool has_kind(const struct scene *scene, int a, int b, enum shape_kind kind) {
    return geom_kind(scene, a) == kind || geom_kind(scene, b) == kind;
}

static bool heightfield_reads_low(const struct scene *scene, int a, int b) {
    return has_kind(scene, a, b, SHAPE_HEIGHTFIELD) &&
           scene->engine->release < RELEASE_TRUE_HEIGHTFIELDS;
}

bool distance_has_collider(const struct scene *scene, int a, int b) {
    if (geom_kind(scene, a) > geom_kind(scene, b)) {
        return distance_has_collider(scene, b, a);
    }
    return scene->engine->has_collider(scene->engine_model, a, b);
}

bool distance_collider_is_rough(const struct scene *scene, int a, int b) {
    return (geom_kind(scene, a) == SHAPE_BOX && geom_kind(scene, b) == SHAPE_BOX) ||
           has_kind(scene, a, b, SHAPE_SDF) || heightfield_reads_low(scene, a, b) ||
           scene_disables(scene, scene->engine->disable_native_ccd);
}

double distance_by_collider_m(const struct scene *scene, int a, int b, double detection_m) {
    if (geom_kind(scene, a) > geom_kind(scene, b)) {
        return distance_by_collider_m(scene, b, a, detection_m);
    }
    const struct engine *engine = scene->engine;
    assert(scene->collider_points && distance_has_collider(scene, a, b));
    int count = engine->collide(scene->engine_model, scene->engine_data, scene->collider_points, a,
                                b, detection_m);
    assert(count <= engine->collider_points);
    struct array dist = scene->data.contact.dist;
    dist.data = scene->collider_points;
    if (engine->release >= RELEASE_HAS_PRE_CONTACTS) {
        dist.row_stride = ENGINE_PRE_CONTACT_BYTES;
    }
    double nearest_m = INFINITY;
    for (int i = 0; i < count; i++) {
        nearest_m = fmin(nearest_m, real_at(&dist, i)); /* skips NaN */
    }
    return nearest_m;
}

/* Uses the native convex collider even if the model chose the older one, which cannot measure. */
static double measure_m(const struct scene *scene, int a, int b, double reach_m) {
    const struct engine *engine = scene->engine;
    int cleared = flags_clear(&scene->model.disableflags, engine->disable_native_ccd);
    double distance_m =
        engine->geom_distance(scene->engine_model, scene->engine_data, a, b, reach_m, NULL);
    flags_restore(&scene->model.disableflags, cleared);
    return distance_m;
}

/*
 * A heightfield's or an SDF's collider stops after so many points, which in a wide reach may not be
 * the nearest. So find the smallest reach that gives any.
 */
static double search_m(const struct scene *scene, int a, int b, double high_m) {
    double low_m = 0;
    double found_m = NAN;
    double reach_m = 0;
    for (int i = 0; i < REACH_HALVINGS; i++) {
        double read_m = measure_m(scene, a, b, reach_m);
        if (read_m < reach_m) {
            found_m = read_m;
            if (heightfield_reads_low(scene, a, b)) {
                found_m += 1.5 * reach_m;
            }
            high_m = reach_m;
        } else {
            low_m = reach_m;
        }
        if (high_m == 0) {
            break;
        }
        reach_m = (low_m + high_m) / 2;
    }
    return found_m;
}

/*
 * In older releases rounding now and then makes two boxes or meshes that are well apart read
 * exactly 0. Moving one of them very slightly tells that from touching.
 */
static double recheck_zero_m(const struct scene *scene, int a, int b, double reach_m) {
    double *pos = writable_row(&scene->data.geom_xpos, b);
    for (int i = 0; i < NUDGES; i++) {
        double was = pos[i % 3];
        pos[i % 3] += NUDGE_M * (i + 1);
        double distance_m = measure_m(scene, a, b, reach_m);
        pos[i % 3] = was;
        if (fabs(distance_m) > 10 * NUDGES * NUDGE_M) {
            return distance_m;
        }
    }
    return 0;
}

static struct vec offset_between(const struct data_arrays *data, int from, int to) {
    return vec_sub(vector_at(&data->geom_xpos, to), vector_at(&data->geom_xpos, from));
}

double distance_surface_m(const struct scene *scene, int a, int b) {
    double reach_m = 2 * (vec_length(offset_between(&scene->data, a, b)) + geom_radius_m(scene, a) +
                          geom_radius_m(scene, b));
    if (!distance_has_collider(scene, a, b) || !isfinite(reach_m)) {
        return NAN;
    }
    if (has_kind(scene, a, b, SHAPE_HEIGHTFIELD) || has_kind(scene, a, b, SHAPE_SDF)) {
        return search_m(scene, a, b, reach_m);
    }
    double distance_m = measure_m(scene, a, b, reach_m);
    if (distance_m == 0) {
        distance_m = recheck_zero_m(scene, a, b, reach_m);
    }
    return distance_m < reach_m ? distance_m : NAN;
}

double distance_overlap_m(const struct scene *scene, int a, int b) {
    if (!distance_bounds_within(scene, &scene->data, a, b, 0)) {
        return 0;
    }
    return -measure_m(scene, a, b, 0);
}

bool distance_bounds_within(const struct scene *scene, const struct data_arrays *data, int a, int b,
                            double reach_m) {
    if (geom_kind(scene, b) == SHAPE_PLANE) {
        return geom_kind(scene, a) == SHAPE_PLANE ||
               distance_bounds_within(scene, data, b, a, reach_m);
    }
    struct vec offset = offset_between(data, a, b);
    reach_m += geom_radius_m(scene, a) + geom_radius_m(scene, b);
    if (geom_kind(scene, a) != SHAPE_PLANE) {
        return vec_dot(offset, offset) <= reach_m * reach_m;
    }
    struct pose plane = geom_pose(data, a);
    return vec_dot(offset, mat_column(plane.mat, 2)) <= reach_m;
}
