/* Where geoms are, read in place from an engine's arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `mat` is row-major, and its columns are the geom's axes in the world. */
struct pose {
    double pos[3];
    double mat[9];
};

/* One world's geoms, tightly packed: 3 numbers each in `pos`, and 9 in `mat`. */
struct poses {
    const void *pos;
    const void *mat;
    bool is_float;
};

static inline struct pose poses_get(const struct poses *poses, uint32_t geom) {
    struct pose pose;
    for (size_t i = 0; i < 3; i++) {
        size_t at = 3 * (size_t)geom + i;
        pose.pos[i] =
            poses->is_float ? ((const float *)poses->pos)[at] : ((const double *)poses->pos)[at];
    }
    for (size_t i = 0; i < 9; i++) {
        size_t at = 9 * (size_t)geom + i;
        pose.mat[i] =
            poses->is_float ? ((const float *)poses->mat)[at] : ((const double *)poses->mat)[at];
    }
    return pose;
}
