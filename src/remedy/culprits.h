/* From the names in a World or a finding back to the model's elements. */
#pragma once

#include "remedy/trial.h"

/* The number of the model's part, joint, equality or body with this name. -1 for none, or NULL. */
int64_t culprit_find(const struct bench *bench, enum part_kind kind, const char *name);
/* The body of the geom, body or joint with this name, or -1. */
int64_t culprit_body(const struct bench *bench, const char *name);
/*
 * Adds to the tuning the elements whose softness bears on these symptoms of the result. Returns
 * whether any was new.
 */
bool culprits_add(const struct bench *bench, const struct trial_result *result, uint32_t symptoms,
                  struct tuning *tuning);
