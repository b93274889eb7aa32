/*
 * The parts that a run declares for a model: each geom's and flex's name, thickness, size, softness
 * and mass. A run has one set for all its worlds. It owns its arrays and names, and is used from
 * its collector's thread.
 */
#pragma once

#include "client/simhealth.h"
#include "collect/model/shape_set.h"
#include "engines/described/names.h"

struct declared_parts {
    struct part_names names;
    simhealth_part *parts;
    double *half_thickness_m; /* of each part; infinite where it declares none */
};

/* Gives the parts their names and kinds, but no sizes yet. Fails as part_names_init does. */
bool declared_parts_init(struct declared_parts *declared, const struct model_cache *cache,
                         struct error *error);
/* Leaves it as {0}. */
void declared_parts_free(struct declared_parts *declared);
/*
 * Sizes the parts from one world's shapes, and says whether that `changed` any. With
 * `for_others_too` they go on covering the worlds that were declared before: thickness only falls,
 * and the rest only rise. False when out of memory.
 */
bool declared_parts_update(struct declared_parts *declared, const struct model_cache *cache,
                           const struct shape_set *shape_set, uint32_t world, bool for_others_too,
                           bool *changed);
