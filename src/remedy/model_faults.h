/*
 * Faults of the model itself, or of its program. No setting cures them, though one might hide
 * them. They are only named, with a suggestion that is tested if the model has MJCF to edit.
 */
#pragma once

#include "remedy/trial.h"

/* Those of the inspected trial's flags that such a fault explains. */
uint32_t model_faults_blame(const struct bench *bench, const struct trial_result *baseline);
/* Whether it shows any such fault, with or without a flag. */
bool model_faults_exist(const struct bench *bench, const struct trial_result *baseline);
/*
 * Writes "suggestions". With `try_armature`, a joint that the baseline's symptoms name is tried
 * with more of it. A test that the budget leaves no time for is left out.
 */
bool model_faults_put_json(struct buf *out, struct bench *bench,
                           const struct trial_result *baseline, bool try_armature,
                           struct error *error);
