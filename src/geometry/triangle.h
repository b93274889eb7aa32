/* The triangles of meshes and heightfields. Both functions are pure. */
#pragma once

#include "geometry/vec.h"

struct triangle {
    struct vec corners[3]; /* anticlockwise from outside */
};

/* Outward, and as long as twice its area. */
static inline struct vec triangle_normal(const struct triangle *triangle) {
    const struct vec *corners = triangle->corners;
    return vec_cross(vec_sub(corners[1], corners[0]), vec_sub(corners[2], corners[0]));
}

/* Whether the line through `point` along `direction` meets it. Its edges count. */
static inline bool triangle_meets_line(const struct triangle *triangle, struct vec point,
                                       struct vec direction) {
    double whole = vec_dot(triangle_normal(triangle), direction);
    for (int i = 0; i < 3; i++) {
        struct vec from = vec_sub(triangle->corners[i], point);
        struct vec to = vec_sub(triangle->corners[(i + 1) % 3], point);
        /* The slack keeps a line from slipping between two neighbouring triangles. */
        if (whole == 0 || vec_dot(vec_cross(from, to), direction) / whole < -1e-9) {
            return false;
        }
    }
    return true;
}
