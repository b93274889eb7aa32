/* simhealthd --fleet: the HTTP side alone, on a fleet's store. For the main thread. */
#pragma once

#include "api/api.h"
#include "daemon/config.h"

/*
 * Serves until SIGTERM or SIGINT, and reads the tokens again at SIGHUP. `options` lack only the
 * store. Call it before any thread has started.
 */
bool fleet_view_run(const struct config *config, struct api_options options, struct error *error);
