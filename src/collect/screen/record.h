/* One record of a batch's ring, for batch.c. Threads and errors are as in collect.h. */
#pragma once

#include "collect/screen/screen.h"

/* A record, and what its entry in the log says of it. */
struct screen_record {
    uint32_t world;
    uint32_t reasons;
    uint32_t contact_count;
    const uint32_t *words;
    size_t room; /* the words from there to the end of the ring */
};

/* Unpacks the record into the mirror, judges its step, and leaves the mirror blank again. */
bool screen_judge_record(struct collector *collector, const struct screen_mirror *mirror,
                         const struct screen_record *record, struct error *error);

static inline float screen_float(uint32_t word) {
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}
