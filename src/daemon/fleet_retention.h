/* A daemon's or a view's part in the fleet's retention. For the main thread. */
#pragma once

#include "daemon/config.h"
#include "fleet/upkeep.h"

/*
 * Sets *out, for fleet_upkeep_stop, if the settings name a fleet. The limits that a view was given
 * become the fleet's; those of a host are only for its own store.
 */
bool fleet_retention_start(const struct config *config, struct fleet_upkeep **out,
                           struct error *error);
