/*
 * A geom's shape in its own frame, and how wide it is along a direction. Shapes are plain values.
 * The functions cannot fail, and may be called from any thread.
 */
#pragma once

#include "geometry/mesh.h"
#include "geometry/pose.h"

/* Capsules and cylinders lie along z. An SDF is the one kind of mesh that need not be convex. */
enum shape_kind {
    SHAPE_PLANE,
    SHAPE_HEIGHTFIELD,
    SHAPE_SPHERE,
    SHAPE_CAPSULE,
    SHAPE_ELLIPSOID,
    SHAPE_CYLINDER,
    SHAPE_BOX,
    SHAPE_MESH,
    SHAPE_SDF,
};

/* A grid of heights, centred on the origin, on top of a solid base. */
struct heightfield {
    const float *heights; /* borrowed; from 0 to 1, a row for each y */
    uint32_t rows;
    uint32_t columns;
    double size[4]; /* half of x, half of y, the height of 1, the base's depth below 0 */
};

/* A plain value, made by one of the functions below. It borrows its mesh or heightfield. */
struct shape {
    enum shape_kind kind;
    double inner_m; /* half the smallest width, a heightfield's base, or an SDF's mean thickness */
    double swing_m; /* how far turning by one radian can move its surface */
    double outer_m; /* the radius round the geom's origin that holds it */
    double size[3]; /* half the sides of a box round the origin that holds it */
    const struct mesh *mesh;
    const struct heightfield *heightfield;
};

/*
 * `size` is a sphere's radius; a capsule's or cylinder's radius and half-length; or the half-widths
 * of an ellipsoid or box. Any other kind gives a plane.
 */
struct shape shape_primitive(enum shape_kind kind, const double size[3]);
/* SHAPE_MESH or SHAPE_SDF. The widths of either are those of the convex hull. */
struct shape shape_mesh(enum shape_kind kind, const struct mesh *mesh);
/* Its `inner_m` is half the depth of the base, which is as thin as the terrain can get. */
struct shape shape_heightfield(const struct heightfield *heightfield);

/* The three widths are infinite for a plane or a heightfield. */

/* Along a unit direction in the world, for a geom that is turned by `mat`. */
double shape_width_m(const struct shape *shape, const double mat[9], const double direction[3]);
/* Exact for a primitive. For a mesh it is a real width, at most about 3% over the smallest. */
double shape_smallest_width_m(const struct shape *shape);
/* Never more than any width. */
double shape_width_bound_m(const struct shape *shape);

/*
 * Grows a box to hold the shape at `pose`, exactly. Start with `low` at infinity and `high` at
 * minus infinity. A plane adds nothing.
 */
void shape_extend_box(const struct shape *shape, const struct pose *pose, double low[3],
                      double high[3]);
