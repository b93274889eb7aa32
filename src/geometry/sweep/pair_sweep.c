#include "geometry/sweep/pair_sweep.h"

#include "geometry/convex/convex.h"
#include "geometry/sweep/surface.h"

#include <assert.h>

/* Straight paths need about three. Only a blade that spins just clear of something runs out. */
#define MAX_ADVANCES 200
/*
 * Two geoms are sunk once they overlap by this share of the thinner one's inner radius. It is less
 * than SWEEP_DEEP_SHARE, so that a pair which the caller reports as deep is always sunk.
 */
#define SUNK_SHARE 0.5
/* An overlap is glancing up to this share of the two inner radii together. */
#define GLANCING_SHARE 0.55
/*
 * How precisely a touch is found. It must be under PAIR_TOUCH_SHARE, and under what
 * SWEEP_CLEAR_SHARE lacks of SUNK_SHARE.
 */
#define TOLERANCE_SHARE 0.02
/* In `solid.shrink_m`: only the point in its middle. */
#define MIDDLE INFINITY

/* A moving geom, with `shrink_m` taken off all round. */
struct solid {
    const struct motion *motion;
    double shrink_m;
};

struct touch {
    double t;
    struct vec normal; /* the latest that was known, with or without a touch */
};

static struct convex solid_at(struct solid solid, double t) {
    const struct shape *shape = solid.motion->shape;
    struct pose pose = motion_pose(solid.motion, t);
    if (solid.shrink_m == MIDDLE) {
        return convex_middle(shape, &pose);
    }
    return convex_of_shape(shape, &pose, solid.shrink_m);
}

static double thinner_m(const struct motion *a, const struct motion *b) {
    return smaller(a->shape->inner_m, b->shape->inner_m);
}

/* The floor keeps a mesh with no thickness from needing endless precision. */
static double tolerance_m(const struct motion *a, const struct motion *b) {
    return larger(TOLERANCE_SHARE * thinner_m(a, b), 1e-7);
}

/*
 * The first touch after time 0, or the last before time 1, by conservative advancement: nothing can
 * touch before the distance has had time to close at the fastest that it could.
 */
static bool find_touch(struct solid a, struct solid b, bool backwards, struct touch *out) {
    double tolerance = tolerance_m(a.motion, b.motion);
    struct vec travel = vec_sub(a.motion->travel_m, b.motion->travel_m);
    struct separation separation = {0};
    double elapsed = 0;
    for (int i = 0; i < MAX_ADVANCES && elapsed <= 1; i++) {
        double t = backwards ? 1 - elapsed : elapsed;
        struct convex first = solid_at(a, t);
        struct convex second = solid_at(b, t);
        if (!convex_distance(&first, &second, tolerance / 4, &separation) ||
            separation.distance_m <= tolerance) {
            *out = (struct touch){t, separation.normal};
            return true;
        }
        double closing_m = vec_dot(travel, separation.normal) * (backwards ? 1 : -1) +
                           motion_sway_along_m(a.motion, separation.normal) +
                           motion_sway_along_m(b.motion, separation.normal);
        if (!(closing_m > 0)) {
            break;
        }
        elapsed += (separation.distance_m - tolerance / 2) / closing_m;
    }
    *out = (struct touch){0, separation.normal};
    return false;
}

static bool ever_touch(struct solid a, struct solid b) {
    struct touch touch;
    return find_touch(a, b, false, &touch);
}

static enum depth_class find_depth(const struct motion *a, const struct motion *b) {
    const struct motion *thin = b;
    const struct motion *thick = a;
    if (a->shape->inner_m < b->shape->inner_m) {
        thin = a;
        thick = b;
    }
    double half_m = PAIR_PIERCED_SHARE * thick->shape->inner_m;
    struct solid middle = {thin, MIDDLE};
    if (ever_touch(middle, (struct solid){thick, half_m})) {
        return DEPTH_CORE;
    }
    if (ever_touch(middle, (struct solid){thick, 0})) {
        struct solid inside = {thick, thin->shape->inner_m};
        if (inside.shrink_m < half_m && ever_touch(middle, inside)) {
            return DEPTH_BURIED;
        }
        return DEPTH_MIDDLE;
    }
    if (ever_touch((struct solid){thin, 0}, (struct solid){thick, half_m})) {
        return DEPTH_PIERCED;
    }
    return DEPTH_SUNK;
}

/*
 * Two geoms that overlap from the start are taken to have come in by the shortest way out. If the
 * opposite way is nearly as short, as in the middle of a wall, the normal is left unknown.
 */
static void guess_way_in(struct solid a, struct solid b, struct pair_overlap *out) {
    struct convex first = solid_at(a, 0);
    struct convex second = solid_at(b, 0);
    struct separation separation =
        convex_signed_distance(&first, &second, tolerance_m(a.motion, b.motion));
    double other_way_m = convex_distance_along_m(&first, &second, vec_scale(separation.normal, -1));
    out->in_depth_m = -separation.distance_m;
    out->normal_in = other_way_m < 1.25 * separation.distance_m ? separation.normal : vec_all(0);
}

/*
 * An overlap starts and ends where the two are sunk, not where they touch. A box that slides on a
 * tiled floor first touches each tile at its side, but sinks in and comes out at the top.
 */
static bool sweep_convex(const struct motion *a, const struct motion *b, bool ongoing,
                         struct pair_overlap *out) {
    assert(a->shape->kind != SHAPE_HEIGHTFIELD && b->shape->kind != SHAPE_HEIGHTFIELD);
    struct solid first = {a, SUNK_SHARE * thinner_m(a, b)};
    struct solid second = {b, 0};
    struct touch in = {0};
    if (!ongoing) {
        if (!find_touch(first, second, false, &in)) {
            return false;
        }
        out->t_in = in.t;
        out->normal_in = in.normal;
        if (in.t == 0) {
            guess_way_in(first, second, out);
        }
    }
    struct touch exit = {0};
    find_touch(first, second, true, &exit);
    out->t_out = exit.t;
    out->normal_out = exit.normal;
    out->goes_on = exit.t == 1;
    out->depth = find_depth(a, b);
    if (out->depth < DEPTH_CORE) {
        out->is_glancing = !ever_touch((struct solid){a, GLANCING_SHARE * a->shape->inner_m},
                                       (struct solid){b, GLANCING_SHARE * b->shape->inner_m});
    }
    return true;
}

/* Where the middle of `point` is at time `t`, as seen from `frame`. */
static struct surface_point middle_in(const struct motion *point, const struct motion *frame,
                                      double t) {
    struct pose pose = motion_pose(frame, t);
    struct vec up = mat_column(pose.mat, 2);
    struct convex middle = solid_at((struct solid){point, MIDDLE}, t);
    struct convex body = solid_at((struct solid){point, 0}, t);
    struct vec pos = convex_support(&middle, up);
    return (struct surface_point){pose_to_local(&pose, pos),
                                  vec_dot(vec_sub(convex_support(&body, up), pos), up)};
}

static struct vec hit_normal(const struct motion *solid, struct surface_hit hit, double sign) {
    struct pose pose = motion_pose(solid, hit.t);
    return vec_scale(mat_to_world(pose.mat, hit.normal), sign);
}

/* Follows the middle of `point` through a solid that is not convex. `sign` is -1 if that is `a`. */
static bool sweep_surface(const struct motion *point, const struct motion *solid, double sign,
                          bool ongoing, struct pair_overlap *out) {
    struct surface_hits hits =
        surface_find_hits(solid->shape, middle_in(point, solid, 0), middle_in(point, solid, 1));
    out->depth = DEPTH_PIERCED;
    out->goes_on = !hits.any || hits.last.enters;
    if (hits.any && hits.first.enters) {
        out->t_in = hits.first.t;
        out->normal_in = hit_normal(solid, hits.first, sign);
    }
    if (!out->goes_on) {
        out->t_out = hits.last.t;
        out->normal_out = hit_normal(solid, hits.last, sign);
    }
    return hits.any || ongoing;
}

/*
 * Whether `shape` has to be followed by its triangles, and not as a convex solid. An SDF's hull
 * will do against a geom that is too wide for any hole that the SDF could have.
 */
static bool needs_surface(const struct shape *shape, const struct shape *other) {
    if (shape->kind != SHAPE_SDF || other->kind == SHAPE_HEIGHTFIELD) {
        return shape->kind == SHAPE_HEIGHTFIELD;
    }
    if (other->kind == SHAPE_SDF) {
        return shape->outer_m >= other->outer_m;
    }
    const double *size = other->size;
    double median_m = larger(smaller(size[0], size[1]), smaller(larger(size[0], size[1]), size[2]));
    return median_m < shape->outer_m;
}

bool pair_sweep(const struct motion *a, const struct motion *b, bool ongoing,
                struct pair_overlap *out) {
    assert(a->shape->kind != SHAPE_PLANE && b->shape->kind != SHAPE_PLANE);
    *out = (struct pair_overlap){.t_out = 1};
    if (needs_surface(b->shape, a->shape)) {
        return sweep_surface(a, b, 1, ongoing, out);
    }
    if (needs_surface(a->shape, b->shape)) {
        return sweep_surface(b, a, -1, ongoing, out);
    }
    return sweep_convex(a, b, ongoing, out);
}
