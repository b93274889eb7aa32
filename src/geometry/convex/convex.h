/*
 * Convex solids, each known only by its furthest point along any direction (its support), and the
 * distance between two of them. A convex is a plain value that borrows its points. The functions
 * allocate nothing, and may be called from any thread.
 */
#pragma once

#include "geometry/shape.h"
#include "geometry/vec.h"

/* A skeleton with `radius_m` all round it: a sphere's is a point, and a capsule's a segment. */
struct convex {
    enum shape_kind kind; /* of the skeleton: a box, ellipsoid, cylinder, or a mesh of `points` */
    struct vec size;      /* for points, the factors that scale them about `centre` */
    struct vec centre;
    const struct vec *points;
    uint32_t point_count;
    double radius_m;
    struct pose pose;
};

/* Moving `a` along `normal` takes it away from `b`. The distance is negative in an overlap. */
struct separation {
    double distance_m;
    struct vec normal;
};

/* A bounded shape (for an SDF, its hull), with about `shrink_m` taken off all round. */
struct convex convex_of_shape(const struct shape *shape, const struct pose *pose, double shrink_m);
/* Only the point in a shape's middle. */
struct convex convex_middle(const struct shape *shape, const struct pose *pose);
/* The hull of one or more points in the world. */
struct convex convex_of_points(const struct vec *points, uint32_t count);

/* The skeleton's furthest point along a direction, in the world. */
struct vec convex_skeleton_support(const struct convex *convex, struct vec direction);
/* The whole solid's furthest point, along a unit direction. */
struct vec convex_support(const struct convex *convex, struct vec direction);
/* How far apart the two are along a unit normal. */
double convex_distance_along_m(const struct convex *a, const struct convex *b, struct vec normal);

/*
 * How far apart two solids are, never overstated (gjk.c). False, leaving `out` alone, where their
 * skeletons overlap. `out->normal` goes in as a guess, which may be zero.
 */
bool convex_distance(const struct convex *a, const struct convex *b, double tolerance_m,
                     struct separation *out);
/* The shortest way out of an overlap (epa.c). `*least_depth_m` gets a lower bound on its depth. */
struct separation convex_penetration(const struct convex *a, const struct convex *b,
                                     double tolerance_m, double *least_depth_m);
/* Whichever of those two applies. */
struct separation convex_signed_distance(const struct convex *a, const struct convex *b,
                                         double tolerance_m);
