/*
 * The sizes against which a gauge's lengths are judged, so that one threshold suits a watch and a
 * crane. They are read from the model as it is now. Each is 0 where it cannot be told.
 */
#pragma once

#include "engines/described/arrays.h"

/* The width of a ball round the centre of mass that holds the body's geoms. */
double size_of_body_m(const struct model_arrays *model, int64_t body);
/* That of the body which the joint moves. */
double size_of_joint_m(const struct model_arrays *model, int64_t joint);
