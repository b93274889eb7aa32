/* What a mesh holds, for the files of src/geometry only. mesh.c fills it in and owns it. */
#pragma once

#include "geometry/box_tree.h"
#include "geometry/mesh.h"
#include "geometry/triangle.h"

struct mesh {
    struct vec *hull;
    uint32_t hull_count; /* at least 1 */
    struct vec middle;   /* a point well inside the hull */
    struct vec half_m;   /* half its width along each axis */
    struct vec reach_m;  /* its furthest from the origin along each axis */
    double outer_m;      /* its furthest from the origin in any direction */
    double smallest_width_m;
    double width_bound_m;
    /* These are only for a mesh that was given faces. */
    struct triangle *triangles;
    struct box_tree tree;    /* its ids are indices into `triangles` */
    double mean_thickness_m; /* or infinite */
};
