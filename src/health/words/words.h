/*
 * A failure in words: what went wrong, and what to try. For src/health alone. Lack of memory shows
 * in `out->failed`.
 */
#pragma once

#include "health/world/state.h"

/*
 * Appends `format`, in which each of these takes an argument:
 *   %p  a part's index, for its name     %s  a string
 *   %l  a length in metres, in its unit  %t  a time in seconds     %n  any other double
 */
void words_put(struct buf *out, const struct world_names *names, const char *format, ...);
/* Writes the text as a JSON string, null if it is empty, and frees it. */
void words_finish(struct buf *out, const char *key, struct buf *text);

/* The world's OVERFLOW, unless it has none or that came after the failure; then NULL. */
const struct seen *world_overflow_cause(const struct world *world);
/* The World's "advice" and "accepting_override". */
void world_put_advice(struct buf *out, const struct world *world, const struct world_names *names);

/* These give NULL for an index that names nothing. */
static inline const char *names_part(const struct world_names *names, uint32_t index) {
    return index == PART_NONE ? NULL : names->part_name(names->context, index);
}

static inline const char *names_fit(const struct world_names *names, int32_t fit) {
    return (uint32_t)fit < names->policy->fit_count ? names->policy->fits[fit].name : NULL;
}
