/* How far apart two geoms are, and how far the engine's collider for their shapes takes them to be.
 */
#pragma once

#include <mujoco/mujoco.h>
#include <stdbool.h>

/* These use `data`'s stack, and change nothing else in it. */

bool distance_has_collider(const mjModel *model, int a, int b);
/* Signed, between the surfaces. NaN if MuJoCo cannot measure it. */
double distance_surface_m(const mjModel *model, mjData *data, int a, int b);
/* How deep they overlap, or 0. Cheaper than the above. */
double distance_overlap_m(const mjModel *model, mjData *data, int a, int b);
/* Whether their bounding spheres come within `reach_m`. A plane stands for itself. */
bool distance_bounds_within(const mjModel *model, const mjData *data, int a, int b, double reach_m);

/* Whether the collider for their shapes goes by something other than the surface distance. */
bool distance_collider_is_rough(const mjModel *model, int a, int b);
/* The nearest point that the collider finds within `detection_m`, or infinity. */
double distance_by_collider_m(const mjModel *model, mjData *data, int a, int b, double detection_m);
