/*
 * Where a point's straight path goes into and out of a solid that is not convex: a heightfield or
 * an SDF. The function is pure and cannot fail.
 */
#pragma once

#include "geometry/shape.h"
#include "geometry/vec.h"

struct surface_hit {
    double t;          /* along the path, from 0 to 1 */
    struct vec normal; /* outward */
    bool enters;
};

struct surface_hits {
    bool any; /* if not, the rest is zero */
    struct surface_hit first;
    struct surface_hit last;
};

/* One end of the path of a geom's middle, in the solid's frame. */
struct surface_point {
    struct vec pos;
    /*
     * How far the geom's top is above `pos`. A geom has left by the bottom of a heightfield only
     * once its top has, because until then the terrain can still push it back up.
     */
    double rise_m;
};

/* The earliest and latest places where the path passes through the surface. */
struct surface_hits surface_find_hits(const struct shape *shape, struct surface_point from,
                                      struct surface_point to);
