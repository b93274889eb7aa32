/*
 * The answer to "is my policy exploiting the simulator?", from the totals of any number of runs:
 * its verdicts, and the sentences that every front end prints. One thread at a time may use one.
 */
#pragma once

#include "outcomes/totals.h"

/* One series as it is stored. It owns nothing. */
struct series_row {
    int64_t run; /* any number that tells runs apart */
    const char *name;
    int period;
    int64_t ended_us;
    struct cursor totals; /* from totals_encode */
};

/* Starts as {0}. */
struct report {
    struct series_set outcomes;
    struct buf periods;
    struct buf period_totals;
    /* For the caller to fill: the earlier and the later episodes, without those cut short. */
    struct totals_count halves[2];
    bool damaged; /* some totals could not be read */
};

/* Copies the row. Give each run's rows together, with its periods in order. */
void report_add(struct report *report, const struct series_row *row);
/* Writes the members of Outcomes in proto/openapi.yaml. Lack of memory shows in `out->failed`. */
void report_put_json(struct report *report, struct buf *out);
void report_free(struct report *report);
