/*
 * Whether flagged episodes differ from the others in some value, allowing for length. Each flagged
 * episode is compared with those that had run as long without a flag. docs/experiments.md gives
 * the method and its limits. This is a pure function of the totals.
 */
#pragma once

#include "outcomes/totals.h"

/* With fewer episodes than this on either side, nothing is said. */
#define COMPARE_MIN_EPISODES 5
/* Standard errors to each side of a 95% interval. */
#define Z_95 1.96

enum finding {
    FINDING_HIGHER,
    FINDING_LOWER,
    FINDING_NO_DIFFERENCE,
    /* The rest are the reasons why it cannot tell. */
    FINDING_FEW_FLAGGED,
    FINDING_FEW_OTHERS,
    FINDING_NO_OVERLAP, /* too few of the others ran as long as it took to be flagged */
    FINDING_OVERFLOW,   /* the values are too large to square */
};

struct comparison {
    enum finding finding;
    struct moments flagged;
    struct moments others;
    struct moments all;
    double difference; /* these three are NaN if it cannot tell */
    double low;
    double high;
};

/* `z` is the width of the interval, in standard errors to each side. */
struct comparison compare_split(const struct totals *totals, enum split split, double z);
