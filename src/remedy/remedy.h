/*
 * What `simhealth fix` and Python's simhealth.fix share: finding numerical settings that are shown
 * to cure a model's flags, or that make a healthy model cheaper. docs/fix.md describes the method
 * and the report. Call it from a thread that may use the model's loader.
 */
#pragma once

#include "collect/replay/replay.h"
#include "simulation/loader.h"

/* All of it is borrowed for the length of the call. The model is never changed. */
struct remedy_request {
    const struct loaded_model *model;
    const char *source_path; /* the file that the model was loaded from, or NULL */
    const char *out_path;    /* where to write the result, or NULL */
    /* A stored failure of this model, or NULL. It gives the start, the inputs and the policy. */
    const struct replay *replay;
    double seconds;       /* of each trial; with a replay, NaN has it chosen */
    const char *keyframe; /* as loaded_model_find_keyframe reads it */
    const char *profile;  /* these two are as in simhealth_options */
    const char *policy;
    bool faster;
    double budget_s; /* of wall time */

    /* Optional. Called before each step of each trial, on that trial's own model and data. */
    bool (*control)(void *context, const struct collect_instance *instance, struct error *error);
    /* Optional, and called several times a second. ERROR_TIMED_OUT ends it as the budget does. */
    bool (*show_progress)(void *context, const char *text, struct error *error);
    void *context;
};

/* Starts as {0}, and owns its members. */
struct remedy {
    struct buf report;         /* a JSON object */
    bool succeeded;            /* the model is healthy, as it was or with the changes */
    struct loaded_model model; /* that healthy model; {0} unless it succeeded */
};

/*
 * That nothing works is no error. Errors: ERROR_BAD_MODEL, ERROR_BAD_KEYFRAME, ERROR_BAD_POLICY,
 * ERROR_BAD_REPLAY, ERROR_BAD_FILE, a callback's own, and ERROR_TIMED_OUT if the budget does not
 * last for one run. If only writing `out_path` failed, the report is there all the same.
 */
bool remedy_find(const struct remedy_request *request, struct remedy *out, struct error *error);
/* Also after an error. */
void remedy_free(struct remedy *remedy);
