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

/* Appends " (a and b)" or " (a)", or nothing if the pair names no part. */
void words_put_parts(struct buf *out, struct pair pair, const struct world_names *names);
/* Appends a text of the measure table, with the hold's parts and amount filled in. */
void words_fill_in(struct buf *out, const char *text, const struct hold *hold,
                   const struct world_names *names);
/* Appends the sentence of the hold's measure. */
void words_put_hold(struct buf *out, const struct hold *hold, const struct world_names *names);

/* Something other than its failure that a world has words for. It points into the world. */
struct cause {
    const struct hold *hold; /* NULL for a reported flag */
    int64_t first_ns;
    enum flag flag;
    bool follows_failure;
    bool explains_failure; /* advice on the failure itself would only treat a symptom */
};

#define MAX_CAUSES (MEASURE_COUNT + 2)

/* Lists them with the likeliest root first, and those that follow the failure last. */
size_t world_causes(const struct world *world, struct cause out[MAX_CAUSES]);
/* The World's "advice" and "accepting_override". */
void world_put_advice(struct buf *out, const struct world *world, const struct world_names *names);
/* These two are for a world that failed by depth. This says whether a part was being squeezed. */
bool world_failed_in_grasp(const struct world *world);
void world_put_accepting_override(struct buf *out, const struct world *world,
                                  const struct world_names *names);

/* These give NULL for an index that names nothing. */
static inline const char *names_part(const struct world_names *names, uint32_t index) {
    return index == PART_NONE ? NULL : names->part_name(names->context, index);
}

static inline const char *names_fit(const struct world_names *names, int32_t fit) {
    return (uint32_t)fit < names->policy->fit_count ? names->policy->fits[fit].name : NULL;
}
