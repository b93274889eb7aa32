/*
 * The bench on which tunings are tried: the request, what counts as a symptom, and the clock. It
 * owns all but the request. For src/remedy alone, on the caller's thread.
 */
#pragma once

#include "engines/described/names.h"
#include "health/policy.h"
#include "remedy/remedy.h"
#include "remedy/rerun.h"
#include "remedy/tuning.h"

/* A set of symptoms is a set of flags, with two more bits. */
#define SYMPTOM_UNDERSTATED (1U << 30) /* the finding depth_understated */
#define SYMPTOM_STRAYS (1U << 31)      /* the motion is not the reference's */
#define SYMPTOMS_ALL UINT32_MAX
_Static_assert(FLAG_COUNT <= 30, "the last two bits are symptoms");
/* What one contact that is too soft, or too fast for the step, can raise. */
#define SYMPTOMS_OF_CONTACT                                                                        \
    (SIMHEALTH_PEN_WARN | SIMHEALTH_PEN_FAIL | SIMHEALTH_FAST_CONTACT | SIMHEALTH_TUNNEL |         \
     SIMHEALTH_FIT_WARN | SIMHEALTH_FIT_FAIL)

/* The one finding that a setting can cure. */
#define FINDING_UNDERSTATED "depth_understated"

#define BENCH_KEPT_STARTS 4

/* Starts as {0}. */
struct bench {
    const struct remedy_request *request;
    const struct loaded_model *model;
    struct tuning own;
    struct part_names names;
    struct policy *policy;
    struct rerun rerun; /* has no replay unless the request has */
    int keyframe;
    double seconds;

    /* These say what a trial's symptoms are, and may be set between trials. */
    uint32_t tolerated;           /* flags that are no symptom */
    uint32_t allowed_briefly;     /* warnings that are none unless they last */
    double scales[MEASURE_COUNT]; /* of the policy's thresholds */
    uint32_t with_margin;         /* the flags that bench_ask_margin was given */

    double max_effort; /* of any tuning that is tried, as tuning_effort counts it */

    /* Perturbed starts are numbered from 1. Those that have refuted a tuning are tried first. */
    uint64_t starts_used;
    uint64_t refuting_starts[BENCH_KEPT_STARTS];
    uint32_t refutations;
    bool cures_tunnel;

    uint32_t trials;
    const char *stage; /* for the progress line */
    int64_t began_ns;
    int64_t shown_ns;
    double budget_share; /* trials end with ERROR_TIMED_OUT once this share of it is spent */
    bool ran_out;
};

/* Free it either way. */
bool bench_open(struct bench *bench, const struct remedy_request *request, struct error *error);
void bench_free(struct bench *bench);

/* Makes the rules of these flags stricter, to leave a margin, and puts the rest back. */
void bench_ask_margin(struct bench *bench, uint32_t flags);
/* Whether any rule is stricter for it. */
bool bench_has_margin(const struct bench *bench);
/* The policy of a trial, as JSON: thresholds are scaled, and nothing freezes. */
bool bench_put_policy(const struct bench *bench, struct buf *out, struct error *error);

double bench_elapsed_s(const struct bench *bench);
/* Shows progress, given the share of this trial that is done, and watches the budget. */
bool bench_tick(struct bench *bench, double done, struct error *error);
/* For the result of work that may be cut short: whether it ended well or only ran out of time. */
static inline bool bench_may_go_on(bool ok, const struct error *error) {
    return ok || error->code == ERROR_TIMED_OUT;
}
