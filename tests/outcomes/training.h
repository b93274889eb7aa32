/* Made-up episodes of one run, counted as the store counts them. */
#pragma once

#include "base/json.h"
#include "outcomes/report.h"

#include <criterion/criterion.h>

struct episode {
    uint64_t number;
    uint64_t frames;
    uint64_t flagged_at; /* a frame, from 1. With 0, or one past its end, it is never flagged */
    uint64_t failed_at;  /* likewise */
};

/* Counts the episode towards the trend. A set starts as {0}. */
void training_count(struct series_set *training, const struct episode *episode);
void training_note(struct series_set *training, const struct episode *episode, const char *name,
                   double value);
/* Frees the set. The caller frees the answer with cJSON_Delete. */
cJSON *training_report(struct series_set *training);
/* One split of the answer's first outcome. */
const cJSON *first_comparison(const cJSON *answer, const char *split);
bool has_verdict(const cJSON *object, const char *verdict);
