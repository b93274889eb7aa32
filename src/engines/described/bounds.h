/*
 * Finds geoms that have outgrown their collision bounds. MuJoCo works those out when it compiles a
 * model, and skips any pair whose bounds do not meet. So a geom that is enlarged, moved or given
 * masks afterwards makes no contacts outside the old ones. The function is pure.
 */
#pragma once

#include "engines/described/arrays.h"
#include "geometry/shape.h"

enum bound {
    BOUND_NONE,
    BOUND_RADIUS, /* geom_rbound */
    BOUND_BOX,    /* geom_aabb */
    BOUND_TREE,   /* the geom's leaf in bvh_aabb, which lies in its body's inertial frame */
    BOUND_LEAF,   /* it has no such leaf, since it had no masks when the tree was built */
    BOUND_MASKS,  /* body_contype and body_conaffinity, which should hold the geom's bits */
};

struct stale_bound {
    enum bound bound; /* the one that falls furthest short */
    double excess_m;  /* how far the geom sticks out of it; infinite where it is left out whole */
};

/*
 * `shapes` and `out` have an entry for each geom. Only the masks are checked for a plane, and a
 * bound that the model does not describe is taken to hold. Rounding can give an excess of a
 * millionth of the geom's size, so look for more than that.
 */
void bounds_find_stale(const struct model_arrays *model, uint32_t world, const struct shape *shapes,
                       struct stale_bound *out);
