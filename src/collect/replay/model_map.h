/*
 * A model's MJB file as spans of the model's own memory, so that it can be read in part without
 * being saved. No layout is assumed: it is learnt from the engine's own save of a marked copy, and
 * checked against a real save. Where that fails, the model is saved whole, as a single span.
 *
 * A map is used from its collector's thread.
 */
#pragma once

#include "collect/collect.h"

#include "base/buf.h"

/* Worlds may differ in their sizes. Past this many layouts, the oldest is forgotten. */
#define MODEL_MAP_LAYOUTS 64

struct span {
    const uint8_t *bytes;
    size_t size;  /* never 0 */
    uint32_t key; /* the same for the same array of any model */
    bool is_bulk;
    enum bulk_kind kind;       /* if it is bulk */
    enum bulk_reading reading; /* likewise */
};

/* How the models that have one set of sizes are saved. */
struct model_layout {
    uint64_t hash;      /* of those sizes */
    struct buf head;    /* the file up to its first array; empty if the layout is not understood */
    struct buf options; /* a uint32_t for each word of the options: its place in `head` */
    struct buf arrays;  /* a saved_array for each that is not empty, in the file's order */
};

/* Starts as {0}. */
struct model_map {
    struct model_layout layouts[MODEL_MAP_LAYOUTS];
    uint32_t next_layout;
    struct buf own_bytes; /* the head, or the whole file */
    struct buf spans;
};

/*
 * Fills `spans`, in the file's order. They go stale at the next call, and when the model is freed.
 * Errors: ERROR_TOO_LARGE, ERROR_ENGINE_ERROR and ERROR_NO_MEMORY.
 */
bool model_map_update(struct model_map *map, const struct engine *engine,
                      const struct collect_instance *instance, struct error *error);
void model_map_free(struct model_map *map);

static inline const struct span *model_map_begin(const struct model_map *map) {
    return (const struct span *)map->spans.data;
}

static inline const struct span *model_map_end(const struct model_map *map) {
    return (const struct span *)(map->spans.data + map->spans.size);
}
