/*
 * MuJoCo keeps at most 50 contacts for a pair. Older releases keep the first 50 cells of a
 * heightfield that they come to, so a geom that covers more is held up at one end only, and sinks.
 */
#pragma once

#include "collect/frame/engine_faults.h"
#include "collect/frame/snapshot.h"

/* mjMAXCONPAIR */
#define CONTACT_CAP 50

/* Adds OVERFLOW if a geom has that many contacts with a heightfield, and has begun to sink. */
void contact_cap_check(const struct snapshot *snapshot, const simhealth_contact *contacts,
                       struct faults *faults);
