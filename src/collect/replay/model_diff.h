/*
 * How a failure's model differs from the base, which is the model of the run's first failure.
 * Everything but the bulk is compared with the base each time. The bulk is too large for that, so
 * it is known by a fingerprint of each kind. A diff is used from its collector's thread.
 */
#pragma once

#include "collect/model/model_cache.h"
#include "collect/replay/model_map.h"

/* Starts as {0}. */
struct model_diff {
    struct model_map map;
    uint64_t fingerprints[BULK_KIND_COUNT];
    uint64_t bulk_hash;       /* of the fingerprints; 0 if they are the base's */
    struct table seen_meshes; /* scratch */

    struct buf base; /* an MJB file */
    uint64_t base_hash;
    uint64_t base_fingerprints[BULK_KIND_COUNT];
    struct table base_offsets; /* by a span's key */
    struct table base_sizes;
};

/* Looks at a world's model, which becomes the base if there is none. Errors are model_map_update's.
 */
bool model_diff_update(struct model_diff *diff, const struct model_cache *cache,
                       const struct collect_instance *instance, struct error *error);
/* Appends a patch that makes, from the base, all the bulk of each kind that differs. It is slow. */
void model_diff_put_bulk(const struct model_diff *diff, struct buf *out);
/* Appends a patch that makes the model's file from the base followed by that bulk. */
void model_diff_put_model(const struct model_diff *diff, struct buf *out);
void model_diff_free(struct model_diff *diff);
