/*
 * What `simhealth check` and `simhealth run` share: stepping a model for a while, and reporting on
 * it. A model_run owns all that it points to, apart from `args`. Use it from the main thread.
 */
#pragma once

#include "base/json.h"
#include "cli/args/args.h"
#include "engines/mujoco/simulation.h"
#include "inspect/findings/findings.h"

/* Starts as {.args = args}. Once open it must not be moved. */
struct model_run {
    const struct args *args;
    struct buf policy;
    mjModel *model;
    struct simulation *simulation; /* the caller may close it, and set this to NULL */
    struct inspector *inspector;
    mjModel scratch_model; /* for the inspector: options of its own, and the arrays of `model` */
    mjData *scratch_data;
    uint32_t worlds;
    uint64_t steps;
    uint64_t steps_taken;
    uint32_t running; /* worlds that have not stopped */

    /* Set by model_run_conclude. */
    char profile[32];
    cJSON *world_list;
    struct findings findings;
};

/* Adds the command line's worlds and policy to `options`, loads the model and opens the run. */
bool model_run_open(struct model_run *run, simhealth_options *options, struct error *error);
/* Also after a failure to open. A simulation that is still open is closed without waiting. */
void model_run_free(struct model_run *run);

/* False once the time is up, every world has stopped, or the user has interrupted. */
bool model_run_goes_on(const struct model_run *run);
/* One step of every world that is running. A world that fails is no error. */
bool model_run_step(struct model_run *run, struct error *error);
/* Gathers the Worlds and findings, which outlive the simulation. */
bool model_run_conclude(struct model_run *run, struct error *error);

/* Prints the outcome and returns its exit status. `run_id` is NULL unless the run was stored. */
int model_run_report(const struct model_run *run, const char *run_id);
