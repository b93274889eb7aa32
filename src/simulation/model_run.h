/*
 * What `simhealth check`, `simhealth run` and Python's simhealth.check share: stepping a model for
 * a while, and gathering its Worlds and findings. A model_run owns all that it points to, apart
 * from the model. Use it from one thread at a time.
 */
#pragma once

#include "base/json.h"
#include "health/flag.h"
#include "inspect/findings/findings.h"
#include "simulation/simulation.h"

struct model_run_request {
    double seconds;       /* 0 or more; at least one step is taken */
    const char *keyframe; /* as loaded_model_find_keyframe reads it */
    double noise;         /* these two are as in struct simulation_setup */
    uint64_t seed;
};

/* Starts as {0}. Once open it must not be moved. */
struct model_run {
    const struct loaded_model *model;
    struct simulation *simulation; /* the caller may close it, and set this to NULL */
    struct inspector *inspector;
    struct engine_instance scratch; /* the inspector's */
    uint32_t worlds;
    double dt_s;
    uint64_t steps;
    uint64_t steps_taken;
    uint32_t running; /* worlds that have not stopped */

    /* Set by model_run_conclude. */
    char profile[32];
    cJSON *world_list;
    struct findings findings;
};

/* `options` gives the number of worlds. Fails with ERROR_BAD_MODEL for an unusable time step. */
bool model_run_open(struct model_run *run, const struct loaded_model *model,
                    const struct model_run_request *request, const simhealth_options *options,
                    struct error *error);
/* Also after a failure to open. A simulation that is still open is closed without waiting. */
void model_run_free(struct model_run *run);

/* False once the time is up or every world has stopped. */
bool model_run_goes_on(const struct model_run *run);
/* One step of every world that is running. A world that fails is no error. */
bool model_run_step(struct model_run *run, struct error *error);
/* Gathers the Worlds and findings, which outlive the simulation. The rest need this first. */
bool model_run_conclude(struct model_run *run, struct error *error);

/* The worst that any World has under `key`, which is "status" or "worst_status". */
enum status model_run_worst(const struct model_run *run, const char *key);
/* Appends the outcome as a JSON document. `run_id` is NULL unless the run was stored. */
void model_run_put_json(struct buf *out, const struct model_run *run, const char *run_id);

/* These are also for a caller that steps a model in its own way. */

/* The steps that cover so many seconds, and at least one. */
uint64_t model_run_count_steps(double seconds, double dt_s);
/* One of the run's Worlds, for the caller to free with cJSON_Delete. */
cJSON *model_run_read_world(simhealth_run *run, uint32_t index, struct error *error);
/* Adds those of the run's findings that the list lacks. */
bool model_run_add_kept_findings(const simhealth_run *run, struct findings *findings,
                                 struct error *error);
