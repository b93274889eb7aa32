/* Fit readings: whether a peg is seated in its bore, and how it leans. */
#pragma once

#include "collect/frame/snapshot.h"
#include "health/parts.h"

/* Directions across an axis, evenly spread over half a turn, in which an outline is bounded. */
#define OUTLINE_DIRECTIONS 8

/* A peg's or a bore's geoms about their axis, in the frame of the first of them. */
struct outline {
    uint32_t geom;
    struct vec axis;
    struct vec directions[OUTLINE_DIRECTIONS];
    double along[2]; /* lowest and highest */
    double across[OUTLINE_DIRECTIONS][2];
};

/* One world's measurements of one fit, taken at each episode's first frame. */
struct fit_gauge {
    bool usable; /* both its patterns match a geom */
    struct outline peg;
    struct outline bore;
};

/* The fits that a part belongs to, a bit for each. */
struct fit_roles {
    uint64_t peg;
    uint64_t bore;
};

/* One frame's. */
struct fit_readings {
    const struct policy *policy;
    struct fit_roles *roles; /* of each part */
    simhealth_fit_reading items[POLICY_MAX_FITS];
    size_t count;
    uint64_t seated; /* a bit for each fit of the policy */
};

/* Refuses a part that is in both the peg and the bore of one fit. */
bool fit_readings_init(struct fit_readings *fits, const struct policy *policy,
                       const struct parts *parts, struct error *error);
void fit_readings_free(struct fit_readings *fits);

/* `gauges` has one for each fit of the policy. */
void fit_gauges_measure(const struct fit_readings *fits, const struct snapshot *snapshot,
                        struct fit_gauge *gauges);
void fit_readings_take(struct fit_readings *fits, const struct snapshot *snapshot,
                       const struct fit_gauge *gauges);

/* Whether the contact is between a seated peg and its bore. */
static inline bool fit_readings_include(const struct fit_readings *fits,
                                        const simhealth_contact *contact) {
    if (!fits->seated) {
        return false;
    }
    const struct fit_roles *a = &fits->roles[contact->a];
    const struct fit_roles *b = &fits->roles[contact->b];
    return ((a->peg & b->bore) | (a->bore & b->peg)) & fits->seated;
}
