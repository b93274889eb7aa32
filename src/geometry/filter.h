/* Which geoms an engine lets collide, by MuJoCo's rules. */
#pragma once

#include "base/table.h"

struct filter_geom {
    uint32_t body;
    uint32_t weld;        /* the body's weld group; 0 is the world's */
    uint32_t parent_weld; /* the weld group of that group's parent */
    bool has_dofs;        /* a joint moves it; false for the world's geoms and for mocap bodies */
    bool moves;           /* it has dofs, or is carried by a mocap body */
};

/* Copied by whoever takes it. Pairs are in any order. */
struct filter_source {
    const struct filter_geom *geoms;
    uint32_t geom_count;
    const uint32_t (*excluded_bodies)[2];
    uint32_t excluded_count;
    const uint32_t (*explicit_geoms)[2]; /* these collide whatever else is said */
    uint32_t explicit_count;
};

/* What a user may change between any two steps, so it is read in place. */
struct filter_switches {
    const int32_t *contype; /* one for each geom */
    const int32_t *conaffinity;
    bool contacts_off;      /* the `contact` or `constraint` disable flag */
    bool parent_filter_off; /* the `filterparent` disable flag */
    /* Optional: has the last word on a pair that is not explicit, and is rarely asked. */
    bool (*refuses)(void *context, uint32_t a, uint32_t b);
    void *context;
};

struct filter {
    struct filter_geom *geoms;
    uint32_t geom_count;
    struct table excluded_bodies;
    struct table explicit_geoms;
};

/* False when out of memory. Free it either way. */
bool filter_init(struct filter *filter, const struct filter_source *source);
void filter_free(struct filter *filter);
/* Whether the engine would push the two apart if they touched. */
bool filter_allows(const struct filter *filter, const struct filter_switches *switches, uint32_t a,
                   uint32_t b);
