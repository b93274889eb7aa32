/*
 * Decides whether one rigid body has passed through another.
 *
 * The overlaps of two bodies' geoms are joined into one, from the first geom to go in to the last
 * to come out, and that is judged when it ends. This makes a wall of tiles one wall: sliding from
 * tile to tile crosses nothing, and going in by one tile and out by another does.
 */
#pragma once

#include "geometry/sweep/pair_sweep.h"

/* One body's stay inside another, which may last many steps. */
struct body_overlap {
    struct vec normal_in;
    struct vec faces[2]; /* `normal_in`, as it has since turned with `a` and with `b` */
    struct vec travel_m; /* of `a` relative to `b`, in the step in which it went in */
    double speed_m_s;
    double chord_m; /* the distance covered with the thinner geom's middle inside */
    uint32_t steps;
    enum depth_class depth; /* the deepest so far */
    bool went_deep;         /* at some step it was more than glancing */
    struct geom_pair named; /* for the report: the first to be pierced, the faster geom first */
};

/* What a world keeps of two geoms that are still sunk at the end of a step. */
struct ongoing_pair {
    struct geom_pair geoms;
    struct body_overlap bodies;
};

/* Two geoms that were sunk in this step. `geoms.a` is of the body with the higher number. */
struct sunk_pair {
    uint64_t body_key; /* the unordered_key of their bodies */
    struct geom_pair geoms;
    struct pair_overlap overlap;
    struct vec travel_m;        /* of `a` relative to `b` */
    struct vec turns_rad[2];    /* of `a` and of `b` */
    bool sticks_out[2];         /* each is too long to be wholly inside the other */
    double long_chord_m;        /* more than either would cover in sliding off the other's edge */
    struct body_overlap bodies; /* so far; with no steps if it begins here */
};

/*
 * Judges one step, and reorders `pairs`. Appends a struct ongoing_pair for each that is still sunk,
 * and a struct sweep_crossing for each crossing. The buffers remember running out of memory.
 */
void body_crossings_find(struct sunk_pair *pairs, size_t count, struct buf *ongoing_pairs,
                         struct buf *crossings);
