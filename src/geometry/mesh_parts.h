/* The inside of a mesh, for the files of this folder. */
#pragma once

#include "geometry/mesh.h"
#include "geometry/tree.h"

struct triangle {
    struct vec corners[3];
};

struct mesh {
    struct vec *hull;
    uint32_t hull_count; /* at least 1 */
    struct vec middle;   /* a point well inside the hull */
    struct vec half_m;   /* half its width along each axis */
    struct vec reach_m;  /* its furthest from the origin along each axis */
    double outer_m;
    double smallest_width_m;
    double width_bound_m;
    /* These are only for a mesh that was given faces. */
    struct triangle *triangles;
    struct tree tree;
    double mean_thickness_m; /* or infinite */
};

/* Outward, and as long as twice its area. */
static inline struct vec triangle_normal(const struct triangle *triangle) {
    const struct vec *corners = triangle->corners;
    return vec_cross(vec_sub(corners[1], corners[0]), vec_sub(corners[2], corners[0]));
}

/* Whether the line through `point` along `direction` meets it. Its edges count. */
bool triangle_meets_line(const struct triangle *triangle, struct vec point, struct vec direction);
