/*
 * What is worked out once from a model: which geoms may collide, how its bodies move, its meshes
 * and its sweep. The cache owns those, and borrows the engine and the model's arrays, which must
 * outlive it. It is used from its collector's thread.
 */
#pragma once

#include "collect/model/cloth_set.h"
#include "engines/described/filter.h"
#include "geometry/sweep/sweep.h"

struct body_facts {
    uint32_t root; /* of its tree; cvel is taken about that one's subtree_com */
    bool has_dofs;
    bool on_mocap; /* it is a mocap body, or hangs from one */
};

struct model_cache {
    struct model_arrays model;
    const struct engine *engine;
    uint32_t geom_count;
    uint32_t part_count; /* geoms, and then flexes */
    uint32_t body_count;
    struct collision_filter filter;
    struct body_facts *bodies;
    /* shape_set.c fills in these two when a geom needs them. */
    struct mesh **meshes; /* two for each of the model's: its convex hull, and its SDF surface */
    struct heightfield *heightfields;
    bool pairs_have_gap_bands; /* some explicit pair has a pair_gap */
    struct sweep *sweep;
    struct cloth_set cloths;
};

/* The model must have passed model_arrays_check. NULL when out of memory. */
struct model_cache *model_cache_new(const struct model_arrays *model, const struct engine *engine);
/* Shapes made from it go stale. NULL is allowed. */
void model_cache_free(struct model_cache *cache);

/* The world's masks and disable flags, as they are now. */
static inline struct collision_switches model_cache_switches(const struct model_cache *cache,
                                                             uint32_t world) {
    return collision_switches_read(&cache->filter, &cache->model, cache->engine, world);
}

/* Whether the engine would push a geom and a flex, given as a part, apart if they touched. */
bool model_cache_flex_collides(const struct model_cache *cache,
                               const struct collision_switches *switches, uint32_t geom,
                               uint32_t part);
/* Whether the geom can collide with anything, by its present masks or in an explicit pair. */
bool model_cache_geom_collides(const struct model_cache *cache, uint32_t world, uint32_t geom);
/* False if no two geoms can collide, whatever the user's filter says, unless one is a plane. */
bool model_cache_solids_may_collide(const struct model_cache *cache,
                                    const struct collision_switches *switches,
                                    const struct shape *shapes);
