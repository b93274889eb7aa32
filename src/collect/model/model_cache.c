#include "collect/model/model_cache.h"

#include <assert.h>
#include <stdlib.h>

static void read_bodies(struct model_cache *cache) {
    const struct model_arrays *model = &cache->model;
    for (uint32_t body = 0; body < cache->body_count; body++) {
        int64_t root = array_integer_or(&model->body_rootid, 0, body, body);
        cache->bodies[body] = (struct body_facts){
            .root = (uint64_t)root < cache->body_count ? (uint32_t)root : body,
            .has_dofs = collision_body_has_dofs(model, body),
            .on_mocap = collision_body_on_mocap(model, body),
        };
    }
}

static bool any_pair_has_gap_band(const struct model_arrays *model) {
    for (int64_t pair = 0; (size_t)pair < model->pair_geom1.rows; pair++) {
        uint64_t a = (uint64_t)array_integer_or(&model->pair_geom1, 0, pair, -1);
        uint64_t b = (uint64_t)array_integer_or(&model->pair_geom2, 0, pair, -1);
        if (larger(a, b) < model->geom_type.rows &&
            array_real_or(&model->pair_gap, 0, pair, 0) > 0) {
            return true;
        }
    }
    return false;
}

/* To the sweep, a weld group is one body. */
static struct sweep *new_sweep(const struct model_cache *cache) {
    struct sweep_geom *geoms = calloc(cache->geom_count + 1, sizeof *geoms);
    if (!geoms) {
        return NULL;
    }
    const struct model_arrays *model = &cache->model;
    bool masks_differ_by_world =
        model->geom_contype.worlds > 1 || model->geom_conaffinity.worlds > 1;
    for (uint32_t geom = 0; geom < cache->geom_count; geom++) {
        geoms[geom] = (struct sweep_geom){
            .body = cache->filter.geoms[geom].weld,
            .collides = masks_differ_by_world || model_cache_geom_collides(cache, 0, geom),
            .moves = cache->filter.geoms[geom].moves,
        };
    }
    struct sweep *sweep = sweep_new(geoms, cache->geom_count);
    free(geoms);
    return sweep;
}

static bool read_model(struct model_cache *cache) {
    const struct model_arrays *model = &cache->model;
    cache->geom_count = (uint32_t)model->geom_type.rows;
    cache->part_count = cache->geom_count + (uint32_t)model->flex_dim.rows;
    cache->body_count = (uint32_t)model->body_weldid.rows;
    cache->pairs_have_gap_bands = any_pair_has_gap_band(model);
    cache->bodies = calloc(cache->body_count + 1, sizeof *cache->bodies);
    cache->meshes = calloc(2 * model->mesh_vertadr.rows + 1, sizeof(struct mesh *));
    cache->heightfields = calloc(model->hfield_size.rows + 1, sizeof *cache->heightfields);
    if (!cache->bodies || !cache->meshes || !cache->heightfields ||
        !collision_filter_init(&cache->filter, model) || !cloth_set_init(&cache->cloths, model)) {
        return false;
    }
    read_bodies(cache);
    cache->sweep = new_sweep(cache);
    return cache->sweep != NULL;
}

struct model_cache *model_cache_new(const struct model_arrays *model, const struct engine *engine) {
    struct model_cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        return NULL;
    }
    cache->model = *model;
    cache->engine = engine;
    if (!read_model(cache)) {
        model_cache_free(cache);
        return NULL;
    }
    return cache;
}

void model_cache_free(struct model_cache *cache) {
    if (!cache) {
        return;
    }
    for (size_t i = 0; cache->meshes && i < 2 * cache->model.mesh_vertadr.rows; i++) {
        mesh_free(cache->meshes[i]);
    }
    sweep_free(cache->sweep);
    cloth_set_free(&cache->cloths);
    collision_filter_free(&cache->filter);
    free(cache->bodies);
    free(cache->meshes);
    free(cache->heightfields);
    free(cache);
}

bool model_cache_flex_collides(const struct model_cache *cache,
                               const struct collision_switches *switches, uint32_t geom,
                               uint32_t part) {
    assert(geom < cache->geom_count && part >= cache->geom_count);
    uint32_t flex = part - cache->geom_count;
    int32_t type = (int32_t)array_integer_or(&cache->model.flex_contype, 0, flex, 1);
    int32_t affinity = (int32_t)array_integer_or(&cache->model.flex_conaffinity, 0, flex, 1);
    return !switches->contacts_off &&
           collision_masks_match(switches->contype[geom], switches->conaffinity[geom], type,
                                 affinity);
}

bool model_cache_geom_collides(const struct model_cache *cache, uint32_t world, uint32_t geom) {
    assert(geom < cache->geom_count);
    struct collision_switches switches = model_cache_switches(cache, world);
    return collision_takes_part(&cache->filter, &switches, geom);
}

bool model_cache_solids_may_collide(const struct model_cache *cache,
                                    const struct collision_switches *switches,
                                    const struct shape *shapes) {
    if (cache->filter.explicit_pairs.count > 0) {
        return true;
    }
    int64_t types = 0;
    int64_t affinities = 0;
    for (uint32_t geom = 0; geom < cache->geom_count && !(types & affinities); geom++) {
        if (shapes[geom].kind == SHAPE_PLANE) {
            continue;
        }
        /* The user's filter is asked about any two geoms whose bodies' masks match. */
        uint32_t body = cache->filter.geoms[geom].body;
        types |= switches->contype[geom] | array_integer_or(&cache->model.body_contype, 0, body, 0);
        affinities |= switches->conaffinity[geom] |
                      array_integer_or(&cache->model.body_conaffinity, 0, body, 0);
    }
    return types & affinities;
}
