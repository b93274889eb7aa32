/*
 * Turns a world's contacts into a frame's. Fields beyond the parts and the distance cost time, so
 * each contact gets only those that could change a verdict, until a failure asks for them all.
 * Nothing here allocates, and the caller owns the contacts.
 */
#pragma once

#include "base/buf.h"
#include "collect/frame/fit_readings.h"

/* What decides which fields a contact needs. */
struct contact_needs {
    const double *half_thickness_m; /* of each part, as declared */
    double smallest_limit_m;        /* anywhere in the policy */
    double fast_dt_s;               /* 0 if FAST_CONTACT is never raised */
    /* Unless 0, frames are further apart than the engine's steps, which are this long. */
    double engine_dt_s;
    bool every_field;
};

/* A contact's two sides as parts. Fails with ERROR_BAD_ARRAY if an index is out of range. */
bool contacts_find_parts(const struct model_cache *cache, const struct contact_arrays *arrays,
                         uint32_t row, uint32_t *a, uint32_t *b, struct error *error);
/*
 * Fills in the parts and the engine's own distance, for `row_count` contacts, and finds the depth
 * of the deepest, or 0. Fails likewise.
 */
bool contacts_read(const struct snapshot *snapshot, simhealth_contact *contacts, double *deepest_m,
                   struct error *error);
/* Adds the fields that could change a verdict. */
void contacts_add_needed(const struct snapshot *snapshot, const struct contact_needs *needs,
                         const struct fit_readings *fits, simhealth_contact *contacts);
/* Adds all but the force, to the snapshot's contact number `index`. */
void contacts_add_all(const struct snapshot *snapshot, const struct contact_needs *needs,
                      size_t index, simhealth_contact *contact);
/* Adds the thinner part's width along the contact's normal, which must be set. */
void contacts_add_thickness(const struct snapshot *snapshot, const struct contact_needs *needs,
                            simhealth_contact *contact);
