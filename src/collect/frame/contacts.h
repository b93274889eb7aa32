/* Reading a world's contacts, and giving each the fields that can matter to it. */
#pragma once

#include "base/buf.h"
#include "collect/frame/fit_readings.h"

/* What decides which fields a contact needs. */
struct contact_needs {
    const double *half_thickness_m; /* of each part, as declared */
    double smallest_limit_m;        /* anywhere in the policy */
    double fast_dt_s;               /* 0 if FAST_CONTACT is never raised */
    bool every_field;
};

/* One side of a contact as a part. The error (ERROR_BAD_ARRAY) is for an index that is out of
 * range. */
bool contacts_find_part(const struct scenery *scenery, const struct contact_arrays *arrays,
                        uint32_t row, size_t side, uint32_t *part, struct error *error);
/* Fills in the parts and the engine's own distance, for `row_count` contacts. */
bool contacts_read(const struct snapshot *snapshot, simhealth_contact *contacts,
                   struct error *error);
/* Adds the fields that could change a verdict. */
void contacts_add_needed(const struct snapshot *snapshot, const struct contact_needs *needs,
                         const struct fit_readings *fits, simhealth_contact *contacts);
/* Adds all but the force, to the snapshot's contact number `index`. */
void contacts_add_all(const struct snapshot *snapshot, const struct contact_needs *needs,
                      size_t index, simhealth_contact *contact);
/* From the contact's normal. */
void contacts_add_thickness(const struct snapshot *snapshot, const struct contact_needs *needs,
                            simhealth_contact *contact);
