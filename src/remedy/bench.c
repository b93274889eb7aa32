#include "remedy/bench.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>

/* A cure that only just passes would fail in the next scene. */
#define MARGIN_SCALE 0.25
#define MAX_EFFORT_RATIO 1024
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

static bool read_policy(struct bench *bench, struct error *error) {
    const struct remedy_request *request = bench->request;
    if (request->replay && !request->policy && !request->profile) {
        bench->policy = policy_from_json(json_get(request->replay->header, "policy"), NULL, error);
    } else {
        bench->policy = policy_from_text(request->policy, request->profile, error);
    }
    return bench->policy != NULL;
}

static bool choose_start(struct bench *bench, struct error *error) {
    const struct remedy_request *request = bench->request;
    bench->seconds = request->seconds;
    if (!request->replay) {
        return loaded_model_find_keyframe(bench->model, request->keyframe, &bench->keyframe, error);
    }
    if (!rerun_open(&bench->rerun, request->replay, bench->model, error)) {
        return false;
    }
    if (isnan(bench->seconds)) {
        bench->seconds = rerun_seconds(&bench->rerun);
    }
    return true;
}

bool bench_open(struct bench *bench, const struct remedy_request *request, struct error *error) {
    bench->request = request;
    bench->model = request->model;
    bench->own = tuning_of(request->model);
    bench->began_ns = clock_monotonic_ns();
    bench->budget_share = 1;
    bench->stage = "Reproducing";
    bench_ask_margin(bench, 0);
    if (!loaded_model_check_dt(bench->model, error) ||
        !model_arrays_check(&bench->model->arrays, error) ||
        !part_names_init(&bench->names, &bench->model->arrays, error) ||
        !read_policy(bench, error) || !choose_start(bench, error)) {
        return false;
    }
    bench->seconds = larger(bench->seconds, loaded_model_dt_s(bench->model));
    bench->max_effort = MAX_EFFORT_RATIO * tuning_effort(&bench->own);
    bench->allowed_briefly = FLAGS_FOR_ONE_CHECK & ~bench->policy->escalate;
    return true;
}

void bench_free(struct bench *bench) {
    part_names_free(&bench->names);
    policy_free(bench->policy);
    rerun_free(&bench->rerun);
}

/* Healthy robots come close to the thresholds that count steps, so those get no margin. */
void bench_ask_margin(struct bench *bench, uint32_t flags) {
    bench->with_margin = flags;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct measure_info *info = &measure_info[measure];
        bool is_scaled = flags & FLAG_BIT(info->flag) && info->unit != UNIT_STEPS;
        bench->scales[measure] = is_scaled ? MARGIN_SCALE : 1;
    }
}

bool bench_has_margin(const struct bench *bench) {
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (bench->scales[measure] != 1) {
            return true;
        }
    }
    return bench->with_margin & SIMHEALTH_PEN_FAIL && bench->policy->hard_checks > 1;
}

static void scale_thresholds(const struct bench *bench, struct measure_limit *limits) {
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        limits[measure].threshold *= bench->scales[measure];
    }
}

bool bench_put_policy(const struct bench *bench, struct buf *out, struct error *error) {
    struct policy policy = *bench->policy;
    struct buf overrides = {0};
    for (uint32_t i = 0; i < policy.override_count; i++) {
        struct override override = policy.overrides[i];
        scale_thresholds(bench, override.measures);
        buf_put(&overrides, &override, sizeof override);
    }
    policy.overrides = (struct override *)overrides.data;
    policy.on_fail = ON_FAIL_RECORD;
    if (bench->with_margin & SIMHEALTH_PEN_FAIL && policy.hard_checks > 1) {
        policy.hard_checks = 1;
    }
    /* An overlap in mid-episode is no start pose. */
    if (bench->rerun.replay && !rerun_is_from_start(&bench->rerun)) {
        policy.ignore |= SIMHEALTH_START_PEN;
        policy.escalate &= ~SIMHEALTH_START_PEN;
    }
    scale_thresholds(bench, policy.measures);
    out->failed |= overrides.failed;
    if (!out->failed) {
        policy_put_json(out, NULL, &policy);
    }
    buf_free(&overrides);
    return buf_check(out, error);
}

double bench_elapsed_s(const struct bench *bench) {
    return (double)(clock_monotonic_ns() - bench->began_ns) / NS_PER_S;
}

bool bench_tick(struct bench *bench, double done, struct error *error) {
    const struct remedy_request *request = bench->request;
    int64_t now_ns = clock_monotonic_ns();
    double elapsed_s = bench_elapsed_s(bench);
    if (elapsed_s > bench->budget_share * request->budget_s) {
        bench->ran_out = true;
        return error_set(error, ERROR_TIMED_OUT, "the budget of %g s ran out", request->budget_s);
    }
    if (!request->show_progress || now_ns - bench->shown_ns < PROGRESS_PERIOD_NS) {
        return true;
    }
    char text[128];
    snprintf(text, sizeof text, "%s: run %u at %.0f%%, %.0f of %g s used", bench->stage,
             bench->trials, 100 * done, elapsed_s, request->budget_s);
    if (!request->show_progress(request->context, text, error)) {
        bench->ran_out = true;
        return false;
    }
    bench->shown_ns = now_ns;
    return true;
}
