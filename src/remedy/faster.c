/*
 * The cheapest tuning that stays healthy. Every candidate is held to one reference, the model's
 * own, so that small differences cannot add up.
 */
#include "remedy/search.h"

#include "remedy/measures.h"

/* A setting is changed only if that leaves no more than this share of the CPU time. */
#define WORTHWHILE_SHARE 0.85

struct descent {
    struct bench *bench;
    struct choice *choice;
    struct trial_result reference;
    struct proof proof;
};

static bool try_tuning(struct descent *descent, const struct tuning *tuning, bool *kept,
                       struct error *error) {
    struct trial trial = {.tuning = tuning, .stop_at = SYMPTOMS_ALL};
    *kept = false;
    if (!proof_run(descent->bench, &trial, &descent->reference.motion, &descent->proof, error)) {
        return false;
    }
    *kept = !descent->proof.last.symptoms;
    if (*kept) {
        *descent->choice =
            (struct choice){*tuning, true, descent->proof.seen_flags, descent->proof.deviation, 0};
    }
    return true;
}

/* Where Euler's step is at its longest, implicitfast may go further at about the same cost. */
static bool lengthen_step(struct descent *descent, struct error *error) {
    static const double factors[] = {1.25, 1.5, 2, 2.5, 3, 4, 5, 8, 10};
    double own_s = descent->bench->own.settings[SETTING_TIMESTEP];
    bool kept = true;
    for (size_t i = 0; kept && i < COUNT_OF(factors); i++) {
        struct tuning tuning = descent->choice->tuning;
        tuning.settings[SETTING_TIMESTEP] = round_to_digits(own_s * factors[i], 4);
        if (!try_tuning(descent, &tuning, &kept, error)) {
            return false;
        }
        if (!kept && tuning.settings[SETTING_INTEGRATOR] == ENGINE_INTEGRATOR_EULER) {
            tuning.settings[SETTING_INTEGRATOR] = ENGINE_INTEGRATOR_IMPLICITFAST;
            if (!try_tuning(descent, &tuning, &kept, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool try_if_cheaper(struct descent *descent, enum setting setting, double value,
                           struct error *error) {
    struct tuning tuning = descent->choice->tuning;
    if (tuning.settings[setting] == value) {
        return true;
    }
    tuning.settings[setting] = value;
    double cpu_s[2];
    if (!measures_time(descent->bench, &descent->choice->tuning, &tuning, cpu_s, error)) {
        return false;
    }
    if (cpu_s[1] > WORTHWHILE_SHARE * cpu_s[0]) {
        return true;
    }
    bool kept;
    return try_tuning(descent, &tuning, &kept, error);
}

/* The solver's caps are left alone: they cost nothing unless a step needs them. */
static bool cheapen_step(struct descent *descent, struct error *error) {
    static const struct {
        enum setting setting;
        double value;
    } savings[] = {
        {SETTING_INTEGRATOR, ENGINE_INTEGRATOR_IMPLICITFAST},
        {SETTING_NOSLIP, 0},
        {SETTING_SOLVER, ENGINE_SOLVER_NEWTON},
        {SETTING_CONE, ENGINE_CONE_PYRAMIDAL},
        {SETTING_MULTICCD, 0},
    };
    for (size_t i = 0; i < COUNT_OF(savings); i++) {
        if (!try_if_cheaper(descent, savings[i].setting, savings[i].value, error)) {
            return false;
        }
    }
    return true;
}

/* A margin is asked of each measure for which the model has one. */
static bool keep_margins(struct descent *descent, struct error *error) {
    struct bench *bench = descent->bench;
    struct trial trial = {.tuning = &bench->own};
    bench_ask_margin(bench, FLAGS_ALL);
    if (!trial_run(bench, &trial, &descent->proof.last, error)) {
        return false;
    }
    bench_ask_margin(bench, FLAGS_ALL & ~descent->proof.last.seen_flags);
    return true;
}

static bool descend(struct descent *descent, struct error *error) {
    struct bench *bench = descent->bench;
    struct tuning finer = proof_reference_for(&bench->own);
    struct trial trial = {.tuning = &finer, .mode = TRIAL_PLAIN};
    bench->stage = "Searching";
    if (!keep_margins(descent, error) || !trial_run(bench, &trial, &descent->reference, error)) {
        return false;
    }
    /* With a contact that is too fast already, only luck would keep a longer step from a TUNNEL. */
    bool is_too_long = descent->proof.last.seen_flags & SIMHEALTH_FAST_CONTACT;
    if (!is_too_long && !lengthen_step(descent, error)) {
        return false;
    }
    return cheapen_step(descent, error);
}

bool search_faster(struct bench *bench, struct choice *choice, struct error *error) {
    struct descent descent = {.bench = bench, .choice = choice};
    bool ok = descend(&descent, error);
    trial_result_free(&descent.reference);
    proof_free(&descent.proof);
    return ok;
}
