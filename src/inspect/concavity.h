/* How far a mesh falls short of the convex hull that it collides as. */
#pragma once

#include <mujoco/mujoco.h>

struct concavity {
    double volume_ratio; /* hull over mesh; NaN for a mesh that is not closed */
    double standoff_m;   /* the furthest that the hull was found to lie from the mesh */
};

/* A mesh without a hull reads as convex. */
struct concavity concavity_of(const mjModel *model, int mesh);
/* From a point in the mesh's frame to its nearest triangle. */
double concavity_distance_m(const mjModel *model, int mesh, const double point[3]);
