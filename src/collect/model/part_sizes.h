/* A model's shapes as they are now, and the parts that a run declares for them. */
#pragma once

#include "collect/model/model_cache.h"
#include "engines/described/names.h"

/* Starts as {0}. Worlds that read the same sizes share one. */
struct measures {
    struct shape *shapes; /* one for each geom */
    uint64_t fingerprint; /* of the arrays that they were made from */
    bool has_heightfield;
    struct shape thinnest;
};

/* A run has one set of parts for all its worlds. */
struct declared_parts {
    struct part_names names;
    simhealth_part *parts;
    double *half_thickness_m; /* of each part; infinite where it declares none */
};

/* Whether a pool's worlds each need their own. */
bool measures_differ_by_world(const struct model_arrays *model);
/* Measures again if the model has `changed`. False when out of memory. */
bool measures_update(struct measures *measures, struct scenery *scenery, uint32_t world,
                     bool *changed);
void measures_free(struct measures *measures);

bool declared_parts_init(struct declared_parts *declared, const struct scenery *scenery,
                         struct error *error);
void declared_parts_free(struct declared_parts *declared);
/*
 * Declares one world's measures, and says whether that `changed` a part. With `for_others_too` the
 * parts go on covering the worlds declared before: thickness only falls, and size and softness only
 * rise. False when out of memory.
 */
bool declared_parts_update(struct declared_parts *declared, const struct scenery *scenery,
                           const struct measures *measures, uint32_t world, bool for_others_too,
                           bool *changed);
