/*
 * Follows two geoms along their paths through one step, and says when they sank into each other,
 * how deep, and in which direction they came apart. The function is pure and cannot fail.
 */
#pragma once

#include "geometry/sweep/motion.h"

/* DEPTH_PIERCED begins at this share of the thicker one's inner radius. */
#define PAIR_PIERCED_SHARE 0.5
/* Two solids that stay this share of the thinner one's inner radius apart are not taken to touch.
 */
#define PAIR_TOUCH_SHARE 0.03

/* How far in they went, from least to most. */
enum depth_class {
    DEPTH_SUNK,    /* further than a contact should, but too little for a crossing */
    DEPTH_PIERCED, /* by half of the thicker one's inner radius */
    DEPTH_MIDDLE,  /* to the thinner one's middle */
    DEPTH_BURIED,  /* by the thinner one's whole thickness */
    DEPTH_CORE,    /* until the thinner one's middle had pierced the thicker one */
};

/* The part of a step for which two geoms were sunk. Normals point out of `b`, towards `a`. */
struct pair_overlap {
    double t_in; /* from 0 to 1, as in struct motion */
    double t_out;
    struct vec normal_in;  /* zero if it cannot be told */
    struct vec normal_out; /* only if it does not go on */
    double in_depth_m;     /* if they were already sunk at the step's start */
    enum depth_class depth;
    bool is_glancing; /* they stayed less than about half way from touching to sharing a middle */
    bool goes_on;     /* they are still sunk at the step's end */
};

/*
 * False if they were never more than in contact. `ongoing` says that they ended the step before
 * sunk. The result is then always true, and how they went in is not worked out again.
 */
bool pair_sweep(const struct motion *a, const struct motion *b, bool ongoing,
                struct pair_overlap *out);
