/* What came of a request, as JSON. docs/fix.md describes the members. */
#pragma once

#include "remedy/search.h"

enum verdict {
    VERDICT_HEALTHY,
    VERDICT_CURED,
    VERDICT_FASTER,
    VERDICT_MODEL_FAULT,
    VERDICT_NOT_CURED,
    VERDICT_NOT_HEALTHY, /* for --faster */
    VERDICT_NOT_REPRODUCED,
};

struct conclusion {
    enum verdict verdict;
    struct trial_result baseline; /* its symptoms are those that were to be cured */
    struct choice choice;
    bool search_ran_out;
};

/* Runs the trials that the figures need, and writes members into an object that has been begun. */
bool report_put_json(struct buf *out, struct bench *bench, const struct conclusion *conclusion,
                     struct error *error);
