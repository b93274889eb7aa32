/*
 * Reads each fit of the policy from the geoms' poses: whether the peg is seated in its bore, and
 * how it leans. The readings borrow the policy, and are used from their collector's thread.
 */
#pragma once

#include "collect/frame/snapshot.h"
#include "health/parts.h"

/* Directions across an axis, evenly spread over half a turn, in which an outline is bounded. */
#define OUTLINE_DIRECTIONS 8

/* How far a peg's or a bore's geoms extend along and across its axis, in the frame of `geom`. */
struct outline {
    uint32_t geom; /* the first of them */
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

/* The readings of one frame, which are only those of seated pegs. */
struct fit_readings {
    const struct policy *policy;
    struct fit_roles *roles; /* of each part */
    simhealth_fit_reading items[POLICY_MAX_FITS];
    size_t count;
    uint64_t seated; /* a bit for each fit of the policy */
};

/*
 * For a model's `count` parts, which have the `indices` in `parts`, or with NULL are its first.
 * ERROR_BAD_POLICY for a part that is both peg and bore of one fit. Free it either way.
 */
bool fit_readings_init(struct fit_readings *fits, const struct policy *policy,
                       const struct parts *parts, const uint32_t *indices, uint32_t count,
                       struct error *error);
void fit_readings_free(struct fit_readings *fits);

/* Finds the outlines. `gauges` has one for each fit of the policy. */
void fit_gauges_measure(const struct fit_readings *fits, const struct snapshot *snapshot,
                        struct fit_gauge *gauges);
/* Replaces the readings with this snapshot's. */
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
