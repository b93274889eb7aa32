/*
 * A heightfield's triangles, and the exact distance from a shape to them. The functions are pure
 * and cannot fail.
 */
#pragma once

#include "geometry/shape.h"
#include "geometry/triangle.h"

/* The cell, out of the `points - 1` across a heightfield, that is nearest to a coordinate. */
uint32_t heightfield_cell(double at_m, double half_m, uint32_t points);
/*
 * One of a cell's two triangles. The cell is split from its corner of least x and y to the opposite
 * one, and `half` 0 is the triangle on the side of +x.
 */
struct triangle heightfield_triangle(const struct heightfield *field, uint32_t row, uint32_t column,
                                     int half);

/*
 * The signed distance from a shape to the terrain's surface, negative when it is sunk in, from the
 * poses alone. It is one figure for the pair, however many contacts that has. A shape that is
 * further away than `reach_m` reads `reach_m`.
 */
double heightfield_distance_m(const struct shape *terrain, const struct pose *terrain_pose,
                              const struct shape *shape, const struct pose *pose, double reach_m);
