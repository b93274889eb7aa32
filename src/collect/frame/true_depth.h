/*
 * True distances for the contacts whose `dist` is something else. The functions change the
 * snapshot's `row_count` contacts in place, straight after contacts_read, and cannot fail.
 */
#pragma once

#include "collect/collect.h"
#include "collect/frame/snapshot.h"

/* Before RELEASE_TRUE_HEIGHTFIELDS, a distance to a heightfield can include the margins. */
void true_depth_for_heightfields(const struct snapshot *snapshot, simhealth_contact *contacts);
/* A speculative contact's `dist` is whatever makes the solver land it. Call under engine_guard. */
void true_depth_for_speculative(const struct snapshot *snapshot, const struct engine *engine,
                                const struct collect_instance *instance,
                                simhealth_contact *contacts);
/* The same in a pool, which has no engine to ask but marks such contacts in their `type`. */
void true_depth_for_marked_speculative(const struct snapshot *snapshot,
                                       simhealth_contact *contacts);
