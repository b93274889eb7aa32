/*
 * How far from its solution the PGS solver stopped. Its accelerations always agree with its forces,
 * so the error is found by going on with the same problem, on a copy of those forces.
 */
#pragma once

#include "collect/gauges/trees.h"

/*
 * The change that further sweeps make to the constraint forces, over the size of the step's forces.
 * Both are measured by the acceleration that they cause. It is never much more than the true error,
 * and is 0 where the constraint arrays are absent or not those of the step. `scratch` is the
 * caller's, and the other arrays must have passed trees_open.
 */
double pgs_error_ratio(const struct gauge_step *step, struct buf *scratch);
