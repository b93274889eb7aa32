/* What check and run share: stepping a model for a while, and reporting on it. */
#pragma once

#include "base/json.h"
#include "cli/args/args.h"
#include "engines/mujoco/simulation.h"
#include "inspect/findings.h"

/* Starts as {.args = args}. Once open it must not be moved. */
struct trial {
    const struct args *args;
    struct buf policy;
    mjModel *model;
    struct simulation *simulation; /* the caller may close it, and set this to NULL */
    struct inspector *inspector;
    uint32_t worlds;
    uint64_t steps;
    uint64_t steps_taken;
    uint32_t running;

    /* Set by trial_conclude. */
    char profile[32];
    cJSON *world_list;
    struct findings findings;
};

/* Adds the command line's worlds and policy to `options`, loads the model and opens the run. */
bool trial_open(struct trial *trial, simhealth_options *options, struct error *error);
void trial_free(struct trial *trial);

/* False once the time is up, every world has stopped, or the user has interrupted. */
bool trial_goes_on(const struct trial *trial);
bool trial_step(struct trial *trial, struct error *error);
/* Gathers the Worlds and findings, which outlive the simulation. */
bool trial_conclude(struct trial *trial, struct error *error);

/* Prints the outcome and returns its exit status. `run_id` is NULL unless the run was stored. */
int trial_report(const struct trial *trial, const char *run_id);
