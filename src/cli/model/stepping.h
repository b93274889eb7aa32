/*
 * What `simhealth check` and `simhealth run` add to a model_run: its arguments, the progress line,
 * Ctrl-C and the report. It owns all but `args` and `loader`. Use it from the main thread.
 */
#pragma once

#include "cli/args/args.h"
#include "simulation/model_run.h"

/* Starts with its first two members set. Once open it must not be moved. */
struct stepping {
    const struct args *args;
    const struct loader *loader;
    struct buf policy;
    struct loaded_model model;
    struct model_run run;
};

/* Adds the command line's worlds and policy to `options`, loads the model and opens the run. */
bool stepping_open(struct stepping *stepping, simhealth_options *options, struct error *error);
/* Also after a failure to open. */
void stepping_free(struct stepping *stepping);

/* As model_run's, but an interrupt also ends the run, and the user is kept informed. */
bool stepping_goes_on(const struct stepping *stepping);
bool stepping_step(struct stepping *stepping, struct error *error);
bool stepping_conclude(struct stepping *stepping, struct error *error);

/* Prints the outcome and returns its exit status. `run_id` is NULL unless the run was stored. */
int stepping_report(const struct stepping *stepping, const char *run_id);
