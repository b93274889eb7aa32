/* The two searches: for a cure, and for a cheaper tuning of a model that is healthy. */
#pragma once

#include "remedy/proof.h"

/* The best tuning so far. It starts as the model's own, not proved. */
struct choice {
    struct tuning tuning;
    bool is_proved;
    uint32_t seen_flags;
    struct deviation deviation; /* from the reference, if it came that far */
    double badness;             /* of one that is not proved; lower is nearer to a cure */
};

/*
 * Both improve `choice` until they have no more to try. They fail as a trial does, and what they
 * have chosen by then stands. `baseline` is a trial of the model's own tuning.
 */
bool search_cure(struct bench *bench, const struct trial_result *baseline, struct choice *choice,
                 struct error *error);
bool search_faster(struct bench *bench, struct choice *choice, struct error *error);
