/* One record of a batch's ring, for batch.c. Threads and errors are as in collect.h. */
#pragma once

#include "collect/screen/screen.h"

#define SCREEN_REASONS ((1U << SCREEN_REASON_BITS) - 1)

struct screen_record {
    uint32_t world;
    const uint32_t *words;
    size_t room; /* the words from there to the end of the ring */
};

/*
 * Unpacks the record into the mirror, judges its step, and leaves the mirror blank again. Adds that
 * step to `*judged_steps`, and the quiet ones that had to be swept before it.
 */
bool screen_judge_record(struct collector *collector, const struct screen_mirror *mirror,
                         struct screen_record record, uint64_t *judged_steps, struct error *error);

static inline float screen_float(uint32_t word) {
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}
