/* A seeded simulator that meets every rule, played to the client and written as JSON lines. */
#pragma once

#include "base/buf.h"
#include "client/simhealth.h"

#define SCRIPT_WORLDS 3

struct script {
    uint64_t random;
    simhealth_run *run;
    struct buf lines;
    int64_t step[SCRIPT_WORLDS];
    double depth_m[SCRIPT_WORLDS];
};

/* Fills in the run's settings, and writes its `open`. */
simhealth_options script_begin(struct script *script, uint64_t seed);
/* One message. A call that runs out of memory is tried again. */
void script_step(struct script *script);
