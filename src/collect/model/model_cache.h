/* What collect works out once from a model: how its geoms are carried, its meshes, its sweep. */
#pragma once

#include "client/simhealth.h"
#include "engines/described/arrays.h"
#include "engines/described/engine.h"
#include "geometry/sweep.h"

struct body_facts {
    uint32_t root; /* of its tree; cvel is taken about that one's subtree_com */
    bool has_dofs;
    bool on_mocap; /* it is a mocap body, or hangs from one */
};

struct geom_facts {
    uint32_t body;
    bool in_pair; /* an explicit one */
};

struct scenery {
    struct model_arrays model;
    uint32_t geom_count;
    uint32_t part_count;
    uint32_t body_count;
    struct geom_facts *geoms;
    struct body_facts *bodies;
    int32_t *open_masks;  /* for a model that gives no masks */
    struct mesh **meshes; /* two for each, made when needed: as a hull, and as a surface */
    struct heightfield *heightfields;
    bool pairs_have_gaps;
    struct sweep *sweep;
};

/* The model must have passed model_arrays_check. NULL when out of memory. */
struct scenery *scenery_new(const struct model_arrays *model, const struct engine *engine);
void scenery_free(struct scenery *scenery);

struct filter_switches scenery_switches(const struct scenery *scenery, const struct engine *engine,
                                        uint32_t world);
bool scenery_geom_collides(const struct scenery *scenery, uint32_t world, uint32_t geom);
/* The geom as the model has it now. False when out of memory. */
bool scenery_make_shape(struct scenery *scenery, uint32_t world, uint32_t geom, struct shape *out);
