/* Fetches a failure, with its model and states, from the daemon. Use it from the main thread. */
#pragma once

#include "cli/args/args.h"
#include "simulation/playback.h"

/* Starts as {0}, and owns both members. */
struct stored_failure {
    cJSON *incident;
    struct playback_files files;
};

/* The one that the first operand, --world and --episode name. Free `out` either way. */
bool stored_failure_fetch(const struct args *args, struct stored_failure *out, struct error *error);
void stored_failure_free(struct stored_failure *failure);
