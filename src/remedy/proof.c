#include "remedy/proof.h"

#include <math.h>

#define STARTS 4
#define STARTS_AGAINST_LUCK 32
/* The motions of further runs are not kept, since more scatter would widen the allowances. */
#define MAX_RUNS (1 + BENCH_KEPT_STARTS + STARTS)

struct runs {
    struct motion motions[MAX_RUNS];
    size_t count;
};

/* Whether a contact that is too fast for the step catches a part depends on where a step lands. */
int proof_count_starts(const struct bench *bench, uint32_t seen_flags) {
    bool is_luck = bench->cures_tunnel && seen_flags & SIMHEALTH_FAST_CONTACT;
    return is_luck ? STARTS_AGAINST_LUCK : STARTS;
}

struct tuning proof_reference_for(const struct tuning *tuning) {
    struct tuning reference = *tuning;
    double *settings = reference.settings;
    settings[SETTING_TIMESTEP] /= PROOF_FINER;
    settings[SETTING_SOLVER] = ENGINE_SOLVER_NEWTON;
    settings[SETTING_ITERATIONS] = larger(settings[SETTING_ITERATIONS], 100);
    settings[SETTING_LS_ITERATIONS] = larger(settings[SETTING_LS_ITERATIONS], 50);
    settings[SETTING_TOLERANCE] = smaller(settings[SETTING_TOLERANCE], 1e-8);
    settings[SETTING_MULTICCD] = 1;
    settings[SETTING_MEMORY] *= 2;
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        reference.groups[group].time_steps *= PROOF_FINER;
    }
    return reference;
}

static bool run_from(struct bench *bench, struct trial trial, uint64_t start, struct runs *runs,
                     struct proof *proof, struct error *error) {
    trial.start = start;
    if (!trial_run(bench, &trial, &proof->last, error)) {
        return false;
    }
    if (runs->count < MAX_RUNS) {
        runs->motions[runs->count++] = proof->last.motion;
        proof->last.motion = (struct motion){0};
    }
    return true;
}

/* It stops at the first that has a symptom. */
static bool run_starts(struct bench *bench, const struct trial *trial, struct runs *runs,
                       struct proof *proof, struct error *error) {
    bool ok = run_from(bench, *trial, 0, runs, proof, error);
    proof->seen_flags = proof->last.seen_flags;
    uint32_t kept = smaller(bench->refutations, BENCH_KEPT_STARTS);
    for (uint32_t i = 0; ok && !proof->last.symptoms && i < kept; i++) {
        ok = run_from(bench, *trial, bench->refuting_starts[i], runs, proof, error);
    }
    int fresh = proof_count_starts(bench, proof->seen_flags);
    for (int i = 0; ok && !proof->last.symptoms && i < fresh; i++) {
        ok = run_from(bench, *trial, ++bench->starts_used, runs, proof, error);
        if (ok && proof->last.symptoms) {
            bench->refuting_starts[bench->refutations++ % BENCH_KEPT_STARTS] = bench->starts_used;
        }
    }
    return ok;
}

static bool hold_to_reference(struct bench *bench, const struct trial *trial,
                              const struct motion *reference, const struct runs *runs,
                              struct proof *proof, struct error *error) {
    struct tuning finer = proof_reference_for(trial->tuning);
    struct trial own = {.model = trial->model, .tuning = &finer, .mode = TRIAL_PLAIN};
    struct trial_result result = {0};
    bool ok = true;
    if (!reference) {
        ok = trial_run(bench, &own, &result, error);
        reference = &result.motion;
    }
    if (ok) {
        proof->deviation =
            motion_deviation(runs->motions, runs->count, reference, &bench->model->arrays);
    }
    if (proof->deviation.share > 1 || result.symptoms) {
        proof->last.symptoms = SYMPTOM_STRAYS;
    }
    trial_result_free(&result);
    return ok;
}

bool proof_run(struct bench *bench, const struct trial *trial, const struct motion *reference,
               struct proof *proof, struct error *error) {
    proof_free(proof);
    struct runs runs = {0};
    bool ok = run_starts(bench, trial, &runs, proof, error);
    if (ok && !proof->last.symptoms) {
        ok = hold_to_reference(bench, trial, reference, &runs, proof, error);
    }
    for (size_t i = 0; i < runs.count; i++) {
        motion_free(&runs.motions[i]);
    }
    return ok;
}

void proof_free(struct proof *proof) {
    trial_result_free(&proof->last);
    *proof = (struct proof){0};
}
