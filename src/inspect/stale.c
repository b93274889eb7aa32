#include "inspect/stale.h"

#include "engines/described/rotation.h"
#include "inspect/words.h"

#include <assert.h>
#include <stdlib.h>

/* An excess counts from this length, or from this share of a small geom's radius. */
#define LEAST_EXCESS_M 0.001
#define LEAST_SHARE 0.02
/* Mesh vertices are floats, so a very large geom's bounds are only this exact. */
#define ROUNDING_SHARE 1e-5

static struct shape shape_of(const struct scene *scene, const struct shape *assets, int geom) {
    enum shape_kind kind = geom_kind(scene, geom);
    double numbers[6];
    if (kind != SHAPE_MESH && kind != SHAPE_SDF && kind != SHAPE_HEIGHTFIELD) {
        array_reals(&scene->model.geom_size, 0, (size_t)geom, 3, numbers);
        return shape_primitive(kind, numbers);
    }
    if (assets) {
        return assets[geom];
    }
    /* This lies inside all the bounds that the compiler gave it. */
    array_reals(&scene->model.geom_aabb, 0, (size_t)geom, 6, numbers);
    for (int axis = 0; axis < 3; axis++) {
        numbers[axis] = larger(numbers[3 + axis] - fabs(numbers[axis]), 0);
    }
    return shape_primitive(SHAPE_ELLIPSOID, numbers);
}

/* MuJoCo ignores an edit to a frame that it compiled as the same as its body's. */
static bool lies_as_the_model_says(const struct scene *scene, int geom, double radius_m) {
    const struct model_arrays *model = &scene->model;
    int body = geom_body(scene, geom);
    struct pose inertial = {0};
    struct pose own = {0};
    array_reals(&model->body_ipos, 0, (size_t)body, 3, inertial.pos);
    array_reals(&model->geom_pos, 0, (size_t)geom, 3, own.pos);
    rotation_from_quats(&model->body_iquat, 0, (uint32_t)body, inertial.mat);
    rotation_from_quats(&model->geom_quat, 0, (uint32_t)geom, own.mat);
    struct pose said = pose_in_frame(&inertial, &own);
    array_reals(&scene->data.xipos, 0, (size_t)body, 3, inertial.pos);
    array_reals(&scene->data.ximat, 0, (size_t)body, 9, inertial.mat);
    own = geom_pose(&scene->data, geom);
    struct pose found = pose_in_frame(&inertial, &own);
    double apart_m = vec_length(vec_sub(vec_of(said.pos), vec_of(found.pos)));
    for (int i = 0; i < 9; i++) {
        apart_m = larger(apart_m, radius_m * fabs(said.mat[i] - found.mat[i]));
    }
    return apart_m < LEAST_SHARE * radius_m;
}

static struct stale_bound weigh(const struct scene *scene, int geom, const struct shape *shape,
                                struct stale_bound stale) {
    double radius_m = geom_radius_m(scene, geom);
    double least_m =
        larger(smaller(LEAST_EXCESS_M, LEAST_SHARE * radius_m), ROUNDING_SHARE * radius_m);
    if (!(stale.excess_m > least_m)) {
        return (struct stale_bound){BOUND_NONE, 0};
    }
    /* Every pair faces the radius, so that is named first. */
    if (shape->kind != SHAPE_PLANE && shape->outer_m - radius_m > least_m) {
        return (struct stale_bound){BOUND_RADIUS, shape->outer_m - radius_m};
    }
    if (stale.bound == BOUND_TREE && !lies_as_the_model_says(scene, geom, radius_m)) {
        return (struct stale_bound){BOUND_NONE, 0};
    }
    return stale;
}

struct stale_bound *stale_find(const struct scene *scene, const struct shape *assets) {
    struct shape *shapes = calloc((size_t)scene->geom_count + 1, sizeof *shapes);
    struct stale_bound *stale = calloc((size_t)scene->geom_count + 1, sizeof *stale);
    if (!shapes || !stale) {
        free(shapes);
        free(stale);
        return NULL;
    }
    for (int geom = 0; geom < scene->geom_count; geom++) {
        shapes[geom].kind = SHAPE_PLANE; /* which is not measured */
        if (collision_takes_part(&scene->filter, &scene->switches, geom)) {
            shapes[geom] = shape_of(scene, assets, geom);
        }
    }
    bounds_find_stale(&scene->model, 0, shapes, stale);
    for (int geom = 0; geom < scene->geom_count; geom++) {
        stale[geom] = weigh(scene, geom, &shapes[geom], stale[geom]);
    }
    free(shapes);
    return stale;
}

static bool either_has_several(const struct array *counts, int a, int b) {
    return int_at(counts, a) > 1 || int_at(counts, b) > 1;
}

bool stale_has_a_say(const struct scene *scene, enum bound bound, int geom, int other) {
    const struct model_arrays *model = &scene->model;
    if (bound == BOUND_NONE || bound == BOUND_RADIUS) {
        return bound == BOUND_RADIUS;
    }
    if (collision_explicit_pair(&scene->filter, geom, other) != TABLE_NONE) {
        return false;
    }
    int a = geom_body(scene, geom);
    int b = geom_body(scene, other);
    if (bound == BOUND_MASKS) {
        return !collision_masks_match(
            int_at(&model->body_contype, a), int_at(&model->body_conaffinity, a),
            int_at(&model->body_contype, b), int_at(&model->body_conaffinity, b));
    }
    /* The rest belong to the mid phase, where two leaves are tested by their geoms' own boxes. */
    if (scene_disables(scene, scene->engine->disable_midphase)) {
        return false;
    }
    if (bound == BOUND_TREE) {
        return either_has_several(&model->body_bvhnum, a, b);
    }
    return either_has_several(&scene->details.body_geomnum, a, b);
}

void stale_put_cause(struct buf *out, const struct scene *scene, int geom,
                     struct stale_bound stale) {
    static const char *const outgrown[] = {
        [BOUND_RADIUS] = "its bounding sphere (geom_rbound), as it was resized",
        [BOUND_BOX] = "its bounding box (geom_aabb), as it was resized",
        [BOUND_TREE] = "its box in its body's tree (bvh_aabb), as it or the body's inertial frame "
                       "was moved or resized",
    };
    assert(stale.bound != BOUND_NONE);
    buf_puts(out, geom_name(scene, geom));
    if (stale.bound == BOUND_MASKS) {
        buf_puts(out, " has mask bits that its body lacks, as it was given them");
    } else if (stale.bound == BOUND_LEAF) {
        buf_puts(out, " is missing from its body's tree of boxes, as it was given its masks");
    } else {
        buf_printf(out, " sticks %s mm out of %s", millimetres(stale.excess_m).text,
                   outgrown[stale.bound]);
    }
    buf_puts(out, " after the model was compiled");
}

void stale_put_fix(struct buf *out, enum bound bound) {
    static const char *const shortcuts[] = {
        [BOUND_RADIUS] = "compile the geom at its largest size, and only shrink it",
        [BOUND_BOX] = "compile the geom at its largest size, and only shrink it",
        [BOUND_TREE] = ("move a geom by putting it on a mocap body; <flag midphase=\"disable\"/> "
                        "also cures this, at some cost in speed"),
        [BOUND_LEAF] = "compile the geom with its masks on, and switch them off afterwards",
        [BOUND_MASKS] = "compile the geom with its masks on, and switch them off afterwards",
    };
    assert(bound != BOUND_NONE);
    buf_printf(out, "Make the change in an mjSpec and recompile, or %s", shortcuts[bound]);
    /* mj_setConst can stop with a fatal error at a geom that was compiled without masks. */
    if (bound != BOUND_LEAF && bound != BOUND_MASKS) {
        buf_puts(out, ". From MuJoCo 4.1, calling mj_setConst after the edit is enough");
    }
}
