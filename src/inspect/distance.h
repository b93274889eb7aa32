/*
 * How far apart two geoms are in a scene's data, and how far the engine's collider for their shapes
 * takes them to be. Those that return a distance call the engine, so they belong inside an
 * engine_guard. They use the data's stack, and leave everything else as it was.
 */
#pragma once

#include "inspect/scene.h"

/* Signed, between the surfaces. NaN if MuJoCo cannot measure it. */
double distance_surface_m(const struct scene *scene, int a, int b);
/* How deep they overlap, or 0. Cheaper than the above. */
double distance_overlap_m(const struct scene *scene, int a, int b);
/* Whether their bounding spheres come within `reach_m` in `data`. A plane stands for itself. */
bool distance_bounds_within(const struct scene *scene, const struct data_arrays *data, int a, int b,
                            double reach_m);

/* False where MuJoCo cannot collide their shapes at all, as for two planes. */
bool distance_has_collider(const struct scene *scene, int a, int b);
/* Whether the collider for their shapes goes by something other than the surface distance. */
bool distance_collider_is_rough(const struct scene *scene, int a, int b);
/* In an evaluated scene: the collider's nearest point within `detection_m`, or infinity. */
double distance_by_collider_m(const struct scene *scene, int a, int b, double detection_m);
