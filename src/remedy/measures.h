/* The figures of a report: each symptom's amount, and the CPU time, before and after. */
#pragma once

#include "remedy/trial.h"

/* The CPU time of a simulated second under two tunings, run in turn and not judged. */
bool measures_time(struct bench *bench, const struct tuning *before, const struct tuning *after,
                   double cpu_s[2], struct error *error);
/*
 * Writes "measures", for the symptoms of `before`. `after` is a whole trial of `tuning` under the
 * plain policy, or {0} if there is none. What the budget leaves no time to measure stays a bound.
 */
bool measures_put_json(struct buf *out, struct bench *bench, const struct trial_result *before,
                       const struct tuning *tuning, const struct trial_result *after,
                       struct error *error);
