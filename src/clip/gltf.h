/*
 * A binary glTF 2.0 file while it is built: its lists as JSON, and the numbers that its accessors
 * read. It knows nothing of clips. A failure is remembered, and gltf_finish reports it.
 */
#pragma once

#include "base/json.h"

/* The items of a JSON array, after its opening bracket. */
struct gltf_list {
    struct buf json;
    uint32_t count;
};

/* Starts as {.max_bytes}. */
struct gltf {
    size_t max_bytes;
    struct gltf_list nodes;
    struct gltf_list meshes;
    struct gltf_list samplers; /* these two are of its one animation */
    struct gltf_list channels;
    struct gltf_list accessors;
    struct gltf_list views;
    struct buf numbers;
    bool is_too_large;
};

/* What an accessor holds. */
enum gltf_data {
    GLTF_POSITIONS,
    GLTF_NORMALS,
    GLTF_INDICES, /* the only one of uint32_t; the others are floats */
    GLTF_TIMES,
    GLTF_TRANSLATIONS,
    GLTF_ROTATIONS,
    GLTF_WEIGHTS,
};

/* Begins an object at the end of the list, for the caller to fill and end. */
struct buf *gltf_begin_item(struct gltf_list *list);
/* Whether `extra` more bytes fit. If not, the file has failed. */
bool gltf_has_room(struct gltf *gltf, size_t extra);
/*
 * Copies the numbers and returns their accessor. glTF has no NaN or infinity, so those become 0.
 * If `numbers` has failed, so has the file.
 */
uint32_t gltf_add_accessor(struct gltf *gltf, enum gltf_data data, const struct buf *numbers);
/* Has the animation set a node's `path`, such as "rotation", to `values` at `times`. */
void gltf_animate(struct gltf *gltf, uint32_t node, const char *path, uint32_t times,
                  uint32_t values);
/*
 * Adds the lists to the document, which is an object that the caller has begun, and appends the
 * file to `out`. ERROR_BAD_CLIP past `max_bytes`. It frees the lists either way.
 */
bool gltf_finish(struct gltf *gltf, struct buf *document, const char *animation, struct buf *out,
                 struct error *error);
