/*
 * Where a model lies in memory, and which of its arrays are its bulk. With this, a replay can store
 * what a failure's model changed without saving all of it. Nothing is owned, as in arrays.h.
 */
#pragma once

#include "engines/described/arrays.h"

/* An edit to one array of a kind has all the arrays of that kind looked at again. */
enum bulk_kind {
    BULK_MESHES,
    BULK_HEIGHTS,
    BULK_TEXTURES,
    BULK_SKINS,
    BULK_KIND_COUNT,
};

/* How much of an array is read at each failure, to learn whether it was edited. */
enum bulk_reading {
    READ_ALL,          /* it is a shape that can collide */
    READ_VERTICES,     /* all of the meshes that can collide, and samples of the others */
    READ_SAMPLES,      /* it is only drawn, or the compiler derives it from the vertices */
    READ_MESH_SAMPLES, /* the same, but its bodies' rows are not bulk */
};

/* X(name, bulk_kind, bulk_reading). Any may be absent. An array that is not listed is read whole.
 */
#define BULK_ARRAYS(X)                                                                             \
    X(mesh_vert, BULK_MESHES, READ_VERTICES)                                                       \
    X(mesh_normal, BULK_MESHES, READ_SAMPLES)                                                      \
    X(mesh_texcoord, BULK_MESHES, READ_SAMPLES)                                                    \
    X(mesh_face, BULK_MESHES, READ_SAMPLES)                                                        \
    X(mesh_facenormal, BULK_MESHES, READ_SAMPLES)                                                  \
    X(mesh_facetexcoord, BULK_MESHES, READ_SAMPLES)                                                \
    X(mesh_graph, BULK_MESHES, READ_SAMPLES)                                                       \
    X(mesh_hullblk, BULK_MESHES, READ_SAMPLES)                                                     \
    X(mesh_hulledge_vert, BULK_MESHES, READ_SAMPLES)                                               \
    X(mesh_hulledge_id, BULK_MESHES, READ_SAMPLES)                                                 \
    X(mesh_polynormal, BULK_MESHES, READ_SAMPLES)                                                  \
    X(mesh_polyvertadr, BULK_MESHES, READ_SAMPLES)                                                 \
    X(mesh_polyvertnum, BULK_MESHES, READ_SAMPLES)                                                 \
    X(mesh_polyvert, BULK_MESHES, READ_SAMPLES)                                                    \
    X(mesh_polymapadr, BULK_MESHES, READ_SAMPLES)                                                  \
    X(mesh_polymapnum, BULK_MESHES, READ_SAMPLES)                                                  \
    X(mesh_polymap, BULK_MESHES, READ_SAMPLES)                                                     \
    X(bvh_depth, BULK_MESHES, READ_MESH_SAMPLES)                                                   \
    X(bvh_child, BULK_MESHES, READ_MESH_SAMPLES)                                                   \
    X(bvh_nodeid, BULK_MESHES, READ_MESH_SAMPLES)                                                  \
    X(bvh_aabb, BULK_MESHES, READ_MESH_SAMPLES)                                                    \
    X(oct_depth, BULK_MESHES, READ_SAMPLES)                                                        \
    X(oct_child, BULK_MESHES, READ_SAMPLES)                                                        \
    X(oct_aabb, BULK_MESHES, READ_SAMPLES)                                                         \
    X(oct_coeff, BULK_MESHES, READ_SAMPLES)                                                        \
    X(hfield_data, BULK_HEIGHTS, READ_ALL)                                                         \
    X(tex_data, BULK_TEXTURES, READ_SAMPLES)                                                       \
    X(skin_vert, BULK_SKINS, READ_SAMPLES)                                                         \
    X(skin_texcoord, BULK_SKINS, READ_SAMPLES)                                                     \
    X(skin_face, BULK_SKINS, READ_SAMPLES)                                                         \
    X(skin_bonevertid, BULK_SKINS, READ_SAMPLES)                                                   \
    X(skin_bonevertweight, BULK_SKINS, READ_SAMPLES)

/* Of the bulk, only `data`, `rows` and `row_stride` are read. */
struct bulk_arrays {
    BULK_ARRAYS(ARRAY_MEMBER)
    struct array mesh_bvhadr; /* which rows of the BVH are the meshes' */
    struct array mesh_bvhnum;
};

extern const struct array_field bulk_array_fields[];

/* With {0}, the whole model is saved at each failure. */
struct model_memory {
    const void *address; /* of the mjModel itself */
    size_t buffer_bytes; /* its nbuffer */
    /* mj_saveModel, which must also take a copy of the struct at `address`. */
    void (*save)(const void *address, const char *path, void *buffer, int64_t size);
    struct bulk_arrays bulk;
};
