/* The triangles that draw a shape, in its own frame. Lack of memory shows in the buffers. */
#pragma once

#include "clip/clip.h"

/* Starts as {0}. Each function below appends to an empty one. */
struct surface {
    struct buf positions; /* 3 floats for each vertex */
    struct buf normals;   /* likewise, or empty where the faces are flat */
    struct buf corners;   /* 3 uint32_t for each triangle, anticlockwise from outside */
};

/* A sphere is a capsule of no length. A `fine` surface is within 0.1% of the radius. */
void surface_capsule(struct surface *out, double radius_m, double half_length_m, bool fine);
/* Of radius 1, from -1 to 1 along z. */
void surface_cylinder(struct surface *out, bool fine);
/* From -1 to 1 along each axis. */
void surface_box(struct surface *out);
/* A square in the plane z = 0, facing up. */
void surface_square(struct surface *out, double x_m, double y_m, double half_side_m);
/* With the sides and the bottom of its base. `size_m` is a part's. */
void surface_heightfield(struct surface *out, const struct clip_mesh *heights,
                         const double size_m[4]);
void surface_free(struct surface *surface);
