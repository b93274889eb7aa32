/* The positions and orientations of geoms, read in place from the caller's arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `mat` is row-major, and its columns are the geom's axes in the world. */
struct pose {
    double pos[3];
    double mat[9];
};

/* One world's geoms, tightly packed: 3 numbers each in `pos`, and 9 in `mat`. Borrowed. */
struct poses {
    const void *pos;
    const void *mat;
    bool is_float; /* the numbers are floats, not doubles */
};

static inline double poses_number(const struct poses *poses, const void *numbers, size_t at) {
    return poses->is_float ? ((const float *)numbers)[at] : ((const double *)numbers)[at];
}

/* A copy, in doubles. */
static inline struct pose poses_get(const struct poses *poses, uint32_t geom) {
    struct pose pose;
    for (size_t i = 0; i < 3; i++) {
        pose.pos[i] = poses_number(poses, poses->pos, 3 * (size_t)geom + i);
    }
    for (size_t i = 0; i < 9; i++) {
        pose.mat[i] = poses_number(poses, poses->mat, 9 * (size_t)geom + i);
    }
    return pose;
}
