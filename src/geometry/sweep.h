/*
 * Finds geoms that passed through each other, from their poses at one check after another.
 *
 * A pair has crossed when it went deep into each other and came out on another side, in one step
 * or in many. It is reported once, at the check where it comes out, so a dip that comes back is
 * not reported, however deep. A plane has no other side, and is never crossed.
 */
#pragma once

#include "geometry/filter.h"
#include "geometry/shape.h"

/* One for a model, shared by its worlds. It holds scratch space: use it from one thread at once. */
struct sweep;
/* One world's previous poses (64 bytes for each moving geom that collides) and deep overlaps. */
struct sweep_world;

struct sweep_pair {
    uint32_t a;
    uint32_t b;
};

struct sweep_crossing {
    uint32_t a; /* the one that moved faster */
    uint32_t b;
    double speed_m_s; /* relative, on the way in */
    uint32_t steps;   /* how many it took; at 1 the engine may have made no contact */
};

struct sweep_step {
    const struct shape *shapes; /* one for each geom; may differ between worlds and episodes */
    struct poses poses;
    struct filter_switches switches;
    double dt_s; /* since the world's previous step */
    /* The engine's contacts for which sweep_is_deep holds. Repeats are fine. */
    const struct sweep_pair *deep;
    uint32_t deep_count;
    /*
     * Gives a geom's velocity at its origin, in the world and as of `poses`. It tells motion from a
     * teleport, and is asked only about geoms that come near another at speed. Where it is NULL or
     * returns false (a mocap body), a jump counts as motion if the step before made a like one.
     */
    bool (*velocity)(void *context, uint32_t geom, double linear_m_s[3], double angular_rad_s[3]);
    void *context;
};

/* Whether a contact could be part of a crossing that takes several steps. */
static inline bool sweep_is_deep(const struct shape *a, const struct shape *b, double depth_m) {
    return depth_m > 0.8 * (a->inner_m < b->inner_m ? a->inner_m : b->inner_m);
}

/*
 * Leaves out, for good, the geoms that are in no explicit pair and whose two masks are 0 in
 * `switches`. Both return NULL when out of memory.
 */
struct sweep *sweep_new(const struct filter_source *source, const struct filter_switches *switches);
struct sweep_world *sweep_world_new(const struct sweep *sweep);
void sweep_free(struct sweep *sweep);
void sweep_world_free(struct sweep_world *world);

/* For filter_allows. */
const struct filter *sweep_filter(const struct sweep *sweep);

/* Forgets the past, so the next step only takes note of the poses: after any kind of reset. */
void sweep_world_restart(struct sweep_world *world);

/*
 * Call at every check. Returns how many pairs crossed, and points `crossings` at them until the
 * next call; or -1 when out of memory. Poses that are not finite cross nothing.
 */
int sweep_step(struct sweep *sweep, struct sweep_world *world, const struct sweep_step *step,
               const struct sweep_crossing **crossings);
