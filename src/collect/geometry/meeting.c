#include "collect/geometry/meeting.h"

#include "collect/geometry/convex.h"
#include "collect/geometry/surface.h"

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
    struct vec normal; /* zero if they overlapped from the start */
};

static struct convex solid_at(struct solid solid, double t) {
    const struct shape *shape = solid.motion->shape;
    struct pose pose = motion_pose(solid.motion, t);
    return solid.shrink_m == MIDDLE ? convex_middle(shape, &pose)
                                    : convex_of_shape(shape, &pose, solid.shrink_m);
}

static double thinner_m(const struct motion *a, const struct motion *b) {
    return lesser(a->shape->inner_m, b->shape->inner_m);
}

/* The floor keeps a mesh with no thickness from needing endless precision. */
static double tolerance_m(const struct motion *a, const struct motion *b) {
    return greater(TOLERANCE_SHARE * thinner_m(a, b), 1e-7);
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
            return false;
        }
        elapsed += (gap.distance_m - tolerance / 2) / closing_m;
    }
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
    if (ever_touch(middle, (struct solid){thick, 0})) {
        struct solid inside = {thick, lesser(thin->shape->inner_m, half_m)};
        return ever_touch(middle, inside) ? DEPTH_BURIED : DEPTH_PIERCED;
    }
    bool pierced = ever_touch((struct solid){thin, 0}, (struct solid){thick, half_m});
    return pierced ? DEPTH_PIERCED : DEPTH_SUNK;
}

static struct gap gap_at(const struct motion *a, const struct motion *b, double t) {
    struct convex first = solid_at((struct solid){a, 0}, t);
    struct convex second = solid_at((struct solid){b, 0}, t);
    return convex_signed_gap(&first, &second, tolerance_m(a, b));
}

static bool is_sunk_at_end(const struct motion *a, const struct motion *b) {
    struct convex first = convex_of_shape(a->shape, &a->end, 0);
    double depth_m = SUNK_SHARE * thinner_m(a, b);
    struct convex second = convex_of_shape(b->shape, &b->end, depth_m);
    struct gap gap = {0};
    return !convex_find_gap(&first, &second, tolerance_m(a, b), &gap) || gap.distance_m < 0;
}

/* Something that was put in the middle of a wall came from neither side. */
static bool is_in_the_middle(const struct motion *a, const struct motion *b, struct gap way_out) {
    struct convex first = solid_at((struct solid){a, 0}, 0);
    struct convex second = solid_at((struct solid){b, 0}, 0);
    double other_way_m = convex_gap_along_m(&first, &second, vec_scale(way_out.normal, -1));
    return other_way_m > 1.25 * way_out.distance_m;
}

/* Where the meeting began, or with `backwards` where it ended, and how deep they were there. */
static struct touch find_edge(const struct motion *a, const struct motion *b, bool backwards,
                              double *depth_m) {
    struct touch edge = {.t = backwards ? 1 : 0};
    struct gap gap = gap_at(a, b, edge.t);
    edge.normal = gap.normal;
    *depth_m = greater(-gap.distance_m, 0);
    if (gap.distance_m > tolerance_m(a, b)) {
        find_touch((struct solid){a, 0}, (struct solid){b, 0}, backwards, &edge);
    } else if (!backwards && gap.distance_m < 0 && is_in_the_middle(a, b, gap)) {
        edge.normal = vec_all(0);
    }
    return edge;
}

static bool meet_convex(const struct motion *a, const struct motion *b, bool ongoing,
                        struct meeting *out) {
    out->depth = find_depth(a, b);
    out->goes_on = is_sunk_at_end(a, b);
    if (!ongoing && !out->goes_on && out->depth == DEPTH_SUNK) {
        return false;
    }
    if (!ongoing) {
        struct touch in = find_edge(a, b, false, &out->in_depth_m);
        out->t_in = in.t;
        out->way_in = in.normal;
    }
    if (!out->goes_on) {
        struct touch exit = find_edge(a, b, true, &out->out_depth_m);
        out->t_out = exit.t;
        out->way_out = exit.normal;
    }
    return true;
}

static struct vec middle_in(const struct motion *point, const struct motion *frame, double t) {
    struct convex middle = solid_at((struct solid){point, MIDDLE}, t);
    struct pose pose = motion_pose(frame, t);
    return pose_to_local(&pose, convex_skeleton_support(&middle, vec_axis(2)));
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
    double median_m = greater(lesser(size[0], size[1]), lesser(greater(size[0], size[1]), size[2]));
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
