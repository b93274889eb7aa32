/* Convex solids, known by their furthest point along any direction, and the gap between two. */
#pragma once

#include "geometry/shape.h"
#include "geometry/vec.h"

/* A skeleton with `radius_m` all round it: a sphere is a point, and a capsule a segment. */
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
struct gap {
    double distance_m;
    struct vec normal;
};

/* A bounded shape (an SDF's hull), with about `shrink_m` taken off all round. */
struct convex convex_of_shape(const struct shape *shape, const struct pose *pose, double shrink_m);
/* The one point in its middle. */
struct convex convex_middle(const struct shape *shape, const struct pose *pose);
/* Borrows the points. */
struct convex convex_of_points(const struct vec *points, uint32_t count);

/* The skeleton's furthest point along a direction, in the world. */
struct vec convex_skeleton_support(const struct convex *convex, struct vec direction);
/* The solid's, along a unit direction. */
struct vec convex_support(const struct convex *convex, struct vec direction);
/* How far apart the two are along a unit normal. */
double convex_gap_along_m(const struct convex *a, const struct convex *b, struct vec normal);

/*
 * The gap, never overstated (gjk.c). False where the skeletons overlap. `out->normal` goes in as a
 * guess, which may be zero.
 */
bool convex_find_gap(const struct convex *a, const struct convex *b, double tolerance_m,
                     struct gap *out);
/* The shortest way out of an overlap (epa.c). Its depth is no less than `*least_depth_m`. */
struct gap convex_find_way_out(const struct convex *a, const struct convex *b, double tolerance_m,
                               double *least_depth_m);
/* Whichever of those two applies. */
struct gap convex_signed_gap(const struct convex *a, const struct convex *b, double tolerance_m);
