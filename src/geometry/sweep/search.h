/* What sweep.c and neighbours.c share: the sweep's state, and one step's search for sunk pairs. */
#pragma once

#include "base/table.h"
#include "geometry/sweep/body_crossing.h"
#include "geometry/sweep/cloth.h"

/* In `sweep.slots`, for the geoms that have no track. */
#define SLOT_NONE UINT32_MAX

/* What a search has worked out about a moving geom. */
struct mover {
    struct track_reach reach;
    bool is_searched; /* every pair with a moving neighbour has been looked at */
};

struct sweep {
    struct sweep_geom *geoms;
    uint32_t geom_count;
    uint32_t *slots;  /* for each geom, its index into `movers` and into a world's tracks */
    uint32_t *movers; /* the geoms that collide and move */
    uint32_t mover_count;
    /* Each box holds its fixed geom wherever any world has had it, so all worlds share one tree. */
    struct box_tree fixed;

    /* The rest is scratch for one step. */
    struct track *before; /* the world's tracks as they were a step ago; the two arrays swap */
    uint32_t *fast;       /* slots */
    struct mover *found;  /* for each slot */
    struct box_tree moving;
    struct table examined;
    struct buf sunk_pairs;
    struct buf crossings;
};

struct sweep_world {
    bool started;
    bool fixed_tree_is_current; /* it holds this episode's fixed geoms */
    struct track *tracks;
    struct buf ongoing_pairs;
    double unseen_share; /* of its inner radius, the most that a geom has moved since a look */
    struct cloth_tracks cloths;
};

struct search {
    struct sweep *sweep;
    struct sweep_world *world;
    const struct sweep_step *step;
    uint32_t fast_count;
    uint32_t geom; /* whose neighbours are being found */
    bool is_sunk;  /* that geom is or may be sunk in another, so its slow neighbours count too */
    bool failed;   /* memory ran out */
};

/*
 * Sweeps a pair, once in a step, and adds it to `sunk_pairs` if it sank in. `so_far` is the overlap
 * that it is already part of, or NULL.
 */
void search_examine(struct search *search, struct geom_pair geoms,
                    const struct body_overlap *so_far);
/* Examines each pair of a sunk, fast or unseen geom and a geom near its path (neighbours.c). */
void search_neighbours(struct search *search);
