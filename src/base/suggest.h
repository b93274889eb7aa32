/* "Did you mean": the known word nearest to a mistyped one. It keeps no state of its own. */
#pragma once

#include <stddef.h>

/* Starts as {.typed = word}. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
};

/* Makes `candidate` the best if it is the nearest so far. It must outlive the suggestion. */
void suggest_consider(struct suggestion *suggestion, const char *candidate);
