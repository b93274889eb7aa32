/* Flagged episodes over the course of a run, in buckets that double in size as it goes on. */
#pragma once

#include "store/run.h"

#define TREND_BUCKETS 128

struct trend {
    uint32_t count;
    struct trend_bucket {
        uint64_t episodes;
        uint64_t flagged;
        uint64_t failed;
        int64_t ended_us;
    } buckets[TREND_BUCKETS];
};

void trend_load(struct db *db, int64_t run, struct trend *out);
void trend_add(struct trend *trend, enum status worst_status, int64_t ended_us);
void trend_save(struct db *db, int64_t run, const struct trend *trend);
