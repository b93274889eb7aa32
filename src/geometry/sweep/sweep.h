/*
 * Finds geoms that passed through each other, from their poses at one check after another.
 *
 * A pair has crossed when it went deep into each other and came out on another side, in one step
 * or in many. It is reported once, at the check where it comes out, so a dip that comes back is
 * not reported, however deep. A plane has no other side, and is never crossed.
 *
 * motion.c finds the geoms that moved fast, and neighbours.c the geoms near them. pair_sweep.c
 * follows each such pair through the step, and body_crossing.c decides what crossed. cloth.c
 * does the same for a geom and a cloth.
 *
 * A sweep holds scratch space, so use it and its worlds from one thread at a time. The only failure
 * is running out of memory.
 */
#pragma once

#include "base/minmax.h"
#include "geometry/shape.h"

/* A contact is deep past this share of the thinner geom's inner radius. */
#define SWEEP_DEEP_SHARE 0.8
/* Two convex geoms that never overlap by this share of it, the sweep takes no note of. */
#define SWEEP_CLEAR_SHARE 0.47

/* One for a model, shared by its worlds. */
struct sweep;
/* One world's previous poses (64 bytes for each moving geom that collides) and deep overlaps. */
struct sweep_world;

/* What does not change about a geom. */
struct sweep_geom {
    uint32_t body; /* any number, the same for all geoms that are rigidly joined */
    bool collides; /* if not, it is left out for good */
    bool moves;    /* if not, its pose may change only at a sweep_world_restart */
};

struct geom_pair {
    uint32_t a;
    uint32_t b;
};

/* A sheet of triangles. What it points to is borrowed. */
struct sweep_cloth {
    uint32_t part;         /* its number for may_collide and in a crossing; past the last geom's */
    uint32_t first_vertex; /* in the step's `cloth_vertices` */
    uint32_t vertex_count;
    uint32_t triangle_count;
    const int32_t *corners;        /* three for each triangle, each from 0 to below vertex_count */
    const uint32_t *vertex_bodies; /* for each vertex, as in struct sweep_geom */
    double radius_m;
};

struct sweep_crossing {
    uint32_t a; /* the one that moved faster, or the one that went through a cloth */
    uint32_t b;
    double speed_m_s; /* relative, on the way in */
    uint32_t steps;   /* how many it took; at 1 the engine may have made no contact */
};

/* One world at one check. It is borrowed for the call to sweep_step. */
struct sweep_step {
    const struct shape *shapes; /* one for each geom; may differ between worlds and episodes */
    struct poses poses;
    double dt_s; /* since the world's previous step; above 0 */
    /* The contacts for which sweep_is_deep holds. Repeats are fine. */
    const struct geom_pair *deep;
    uint32_t deep_count;
    /* Geoms for which the engine may make no contacts at all, so that `deep` cannot be trusted. */
    const uint32_t *unseen;
    uint32_t unseen_count;
    bool all_are_unseen; /* that is so of every geom, and `unseen` is not read */
    /* These stay the same until a restart. */
    const struct sweep_cloth *cloths;
    uint32_t cloth_count;
    const double *cloth_vertices; /* where they are now, with three numbers each */
    /*
     * Whether the two would be pushed apart if they touched. Only such a pair can cross. It is
     * asked only about those that are near each other. A cloth is always `b`.
     */
    bool (*may_collide)(void *context, uint32_t a, uint32_t b);
    /* Optional. False promises that no two geoms may collide, unless one of them is a plane. */
    bool (*any_may_collide)(void *context);
    /*
     * Gives a geom's velocity at its origin, in the world and as of `poses`, to tell motion from a
     * teleport. Where it returns false, as for a geom that is placed and not simulated, a jump
     * counts as motion if the step before made a like one.
     */
    bool (*velocity)(void *context, uint32_t geom, double linear_m_s[3], double angular_rad_s[3]);
    void *context;
    /* Nothing is teleported, so every jump is motion. A velocity then only bends the path. */
    bool is_direct;
};

/* Whether a contact could be part of a crossing that takes several steps. */
static inline bool sweep_is_deep(const struct shape *a, const struct shape *b, double depth_m) {
    return depth_m > SWEEP_DEEP_SHARE * smaller(a->inner_m, b->inner_m);
}

/* Copies `geoms`. NULL when out of memory. */
struct sweep *sweep_new(const struct sweep_geom *geoms, uint32_t count);
/* For use with this sweep only. NULL when out of memory. */
struct sweep_world *sweep_world_new(const struct sweep *sweep);
/* These two take NULL, and may be called in either order. */
void sweep_free(struct sweep *sweep);
void sweep_world_free(struct sweep_world *world);

/* Forgets the past, so the next step only takes note of the poses. Call it after any reset. */
void sweep_world_restart(struct sweep_world *world);
/* Call it when shapes have changed in mid-episode. */
void sweep_world_reshape(struct sweep_world *world);

/*
 * Without cloths, steps at which no pair was sunk may be left out, an episode's first among them.
 * Before the next sweep_step, give this the poses of the last two of them, oldest first.
 */
void sweep_world_recall(struct sweep *sweep, struct sweep_world *world, const struct shape *shapes,
                        struct poses poses);

/*
 * Call at every check. Returns how many pairs crossed, and points `crossings` at them until the
 * next call on this sweep; or -1 when out of memory. Poses that are not finite cross nothing.
 */
int sweep_step(struct sweep *sweep, struct sweep_world *world, const struct sweep_step *step,
               const struct sweep_crossing **crossings);
