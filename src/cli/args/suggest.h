/* "Did you mean": the known word nearest to a mistyped one. */
#pragma once

#include <stddef.h>

/* Starts as {.typed = word}. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
};

/* `candidate` must outlive the suggestion. */
void suggest_consider(struct suggestion *suggestion, const char *candidate);
