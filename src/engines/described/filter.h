/*
 * Which geoms MuJoCo lets collide, wherever they are. Each rule is a function of its own, for
 * whoever must say which one stopped a pair, and collision_allowed combines them.
 *
 * A filter copies what is fixed in a model: the tree of bodies, the excludes and the explicit
 * pairs. What a user may change between steps is read in place, through `collision_switches`.
 * Nothing changes a filter once it is made, so any thread may ask it.
 */
#pragma once

#include "base/table.h"
#include "engines/described/arrays.h"
#include "engines/described/engine.h"

struct collision_geom {
    uint32_t body;
    uint32_t weld;        /* the body's weld group; 0 is the world's */
    uint32_t parent_weld; /* the weld group of that group's parent */
    bool has_dofs;        /* a joint moves it; false for the world's geoms and for mocap bodies */
    bool moves;           /* it has dofs, or is carried by a mocap body */
    bool in_pair;         /* some explicit pair names it */
};

struct collision_filter {
    struct collision_geom *geoms;
    uint32_t geom_count;
    struct table excluded_bodies;
    struct table explicit_pairs; /* from two geoms to the first pair that names them */
    int32_t *open_masks;         /* a 1 for each geom, in place of masks that a model leaves out */
};

/* One world's settings. The masks point into the model, or into the filter. */
struct collision_switches {
    const int32_t *contype; /* one for each geom */
    const int32_t *conaffinity;
    const struct model_arrays *model; /* for the bodies' masks, which are rarely needed */
    bool contacts_off;                /* the `contact` or `constraint` disable flag */
    bool parent_filter_off;           /* the `filterparent` disable flag */
    /*
     * Optional: the user's own filter, which replaces the geoms' masks but not their bodies'. With
     * none set it returns `otherwise`. Asked last, and never about an explicit pair.
     */
    bool (*refuses)(void *context, uint32_t a, uint32_t b, bool otherwise);
    void *context;
};

/*
 * The model must have passed model_arrays_check. Pairs and excludes that name no geom or body of
 * the model are ignored. False when out of memory. Free the filter either way.
 */
bool collision_filter_init(struct collision_filter *filter, const struct model_arrays *model);
void collision_filter_free(struct collision_filter *filter);

/* The flags as they are now, without `refuses`. Cheap enough to call at every step. */
struct collision_switches collision_switches_read(const struct collision_filter *filter,
                                                  const struct model_arrays *model,
                                                  const struct engine *engine, uint32_t world);

/* Whether the engine would push the two geoms apart if they touched. */
bool collision_allowed(const struct collision_filter *filter,
                       const struct collision_switches *switches, uint32_t a, uint32_t b);

/* Whether a joint moves the body. With no body_dofnum, all but the world and mocap bodies count. */
bool collision_body_has_dofs(const struct model_arrays *model, uint32_t body);
/* Whether it is a mocap body, or hangs from one. */
bool collision_body_on_mocap(const struct model_arrays *model, uint32_t body);

/* ---- The rules, one by one. An explicit pair gets past all but the first two. ---- */

/* No joint lies between the two geoms. */
static inline bool collision_same_weld(const struct collision_filter *filter, uint32_t a,
                                       uint32_t b) {
    return filter->geoms[a].weld == filter->geoms[b].weld;
}

/* No joint moves either of them. */
static inline bool collision_no_dofs(const struct collision_filter *filter, uint32_t a,
                                     uint32_t b) {
    return !filter->geoms[a].has_dofs && !filter->geoms[b].has_dofs;
}

/* The index of the first explicit pair of the two geoms, or TABLE_NONE. */
static inline uint32_t collision_explicit_pair(const struct collision_filter *filter, uint32_t a,
                                               uint32_t b) {
    if (!filter->geoms[a].in_pair) {
        return TABLE_NONE;
    }
    return table_get(&filter->explicit_pairs, unordered_key(a, b));
}

/* One's contype shares a bit with the other's conaffinity. Bodies' masks go by this rule too. */
static inline bool collision_masks_match(int32_t type_a, int32_t affinity_a, int32_t type_b,
                                         int32_t affinity_b) {
    return (type_a & affinity_b) || (type_b & affinity_a);
}

/* The same for two geoms. */
static inline bool collision_geom_masks_match(const struct collision_switches *switches, uint32_t a,
                                              uint32_t b) {
    return collision_masks_match(switches->contype[a], switches->conaffinity[a],
                                 switches->contype[b], switches->conaffinity[b]);
}

/* Their weld groups are parent and child, and `filterparent` is on. The world is no parent. */
static inline bool collision_parent_child(const struct collision_filter *filter,
                                          const struct collision_switches *switches, uint32_t a,
                                          uint32_t b) {
    const struct collision_geom *first = &filter->geoms[a];
    const struct collision_geom *second = &filter->geoms[b];
    return !switches->parent_filter_off && first->weld != 0 && second->weld != 0 &&
           (first->weld == second->parent_weld || second->weld == first->parent_weld);
}

/* An <exclude> names their two bodies. */
static inline bool collision_excluded(const struct collision_filter *filter, uint32_t a,
                                      uint32_t b) {
    uint64_t key = unordered_key(filter->geoms[a].body, filter->geoms[b].body);
    return filter->excluded_bodies.count > 0 &&
           table_get(&filter->excluded_bodies, key) != TABLE_NONE;
}

/* Whether either of the geom's masks has a bit set. */
static inline bool collision_has_masks(const struct collision_switches *switches, uint32_t geom) {
    return switches->contype[geom] || switches->conaffinity[geom];
}

/* Whether the geom can collide with anything at all, by its masks or in an explicit pair. */
static inline bool collision_takes_part(const struct collision_filter *filter,
                                        const struct collision_switches *switches, uint32_t geom) {
    return filter->geoms[geom].in_pair || collision_has_masks(switches, geom);
}
