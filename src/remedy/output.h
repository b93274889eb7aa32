/* A tuning as text for people, and as a model file. */
#pragma once

#include "remedy/bench.h"

/* Refuses, before any search, an `out_path` that could not be written (ERROR_BAD_FILE). */
bool output_check(const struct remedy_request *request, struct error *error);
/* Appends the diff: of the model's own MJCF where it has one, and else of the changed attributes.
 */
bool output_put_diff(struct buf *out, const struct bench *bench, const struct tuning *tuning,
                     struct error *error);
/* Writes `out_path`, which is replaced only by a file that loads and has the tuning's settings. */
bool output_write(struct bench *bench, const struct tuning *tuning,
                  const struct loaded_model *tuned, struct error *error);
