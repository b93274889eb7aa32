/*
 * What contacts do to each free, rigid object in one step, and whether its slip is creep: slip that
 * its own load drives, while friction has strength to spare. Threads are as in gauge.h.
 */
#pragma once

#include "collect/gauges/trees.h"

struct grip {
    const struct tree *tree; /* the object */
    bool slips;
    struct vec force_n;
    struct vec torque_nm; /* about the world's origin */
    double normal_n; /* the next three are sums too, each contact's weighted by its part of this */
    double friction_in_use;
    double slip_m_s;
    double roll_m_s;
    double friction_w;

    /* The contact whose friction takes the most power. */
    double main_w;
    uint32_t geom;
    uint32_t holder;
    struct vec point;
    struct vec slip;
    struct twist motion; /* of the object, as its holder sees it */
};

/* It owns its arrays. */
struct grips {
    struct trees trees;
    struct grip *items; /* one for each object */
    uint32_t count;
    uint32_t *object_of_body;
};

/* False if the model has no such object, or memory or an array is lacking. Close it either way. */
bool grips_open(struct grips *grips, const struct gauge_step *step);
void grips_close(struct grips *grips);

/* Fills in the step's grips. Forces are fetched only for objects that slip this fast somewhere. */
void grips_find(struct grips *grips, const struct gauge_step *step, double slowest_m_s);

/* The speed of the object's slip, or 0 if that is anything but creep. */
double grip_creep_m_s(const struct grip *grip, const struct gauge_step *step);
