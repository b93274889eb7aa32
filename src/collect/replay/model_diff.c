#include "collect/replay/model_diff.h"

#include "collect/replay/format.h"
#include "collect/replay/patch.h"
#include "engines/described/geom_type.h"

#include <assert.h>

/* Up to this size an array is read whole, even if samples would do. */
#define UNSAMPLED_MAX_BYTES ((size_t)32 << 10)
#define UNSAMPLED_VERTICES_MAX_BYTES ((size_t)1 << 20)
/* A prime, so that a texture's samples do not all fall in one column. */
#define SAMPLE_STRIDE_BYTES ((size_t)32749)
#define SAMPLE_BYTES ((size_t)16)
/* Samples are gathered before they are hashed, so that the waits for memory overlap. */
#define SAMPLES_PER_BATCH 256

static uint64_t hash_samples(const struct span *span, uint64_t hash) {
    uint8_t batch[SAMPLES_PER_BATCH][SAMPLE_BYTES];
    size_t at = 0;
    while (at + SAMPLE_BYTES <= span->size) {
        size_t count = 0;
        for (; count < SAMPLES_PER_BATCH && at + SAMPLE_BYTES <= span->size; count++) {
            memcpy(batch[count], span->bytes + at, SAMPLE_BYTES);
            at += SAMPLE_STRIDE_BYTES;
        }
        hash = replay_hash(batch, count * SAMPLE_BYTES, hash);
    }
    return hash;
}

/* The compiler gives a hull to each mesh that can collide, but a geom's masks may be set later. */
static bool is_solid_mesh(const struct model_cache *cache, uint32_t geom, int64_t mesh) {
    const struct model_arrays *model = &cache->model;
    enum shape_kind kind = shape_kind_of_geom_type(array_integer(&model->geom_type, 0, geom, 0));
    if (kind != SHAPE_MESH && kind != SHAPE_SDF) {
        return false;
    }
    return array_integer_or(&model->mesh_graphadr, 0, mesh, 0) >= 0 ||
           model_cache_geom_collides(cache, 0, geom);
}

static uint64_t hash_solid_vertices(const struct model_cache *cache, struct table *seen,
                                    uint64_t hash) {
    const struct model_arrays *model = &cache->model;
    table_clear(seen);
    for (uint32_t geom = 0; geom < cache->geom_count; geom++) {
        int64_t mesh = array_integer_or(&model->geom_dataid, 0, geom, -1);
        uint64_t first = (uint64_t)array_integer_or(&model->mesh_vertadr, 0, mesh, -1);
        uint64_t count = (uint64_t)array_integer_or(&model->mesh_vertnum, 0, mesh, -1);
        if (first > model->mesh_vert.rows || count > model->mesh_vert.rows - first ||
            table_get(seen, (uint64_t)mesh) != TABLE_NONE || !is_solid_mesh(cache, geom, mesh)) {
            continue;
        }
        table_put(seen, (uint64_t)mesh, 0); /* if it fails, the mesh is only read again */
        hash = replay_hash(array_row(&model->mesh_vert, 0, first),
                           count * model->mesh_vert.row_stride, hash);
    }
    return hash;
}

static uint64_t hash_span(struct model_diff *diff, const struct model_cache *cache,
                          const struct span *span, uint64_t hash) {
    hash = replay_hash((uint64_t[]){span->key, span->size}, 2 * sizeof(uint64_t), hash);
    bool vertices = span->reading == READ_VERTICES;
    size_t unsampled_max = vertices ? UNSAMPLED_VERTICES_MAX_BYTES : UNSAMPLED_MAX_BYTES;
    if (span->reading == READ_ALL || span->size <= unsampled_max) {
        return replay_hash(span->bytes, span->size, hash);
    }
    if (vertices) {
        hash = hash_solid_vertices(cache, &diff->seen_meshes, hash);
    }
    return hash_samples(span, hash);
}

static void take_fingerprints(struct model_diff *diff, const struct model_cache *cache) {
    const struct model_map *map = &diff->map;
    memset(diff->fingerprints, 0, sizeof diff->fingerprints);
    for (const struct span *span = model_map_begin(map); span < model_map_end(map); span++) {
        if (span->is_bulk) {
            uint64_t *hash = &diff->fingerprints[span->kind];
            *hash = hash_span(diff, cache, span, *hash);
        }
    }
}

static void free_base(struct model_diff *diff) {
    buf_free(&diff->base);
    table_free(&diff->base_offsets);
    table_free(&diff->base_sizes);
}

static bool take_as_base(struct model_diff *diff, struct error *error) {
    const struct model_map *map = &diff->map;
    bool ok = true;
    for (const struct span *span = model_map_begin(map); span < model_map_end(map); span++) {
        ok &= table_put(&diff->base_offsets, span->key, (uint32_t)diff->base.size);
        ok &= table_put(&diff->base_sizes, span->key, (uint32_t)span->size);
        buf_put(&diff->base, span->bytes, span->size);
    }
    if (!ok || diff->base.failed) {
        free_base(diff);
        return error_no_memory(error);
    }
    assert(diff->base.size > 0 && diff->base.size <= REPLAY_MAX_UNPACKED_BYTES);
    diff->base_hash = replay_hash(diff->base.data, diff->base.size, 0);
    memcpy(diff->base_fingerprints, diff->fingerprints, sizeof diff->fingerprints);
    return true;
}

bool model_diff_update(struct model_diff *diff, const struct model_cache *cache,
                       const struct collect_instance *instance, struct error *error) {
    if (!model_map_update(&diff->map, cache->engine, instance, error)) {
        return false;
    }
    take_fingerprints(diff, cache);
    if (diff->base.size == 0 && !take_as_base(diff, error)) {
        return false;
    }
    diff->bulk_hash = 0;
    if (memcmp(diff->fingerprints, diff->base_fingerprints, sizeof diff->fingerprints) != 0) {
        diff->bulk_hash =
            replay_hash(diff->fingerprints, sizeof diff->fingerprints, diff->base_hash) | 1;
    }
    return true;
}

/* Empty if the base has no such array. */
static struct extent in_base(const struct model_diff *diff, const struct span *span) {
    uint32_t offset = table_get(&diff->base_offsets, span->key);
    if (offset == TABLE_NONE) {
        return (struct extent){0};
    }
    return (struct extent){offset, table_get(&diff->base_sizes, span->key)};
}

static bool is_changed_bulk(const struct model_diff *diff, const struct span *span) {
    return span->is_bulk && diff->fingerprints[span->kind] != diff->base_fingerprints[span->kind];
}

void model_diff_put_bulk(const struct model_diff *diff, struct buf *out) {
    const struct model_map *map = &diff->map;
    struct patch patch = {.out = out};
    for (const struct span *span = model_map_begin(map); span < model_map_end(map); span++) {
        if (is_changed_bulk(diff, span)) {
            patch_diff(&patch, diff->base.data, in_base(diff, span), span->bytes, span->size);
        }
    }
    patch_finish(&patch);
}

void model_diff_put_model(const struct model_diff *diff, struct buf *out) {
    const struct model_map *map = &diff->map;
    struct patch patch = {.out = out};
    size_t bulk_offset = diff->base.size;
    for (const struct span *span = model_map_begin(map); span < model_map_end(map); span++) {
        if (is_changed_bulk(diff, span)) {
            patch_copy(&patch, (struct extent){bulk_offset, span->size});
            bulk_offset += span->size;
        } else if (span->is_bulk) {
            patch_copy(&patch, in_base(diff, span));
        } else {
            patch_diff(&patch, diff->base.data, in_base(diff, span), span->bytes, span->size);
        }
    }
    patch_finish(&patch);
}

void model_diff_free(struct model_diff *diff) {
    model_map_free(&diff->map);
    table_free(&diff->seen_meshes);
    free_base(diff);
}
