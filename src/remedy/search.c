/*
 * A best-first search. A branch is a tuning that still has symptoms, and one family of them to
 * cure. Its candidates are that family's recipes. A candidate that cures the family and leaves
 * other symptoms grows branches of its own, and the first that is proved is then pruned.
 */
#include "remedy/search.h"

#include "remedy/culprits.h"
#include "remedy/recipes.h"

#include <math.h>

/* Added to a candidate's rank for each other family that is still to cure. */
#define RANK_PER_FAMILY 3.0
/* And for each family that is a likelier cause than its own. */
#define RANK_PER_LIKELIER_CAUSE 1.0
#define MAX_BRANCHES 256
/* A later attempt replaces the best one only if it is better by this much. */
#define CLEARLY_BETTER 0.2

struct branch {
    struct tuning base;
    const struct family *family;
    uint32_t symptoms;
    double handicap;
    size_t next; /* its best candidate, when `priority` was worked out */
    double priority;
};

struct search {
    struct bench *bench;
    struct choice *choice;
    struct buf branches;
    struct table tried; /* by tuning_hash */
    struct proof proof;
};

static bool was_tried(const struct search *search, const struct tuning *tuning) {
    uint64_t hash = tuning_hash(tuning, search->bench->model);
    return hash == 0 || table_get(&search->tried, hash) != TABLE_NONE;
}

static void choose_next(const struct search *search, struct branch *branch) {
    const struct bench *bench = search->bench;
    branch->priority = INFINITY;
    for (size_t number = 0; number < family_candidate_count(branch->family); number++) {
        struct tuning tuning = branch->base;
        if (!family_make_candidate(branch->family, number, &tuning) ||
            tuning_effort(&tuning) > bench->max_effort) {
            continue;
        }
        double priority = tuning_rank(&tuning, bench->model) + branch->handicap;
        if (priority < branch->priority && !was_tried(search, &tuning)) {
            branch->priority = priority;
            branch->next = number;
        }
    }
}

/* MuJoCo reports an arena that is too small for its stack as a fatal error. */
static uint32_t symptoms_to_treat(const struct trial_result *result) {
    const char *detail = json_get_string(trial_seen(result, FLAG_DIVERGED), "detail");
    if (detail && (strstr(detail, "memory") || strstr(detail, "arena"))) {
        return result->symptoms | SIMHEALTH_OVERFLOW;
    }
    return result->symptoms;
}

static void add_branches(struct search *search, const struct tuning *tuning,
                         const struct trial_result *result, uint32_t symptoms) {
    double handicap = RANK_PER_FAMILY * (families_count(symptoms) - 1);
    for (const struct family *family = families; family < families + family_count; family++) {
        if (!(family->symptoms & symptoms_to_treat(result)) ||
            search->branches.size == MAX_BRANCHES * sizeof(struct branch)) {
            continue;
        }
        struct branch branch = {*tuning, family, symptoms, handicap, 0, 0};
        culprits_add(search->bench, result, family->symptoms, &branch.base);
        choose_next(search, &branch);
        buf_put(&search->branches, &branch, sizeof branch);
        handicap += RANK_PER_LIKELIER_CAUSE;
    }
}

/* NULL when every candidate has been tried. It goes stale when a branch is added. */
static struct branch *best_branch(const struct search *search) {
    struct branch *branches = (struct branch *)search->branches.data;
    struct branch *best = NULL;
    for (size_t i = 0; i < search->branches.size / sizeof *branches; i++) {
        if (isfinite(branches[i].priority) && (!best || branches[i].priority < best->priority)) {
            best = &branches[i];
        }
    }
    return best;
}

/* By the families that are left, then how long it lasted, then how far past a threshold it was. */
static double badness_of(const struct trial_result *result, uint32_t symptoms) {
    double worst = 1;
    for (uint32_t left = result->symptoms & FLAGS_ALL; left; left &= left - 1) {
        const cJSON *seen = trial_seen(result, flags_lowest(left));
        worst = fmax(worst, json_get_number(seen, "amount") / json_get_number(seen, "threshold"));
        worst = fmax(worst, 1e3 * json_get_number(seen, "depth_m"));
    }
    return 100 * families_count(symptoms & ~SYMPTOM_STRAYS) - 10 * result->done + log2(worst);
}

static void note_attempt(struct search *search, const struct tuning *tuning, uint32_t symptoms) {
    const struct proof *proof = &search->proof;
    double badness = badness_of(&proof->last, symptoms);
    if (!proof->last.symptoms || badness < search->choice->badness - CLEARLY_BETTER) {
        *search->choice = (struct choice){*tuning, !proof->last.symptoms, proof->seen_flags,
                                          proof->deviation, badness};
    }
}

static bool try_tuning(struct search *search, const struct tuning *tuning, uint32_t stop_at,
                       struct error *error) {
    if (!table_put(&search->tried, tuning_hash(tuning, search->bench->model), 0)) {
        return error_no_memory(error);
    }
    struct trial trial = {.tuning = tuning, .stop_at = stop_at};
    return proof_run(search->bench, &trial, NULL, &search->proof, error);
}

static bool try_next(struct search *search, struct branch *branch, struct error *error) {
    const struct trial_result *result = &search->proof.last;
    uint32_t treated = branch->family->symptoms;
    struct tuning tuning = branch->base;
    family_make_candidate(branch->family, branch->next, &tuning);
    if (was_tried(search, &tuning)) { /* on another branch */
        choose_next(search, branch);
        return true;
    }
    if (!try_tuning(search, &tuning, treated, error)) {
        return false;
    }
    /* A trial that ended early does not show that the others are gone. */
    uint32_t symptoms = result->symptoms;
    if (result->done < 1) {
        symptoms |= branch->symptoms;
    }
    note_attempt(search, &tuning, symptoms);
    /* If the symptom has only moved to another element, the same recipe is new again. */
    culprits_add(search->bench, result, treated, &branch->base);
    choose_next(search, branch);
    if (!(symptoms_to_treat(result) & treated)) {
        add_branches(search, &tuning, result, symptoms);
    }
    return buf_check(&search->branches, error);
}

/* Keeps the tuning if it is new, and is proved too. */
static bool try_simpler(struct search *search, const struct tuning *tuning, bool *kept,
                        struct error *error) {
    *kept = false;
    if (was_tried(search, tuning)) {
        return true;
    }
    if (!try_tuning(search, tuning, SYMPTOMS_ALL, error)) {
        return false;
    }
    *kept = !search->proof.last.symptoms;
    if (*kept) {
        note_attempt(search, tuning, 0);
    }
    return true;
}

static bool prune_settings(struct search *search, struct error *error) {
    const struct tuning *own = &search->bench->own;
    const struct tuning *chosen = &search->choice->tuning;
    bool kept = true;
    while (kept && chosen->settings[SETTING_TIMESTEP] < own->settings[SETTING_TIMESTEP]) {
        struct tuning tuning = *chosen;
        tuning.settings[SETTING_TIMESTEP] *= 2;
        if (!try_simpler(search, &tuning, &kept, error)) {
            return false;
        }
    }
    for (enum setting setting = SETTING_INTEGRATOR; setting < SETTING_COUNT; setting++) {
        /* The no-slip pass blinds the gauge that would miss the solver's settings. */
        bool is_solvers = setting >= SETTING_SOLVER && setting <= SETTING_TOLERANCE;
        if (is_solvers && chosen->settings[SETTING_NOSLIP] > 0) {
            continue;
        }
        struct tuning tuning = *chosen;
        tuning.settings[setting] = own->settings[setting];
        if (!try_simpler(search, &tuning, &kept, error)) {
            return false;
        }
    }
    return true;
}

static bool prune_stiffness(struct search *search, struct error *error) {
    const struct tuning *chosen = &search->choice->tuning;
    bool kept;
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        struct tuning tuning = *chosen;
        tuning.groups[group].impedance = 0;
        if (!try_simpler(search, &tuning, &kept, error)) {
            return false;
        }
        tuning = *chosen;
        tuning.groups[group].time_steps = 0;
        if (!try_simpler(search, &tuning, &kept, error)) {
            return false;
        }
    }
    return true;
}

static bool search_and_prune(struct search *search, struct error *error) {
    search->bench->stage = "Searching";
    while (!search->choice->is_proved) {
        struct branch *branch = best_branch(search);
        if (!branch) {
            return true;
        }
        if (!try_next(search, branch, error)) {
            return false;
        }
    }
    search->bench->stage = "Found one; trying it with fewer changes";
    if (!prune_settings(search, error)) {
        return false;
    }
    return prune_stiffness(search, error);
}

bool search_cure(struct bench *bench, const struct trial_result *baseline, struct choice *choice,
                 struct error *error) {
    struct search search = {.bench = bench, .choice = choice};
    add_branches(&search, &bench->own, baseline, baseline->symptoms);
    bool ok = buf_check(&search.branches, error);
    if (ok) {
        ok = search_and_prune(&search, error);
    }
    buf_free(&search.branches);
    table_free(&search.tried);
    proof_free(&search.proof);
    return ok;
}
