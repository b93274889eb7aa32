/* True distances for the contacts whose `dist` is something else. */
#pragma once

#include "collect/collect.h"
#include "collect/frame/snapshot.h"

/* Whether the engine's distance to a heightfield can include the margins. */
bool depth_heightfields_mislead(const struct engine *engine);
void depth_correct_heightfields(const struct snapshot *snapshot, simhealth_contact *contacts);
/* A speculative contact's `dist` is whatever makes the solver land it. It calls the engine. */
void depth_correct_speculative(const struct snapshot *snapshot, const struct engine *engine,
                               const struct collect_instance *instance,
                               simhealth_contact *contacts);
