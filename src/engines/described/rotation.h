/* Vectors and rotation matrices from an engine's arrays. */
#pragma once

#include "engines/described/arrays.h"
#include "geometry/vec.h"

/* The first three numbers of a row of world 0. */
static inline struct vec vec_in(const struct array *array, size_t row) {
    double v[3];
    array_reals(array, 0, row, 3, v);
    return vec_of(v);
}

/* `q` is w, x, y, z, of any length. */
static inline void rotation_from_quat(const double q[4], double mat[9]) {
    double w = q[0], x = q[1], y = q[2], z = q[3];
    double s = 2 / (w * w + x * x + y * y + z * z);
    mat[0] = 1 - s * (y * y + z * z);
    mat[1] = s * (x * y - w * z);
    mat[2] = s * (x * z + w * y);
    mat[3] = s * (x * y + w * z);
    mat[4] = 1 - s * (x * x + z * z);
    mat[5] = s * (y * z - w * x);
    mat[6] = s * (x * z - w * y);
    mat[7] = s * (y * z + w * x);
    mat[8] = 1 - s * (x * x + y * y);
}

/* `quats` holds w, x, y, z. If it is absent, nothing is turned. */
static inline void rotation_from_quats(const struct array *quats, uint32_t world, uint32_t row,
                                       double mat[9]) {
    double q[4] = {1, 0, 0, 0};
    if (array_has(quats)) {
        array_reals(quats, world, row, 4, q);
    }
    rotation_from_quat(q, mat);
}
