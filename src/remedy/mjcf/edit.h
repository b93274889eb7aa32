/* Making a tuning's changes in the MJCF that a model was compiled from. */
#pragma once

#include "remedy/mjcf/files.h"
#include "remedy/tuning.h"

/*
 * The tree's elements for a model's, in their order. `mjcf` is as mjcf_read gave it. An element is
 * NULL if nothing in the text stands for it alone, as for what a <composite> makes by default. The
 * text is compiled once more if any of the model's has a place of its own.
 */
bool mjcf_locate(struct xml *mjcf, const struct loaded_model *model, const struct element *elements,
                 size_t count, struct xml **out, struct error *error);
/* Fails with ERROR_BAD_FILE if an element cannot be located. */
bool mjcf_apply(struct xml *mjcf, const struct loaded_model *model, const struct tuning *tuning,
                struct error *error);
/* Appends three lines for each edited tag: where it is, what it was and what it is. */
void mjcf_put_diff(struct buf *out, struct xml *mjcf);
