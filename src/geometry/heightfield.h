/* The true distance to a heightfield, where an engine's own figure includes its margins. */
#pragma once

#include "geometry/shape.h"

/*
 * The signed distance from a shape to the terrain's surface, negative when it is sunk in, from the
 * poses alone. It is one figure for the pair, however many contacts that has. A shape that is
 * further away than `reach_m` reads `reach_m`.
 */
double heightfield_distance_m(const struct shape *terrain, const struct pose *terrain_pose,
                              const struct shape *shape, const struct pose *pose, double reach_m);
