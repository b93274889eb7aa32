#include "collect/replay/model_diff.h"

#include "collect/replay/format.h"
#include "collect/replay/patch.h"

#include <assert.h>

/* Up to this size an array is read whole, even if samples would do. */
#define UNSAMPLED_MAX_BYTES ((size_t)32 << 10)
/* A prime, so that a texture's samples do not all fall in one column. */
#define SAMPLE_STRIDE_BYTES ((size_t)16381)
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

static void take_fingerprints(struct model_diff *diff) {
    const struct model_map *map = &diff->map;
    memset(diff->fingerprints, 0, sizeof diff->fingerprints);
    for (const struct span *span = model_map_begin(map); span < model_map_end(map); span++) {
        if (!span->is_bulk) {
            continue;
        }
        uint64_t *hash = &diff->fingerprints[span->kind];
        *hash = replay_hash((uint64_t[]){span->key, span->size}, 2 * sizeof(uint64_t), *hash);
        if (span->sampled && span->size > UNSAMPLED_MAX_BYTES) {
            *hash = hash_samples(span, *hash);
        } else {
            *hash = replay_hash(span->bytes, span->size, *hash);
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

bool model_diff_update(struct model_diff *diff, const struct engine *engine,
                       const struct collect_instance *instance, struct error *error) {
    if (!model_map_update(&diff->map, engine, instance, error)) {
        return false;
    }
    take_fingerprints(diff);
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
    free_base(diff);
}
