/*
 * The shapes of a model's geoms, as its sizes are now. This is where MuJoCo's geom types, meshes
 * and heightfields become geometry's. A set owns its array of shapes, which borrow from the model
 * cache. It is used from its collector's thread.
 */
#pragma once

#include "collect/model/model_cache.h"

/* Starts as {0}. Worlds that read the same sizes share one. */
struct shape_set {
    struct shape *shapes; /* one for each geom; stale after an update that changed them */
    uint64_t fingerprint; /* of the arrays that they were made from */
    bool has_heightfield;
    struct shape thinnest;
    uint32_t *outgrown; /* the geoms that stick well out of their collision bounds */
    uint32_t outgrown_count;
    uint64_t size_fingerprint; /* of geom_size alone */
};

/* Whether a pool's worlds each need their own set. */
bool shape_set_differs_by_world(const struct model_arrays *model);
/* Remakes the shapes if the model has `changed`. False, keeping the old, when out of memory. */
bool shape_set_update(struct shape_set *shape_set, struct model_cache *cache, uint32_t world,
                      bool *changed);
/* A quicker test than an update, which notices only that geom_size has been written. */
bool shape_set_was_resized(const struct shape_set *shape_set, const struct model_arrays *model,
                           uint32_t world);
bool shape_set_is_outgrown(const struct shape_set *shape_set, uint32_t geom);
/* Leaves it as {0}. */
void shape_set_free(struct shape_set *shape_set);
