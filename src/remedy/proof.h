/* Holding a tuning to perturbed starts and to a much finer reference run. */
#pragma once

#include "remedy/trial.h"

/* The reference's step is this many times smaller. */
#define PROOF_FINER 8

/* Starts as {0}. The tuning is proved if `last` has no symptom. */
struct proof {
    struct trial_result last;   /* of the trial that refuted it, or else of its last start */
    uint32_t seen_flags;        /* from the start that is not perturbed */
    struct deviation deviation; /* {0} unless it came as far as the reference */
};

/* How many starts that no earlier trial has seen are taken for a tuning that shows these flags. */
int proof_count_starts(const struct bench *bench, uint32_t seen_flags);
/* The same constraints, with a far smaller step, a converged solver and every contact point. */
struct tuning proof_reference_for(const struct tuning *tuning);
/*
 * `trial` gives the model, the tuning and `stop_at`. `reference` is the motion to hold it to, or
 * NULL for that of its own reference. It frees what `proof` held first, and fails as a trial does.
 */
bool proof_run(struct bench *bench, const struct trial *trial, const struct motion *reference,
               struct proof *proof, struct error *error);
void proof_free(struct proof *proof);
