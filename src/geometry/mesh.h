/*
 * A mesh's convex hull and widths, measured once and shared by the shapes that use it. A mesh never
 * changes after mesh_new, so any thread may read it.
 */
#pragma once

#include <stdint.h>

struct mesh_source {
    const float *vertices; /* 3 each, in the geom's frame */
    /* Optional, for speed: the indices of the vertices that are on the convex hull. */
    const int32_t *hull_vertices;
    /* Only for SHAPE_SDF, which is not convex: 3 indices each, anticlockwise from outside. */
    const int32_t *faces;
    uint32_t vertex_count;
    uint32_t hull_vertex_count;
    uint32_t face_count;
};

struct mesh;

/* Copies what it needs, and skips indices that are out of range. NULL when out of memory. */
struct mesh *mesh_new(const struct mesh_source *source);
/* Shapes made from it go stale. NULL is allowed. */
void mesh_free(struct mesh *mesh);
