/* Adds up what retention has removed, and logs it now and then. For the writer thread. */
#pragma once

#include "store/sqlite_store.h"

/* A line names this many runs. */
#define REMOVAL_LOG_RUNS 5

struct removal {
    uint64_t episodes;
    uint64_t failures; /* of those */
    uint64_t runs;     /* deleted whole; their episodes are counted too */
};

/* Starts as {0}. */
struct removal_log {
    int64_t not_before_ns;
    struct removals {
        struct removal total;
        char run_ids[REMOVAL_LOG_RUNS][RUN_ID_SIZE];
        bool has_more_runs;
    } by_reason[LOSS_REASON_COUNT];
};

/* Call it once the removal is committed. */
void removal_log_add(struct removal_log *log, enum loss_reason reason, const char *run_id,
                     struct removal removal);
/* When to write it, on the monotonic clock. INT64_MAX if it has nothing to say. */
int64_t removal_log_due_ns(const struct removal_log *log);
/* Writes a line for each reason that has removed something. */
void removal_log_write(struct removal_log *log, const struct store_options *options);
