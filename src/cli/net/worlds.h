/* The Worlds by which a run is shown to people. For the main thread. */
#pragma once

#include "cli/net/http.h"

/*
 * An array for the caller to free. Unless `all`, a huge run gives only its worst. A world that has
 * had no frame since its reset is given as its last episode, which is how the daemon counts it.
 */
cJSON *worlds_fetch(struct http *http, const cJSON *run, bool all, struct error *error);
