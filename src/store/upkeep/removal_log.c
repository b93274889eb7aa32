#include "store/upkeep/removal_log.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

#define LOG_EVERY_NS (30 * NS_PER_S)

void removal_log_add(struct removal_log *log, enum loss_reason reason, const char *run_id,
                     struct removal removal) {
    if (!removal.episodes && !removal.runs) {
        return;
    }
    if (removal_log_due_ns(log) == INT64_MAX) {
        /* A moment's wait lets one line tell of a whole sweep. */
        log->not_before_ns = larger(log->not_before_ns, clock_monotonic_ns() + NS_PER_S);
    }
    struct removals *removals = &log->by_reason[reason];
    removals->total.episodes += removal.episodes;
    removals->total.failures += removal.failures;
    removals->total.runs += removal.runs;
    for (int i = 0; i < REMOVAL_LOG_RUNS; i++) {
        char *named = removals->run_ids[i];
        if (!named[0] || strcmp(named, run_id) == 0) {
            snprintf(named, RUN_ID_SIZE, "%s", run_id);
            return;
        }
    }
    removals->has_more_runs = true;
}

int64_t removal_log_due_ns(const struct removal_log *log) {
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        if (log->by_reason[reason].run_ids[0][0]) {
            return log->not_before_ns;
        }
    }
    return INT64_MAX;
}

static void write_line(const struct removals *removals, const char *setting,
                       const struct store_options *options) {
    const struct removal *total = &removals->total;
    struct buf line = {0};
    buf_printf(&line, "retention removed %" PRIu64 " episode%s (%" PRIu64 " failed)",
               total->episodes, total->episodes == 1 ? "" : "s", total->failures);
    if (total->runs) {
        buf_printf(&line, " and deleted %" PRIu64 " run%s", total->runs,
                   total->runs == 1 ? "" : "s");
    }
    buf_printf(&line, " for %s:", setting);
    for (int i = 0; i < REMOVAL_LOG_RUNS && removals->run_ids[i][0]; i++) {
        buf_printf(&line, "%s run \"%s\"", i ? "," : "", removals->run_ids[i]);
    }
    store_warn(options, "%s%s", buf_text(&line), removals->has_more_runs ? " and others" : "");
    buf_free(&line);
}

void removal_log_write(struct removal_log *log, const struct store_options *options) {
    static const char *const settings[LOSS_REASON_COUNT] = {[LOST_TO_COUNT] =
                                                                "keep-episodes or keep-failures",
                                                            [LOST_TO_SIZE] = "max-store",
                                                            [LOST_TO_AGE] = "max-age"};
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        if (log->by_reason[reason].run_ids[0][0]) {
            write_line(&log->by_reason[reason], settings[reason], options);
        }
    }
    *log = (struct removal_log){.not_before_ns = clock_monotonic_ns() + LOG_EVERY_NS};
}
