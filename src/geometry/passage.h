/*
 * A passage is one rigid group's stay inside another, from the first of their geoms to go in to the
 * last to come out. Judging that, and not each pair of geoms, makes a wall of tiles one wall:
 * sliding from tile to tile crosses nothing, and going in by one and out by another does.
 */
#pragma once

#include "geometry/meeting.h"

struct passage {
    struct vec way_in;
    struct vec faces[2]; /* the way in, as it has since turned with `a` and with `b` */
    struct vec travel_m; /* as it went in */
    double speed_m_s;
    double chord_m; /* covered with the thinner one's middle inside */
    uint32_t steps;
    enum depth_class depth;
    struct sweep_pair named; /* the first to be pierced, the faster one first */
};

/* What a world keeps of two geoms whose meeting goes on. */
struct open_pair {
    struct sweep_pair geoms;
    struct passage passage;
};

/* A meeting of two geoms in this step. `geoms.a` is of the higher weld group. */
struct visit {
    uint64_t groups;
    struct sweep_pair geoms;
    struct meeting meeting;
    struct vec travel_m;     /* of `a` relative to `b` */
    struct vec turns_rad[2]; /* of `a` and of `b` */
    bool sticks_out[2];      /* too long to be lost inside the other */
    double long_chord_m;     /* more than either would cover in sliding off the other's edge */
    struct passage passage;  /* so far; with no steps if it begins here */
};

/* Reorders the visits, and appends to `open_pairs` and to `crossings`. */
void passages_judge(struct visit *visits, size_t count, struct buf *open_pairs,
                    struct buf *crossings);
