/* What two geoms did to each other in one step: when they went in, how deep, and how they left. */
#pragma once

#include "geometry/motion.h"

/* How far in they went. */
enum depth_class {
    DEPTH_SUNK,    /* further than a contact should */
    DEPTH_PIERCED, /* by half of the thicker one's inner radius */
    DEPTH_MIDDLE,  /* to the thinner one's middle */
    DEPTH_BURIED,  /* by the thinner one's whole thickness */
    DEPTH_CORE,    /* until the thinner one's middle had pierced the thicker one */
};

/* Normals point out of `b`, towards `a`. */
struct meeting {
    double t_in;
    double t_out;
    struct vec way_in;  /* zero if it cannot be told */
    struct vec way_out; /* only if it does not go on */
    double in_depth_m;  /* if they were already sunk at the step's start */
    enum depth_class depth;
    bool goes_on;
};

/*
 * False if they were never more than in contact. `ongoing` says that their meeting in the step
 * before went on; there is then always a meeting, whose way in is not worked out again.
 */
bool meeting_find(const struct motion *a, const struct motion *b, bool ongoing,
                  struct meeting *out);
