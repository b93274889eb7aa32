/* How far a mesh falls short of the convex hull that it collides as. These only read the model. */
#pragma once

#include "inspect/scene.h"

struct concavity {
    double volume_ratio; /* hull over mesh; NaN for a mesh that is not closed */
    double standoff_m;   /* the furthest that the hull was found to lie from the mesh */
};

/* A mesh without a hull reads as convex. */
struct concavity concavity_of(const struct model_arrays *model, int mesh);
/* From a point in the mesh's frame to its nearest triangle. */
double concavity_distance_m(const struct model_arrays *model, int mesh, struct vec point);
