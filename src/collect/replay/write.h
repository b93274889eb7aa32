/* What the two ways to a replay share: from an instance's own states, and from a pool's. */
#pragma once

#include "client/private_api.h"
#include "collect/collector.h"
#include "collect/replay/replay.h"

/* All of it is borrowed. */
struct replay_source {
    uint32_t index;                          /* of the world that just failed */
    const struct collect_instance *instance; /* whose model is attached */
    const char *engine_name;                 /* that instance's, which may not be the run's */
    const struct state_ring *ring;           /* with at least one state */
};

/* Attaches the model and the states. */
bool replay_write(struct collector *collector, const struct replay_source *source,
                  struct error *error);
/* Tells the user why the world has no replay. */
void replay_log_loss(const struct collector *collector, uint32_t index, struct error *error);
