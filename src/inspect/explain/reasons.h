/*
 * A prediction in words, for the terminal and the JSON alike. Each function appends to the caller's
 * buffer and calls no engine. Names are not yet escaped.
 */
#pragma once

#include "base/buf.h"
#include "inspect/explain/predict.h"

/* What the engine did, and why, as a phrase: "no contact, as their masks do not match". */
void reasons_put_summary(struct buf *out, const struct prediction *prediction);
/* What one check looked at, as a phrase. */
void reasons_put_check(struct buf *out, const struct scene *scene,
                       const struct prediction *prediction, enum check check);
/* Sentences on any caveat, disagreement with the engine or fatal error. Usually there are none. */
void reasons_put_note(struct buf *out, const struct scene *scene,
                      const struct prediction *prediction);
/* Changes that would alter the outcome, the most direct first: sentences, each ending in a NUL. */
void reasons_put_changes(struct buf *out, const struct scene *scene,
                         const struct prediction *prediction);
/* The sentence of `changes` after `change`, or the first for NULL. NULL past the last. */
const char *reasons_next_change(const struct buf *changes, const char *change);
