/* Arithmetic on 3-vectors, rotation matrices and poses. Every function is pure. */
#pragma once

#include "base/minmax.h"
#include "geometry/pose.h"

#include <math.h>

struct vec {
    double x;
    double y;
    double z;
};

/* The compiler keeps each of these in one register, and works on both numbers at once. */
typedef float two_floats __attribute__((vector_size(2 * sizeof(float))));
typedef double two_doubles __attribute__((vector_size(2 * sizeof(double))));

static inline struct vec vec_of(const double v[3]) {
    return (struct vec){v[0], v[1], v[2]};
}

static inline struct vec vec_of_floats(const float v[3]) {
    return (struct vec){v[0], v[1], v[2]};
}

/* Here and below, axis 0 is x, 1 is y and 2 is z. */
static inline double vec_at(struct vec v, int axis) {
    if (axis == 0) {
        return v.x;
    }
    return axis == 1 ? v.y : v.z;
}

static inline struct vec vec_axis(int axis) {
    return (struct vec){axis == 0, axis == 1, axis == 2};
}

static inline struct vec vec_all(double value) {
    return (struct vec){value, value, value};
}

static inline struct vec vec_add(struct vec a, struct vec b) {
    return (struct vec){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline struct vec vec_sub(struct vec a, struct vec b) {
    return (struct vec){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline struct vec vec_scale(struct vec v, double factor) {
    return (struct vec){v.x * factor, v.y * factor, v.z * factor};
}

static inline struct vec vec_add_scaled(struct vec a, struct vec b, double factor) {
    return vec_add(a, vec_scale(b, factor));
}

/* Component by component, as are the next three. */
static inline struct vec vec_times(struct vec a, struct vec b) {
    return (struct vec){a.x * b.x, a.y * b.y, a.z * b.z};
}

static inline struct vec vec_min(struct vec a, struct vec b) {
    return (struct vec){smaller(a.x, b.x), smaller(a.y, b.y), smaller(a.z, b.z)};
}

static inline struct vec vec_max(struct vec a, struct vec b) {
    return (struct vec){larger(a.x, b.x), larger(a.y, b.y), larger(a.z, b.z)};
}

static inline struct vec vec_abs(struct vec v) {
    return (struct vec){fabs(v.x), fabs(v.y), fabs(v.z)};
}

static inline double vec_dot(struct vec a, struct vec b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline struct vec vec_cross(struct vec a, struct vec b) {
    return (struct vec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double vec_length(struct vec v) {
    return sqrt(vec_dot(v, v));
}

/* Zero stays zero. */
static inline struct vec vec_unit(struct vec v) {
    double length = vec_length(v);
    return length > 0 ? vec_scale(v, 1 / length) : v;
}

/* A `mat` is laid out as in struct pose. */
static inline struct vec mat_row(const double mat[9], int row) {
    return vec_of(&mat[3 * row]);
}

static inline struct vec mat_column(const double mat[9], int column) {
    return (struct vec){mat[column], mat[3 + column], mat[6 + column]};
}

static inline struct vec mat_to_world(const double mat[9], struct vec v) {
    return (struct vec){vec_dot(mat_row(mat, 0), v), vec_dot(mat_row(mat, 1), v),
                        vec_dot(mat_row(mat, 2), v)};
}

static inline struct vec mat_to_local(const double mat[9], struct vec v) {
    return (struct vec){vec_dot(mat_column(mat, 0), v), vec_dot(mat_column(mat, 1), v),
                        vec_dot(mat_column(mat, 2), v)};
}

static inline struct vec pose_to_world(const struct pose *pose, struct vec point) {
    return vec_add(vec_of(pose->pos), mat_to_world(pose->mat, point));
}

static inline struct vec pose_to_local(const struct pose *pose, struct vec point) {
    return mat_to_local(pose->mat, vec_sub(point, vec_of(pose->pos)));
}

/* From an origin and three axes. */
static inline struct pose pose_of(struct vec pos, struct vec x, struct vec y, struct vec z) {
    return (struct pose){{pos.x, pos.y, pos.z}, {x.x, y.x, z.x, x.y, y.y, z.y, x.z, y.z, z.z}};
}

/* A pose in the world, as seen from `frame`. */
static inline struct pose pose_in_frame(const struct pose *frame, const struct pose *pose) {
    return pose_of(pose_to_local(frame, vec_of(pose->pos)),
                   mat_to_local(frame->mat, mat_column(pose->mat, 0)),
                   mat_to_local(frame->mat, mat_column(pose->mat, 1)),
                   mat_to_local(frame->mat, mat_column(pose->mat, 2)));
}

#define POSE_IDENTITY ((struct pose){{0, 0, 0}, {1, 0, 0, 0, 1, 0, 0, 0, 1}})
