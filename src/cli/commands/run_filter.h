/* --name and --tag, by which runs and compare choose their runs. For the main thread. */
#pragma once

#include "cli/net/http.h"

extern const struct option run_filter_options[];

/* Adds those that were given to the request that `http` is building. */
void run_filter_parameters(struct http *http, const struct args *args);
