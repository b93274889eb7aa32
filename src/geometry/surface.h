/* Where a point's path goes into and out of a solid that is not convex: a heightfield or an SDF. */
#pragma once

#include "geometry/mesh_parts.h"
#include "geometry/shape.h"

struct surface_hit {
    double t;          /* along the path, from 0 to 1 */
    struct vec normal; /* outward */
    bool enters;
};

/* Starts as {0}. */
struct surface_hits {
    bool any;
    struct surface_hit first;
    struct surface_hit last;
};

/* One end of the path of a geom's middle, in the solid's frame. */
struct surface_point {
    struct vec pos;
    /* How far the geom rises above it. A heightfield still pushes up what pokes into its base. */
    double rise_m;
};

struct surface_hits surface_find_hits(const struct shape *shape, struct surface_point from,
                                      struct surface_point to);

/* The cell, out of the `points - 1` across a heightfield, that is nearest to a coordinate. */
uint32_t heightfield_cell(double at_m, double half_m, uint32_t points);
/* One of a cell's two triangles, split as MuJoCo does. `half` 0 is the one on the side of +x. */
struct triangle heightfield_triangle(const struct heightfield *field, uint32_t row, uint32_t column,
                                     int half);
