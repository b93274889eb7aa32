#include "geometry/meeting.h"

#include "geometry/convex.h"
#include "geometry/surface.h"

/* Straight paths need about three. Only a blade that spins just clear of something runs out. */
#define MAX_ADVANCES 200
/* Shares of the thinner geom's inner radius. Under sweep_is_deep's, so a meeting is not cut short.
 */
#define SUNK_SHARE 0.5
#define TOLERANCE_SHARE 0.02
/* In `solid.shrink_m`: only the point in its middle. */
#define MIDDLE INFINITY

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
    return solid.shrink_m == MIDDLE ? convex_middle(shape, &pose)
                                    : convex_of_shape(shape, &pose, solid.shrink_m);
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
 * touch before the gap has had time to close at the fastest that it could.
 */
static bool find_touch(struct solid a, struct solid b, bool backwards, struct touch *out) {
    double tolerance = tolerance_m(a.motion, b.motion);
    struct vec travel = vec_sub(a.motion->travel_m, b.motion->travel_m);
    struct gap gap = {0};
    double elapsed = 0;
    for (int i = 0; i < MAX_ADVANCES && elapsed <= 1; i++) {
        double t = backwards ? 1 - elapsed : elapsed;
        struct convex first = solid_at(a, t);
        struct convex second = solid_at(b, t);
        if (!convex_find_gap(&first, &second, tolerance / 4, &gap) || gap.distance_m <= tolerance) {
            *out = (struct touch){t, gap.normal};
            return true;
        }
        double closing_m = vec_dot(travel, gap.normal) * (backwards ? 1 : -1) +
                           motion_sway_along_m(a.motion, gap.normal) +
                           motion_sway_along_m(b.motion, gap.normal);
        if (!(closing_m > 0)) {
            break;
        }
        elapsed += (gap.distance_m - tolerance / 2) / closing_m;
    }
    *out = (struct touch){0, gap.normal};
    return false;
}

static bool ever_touch(struct solid a, struct solid b) {
    struct touch touch;
    return find_touch(a, b, false, &touch);
}

static enum depth_class find_depth(const struct motion *a, const struct motion *b) {
    const struct motion *thin = a->shape->inner_m < b->shape->inner_m ? a : b;
    const struct motion *thick = thin == a ? b : a;
    double half_m = thick->shape->inner_m / 2;
    struct solid middle = {thin, MIDDLE};
    if (ever_touch(middle, (struct solid){thick, half_m})) {
        return DEPTH_CORE;
    }
    if (ever_touch(middle, (struct solid){thick, 0})) {
        struct solid inside = {thick, thin->shape->inner_m};
        return inside.shrink_m < half_m && ever_touch(middle, inside) ? DEPTH_BURIED : DEPTH_MIDDLE;
    }
    bool pierced = ever_touch((struct solid){thin, 0}, (struct solid){thick, half_m});
    return pierced ? DEPTH_PIERCED : DEPTH_SUNK;
}

/* For two that overlap from the start. What was put in the middle of a wall came from no side. */
static void guess_way_in(struct solid a, struct solid b, struct meeting *out) {
    struct convex first = solid_at(a, 0);
    struct convex second = solid_at(b, 0);
    struct gap gap = convex_signed_gap(&first, &second, tolerance_m(a.motion, b.motion));
    double other_way_m = convex_gap_along_m(&first, &second, vec_scale(gap.normal, -1));
    out->in_depth_m = -gap.distance_m;
    out->way_in = other_way_m < 1.25 * gap.distance_m ? gap.normal : vec_all(0);
}

/*
 * A meeting starts and ends where they are sunk, not where they touch. What slides on a tiled floor
 * touches each tile at its side, but sinks in and comes out at the top.
 */
static bool meet_convex(const struct motion *a, const struct motion *b, bool ongoing,
                        struct meeting *out) {
    struct solid first = {a, SUNK_SHARE * thinner_m(a, b)};
    struct solid second = {b, 0};
    struct touch in = {0};
    if (!ongoing && !find_touch(first, second, false, &in)) {
        return false;
    }
    out->t_in = in.t;
    out->way_in = in.normal;
    if (!ongoing && in.t == 0) {
        guess_way_in(first, second, out);
    }
    struct touch exit = {0};
    find_touch(first, second, true, &exit);
    out->t_out = exit.t;
    out->way_out = exit.normal;
    out->goes_on = exit.t == 1;
    out->depth = find_depth(a, b);
    return true;
}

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
static bool meet_surface(const struct motion *point, const struct motion *solid, double sign,
                         bool ongoing, struct meeting *out) {
    struct surface_hits hits =
        surface_find_hits(solid->shape, middle_in(point, solid, 0), middle_in(point, solid, 1));
    out->depth = DEPTH_PIERCED;
    out->goes_on = !hits.any || hits.last.enters;
    if (hits.any && hits.first.enters) {
        out->t_in = hits.first.t;
        out->way_in = hit_normal(solid, hits.first, sign);
    }
    if (!out->goes_on) {
        out->t_out = hits.last.t;
        out->way_out = hit_normal(solid, hits.last, sign);
    }
    return hits.any || ongoing;
}

/* An SDF's hull stands in for it only against what is too wide for any hole that it could have. */
static bool needs_surface(const struct shape *shape, const struct shape *other) {
    if (shape->kind != SHAPE_SDF || other->kind == SHAPE_HEIGHTFIELD) {
        return shape->kind == SHAPE_HEIGHTFIELD;
    }
    const double *size = other->size;
    double median_m = larger(smaller(size[0], size[1]), smaller(larger(size[0], size[1]), size[2]));
    return other->kind == SHAPE_SDF ? shape->outer_m >= other->outer_m : median_m < shape->outer_m;
}

bool meeting_find(const struct motion *a, const struct motion *b, bool ongoing,
                  struct meeting *out) {
    *out = (struct meeting){.t_out = 1};
    if (needs_surface(b->shape, a->shape)) {
        return meet_surface(a, b, 1, ongoing, out);
    }
    if (needs_surface(a->shape, b->shape)) {
        return meet_surface(b, a, -1, ongoing, out);
    }
    return meet_convex(a, b, ongoing, out);
}
