/* Where findings are entered one pair at a time, and grouped by their cause. */
#pragma once

#include "base/table.h"
#include "engines/described/names.h"
#include "inspect/findings.h"

/* In the order in which they are reported. */
enum finding_kind {
    FINDING_PAIR_OVERRIDES_EXCLUDE,
    FINDING_PAIR_DROPS_MARGIN,
    FINDING_INACTIVE_CONTACT,
    FINDING_CANNOT_COLLIDE,
    FINDING_PERMANENT_OVERLAP,
    FINDING_CONCAVE_MESH,
};

/* Starts as {.model, .names}, which it borrows. */
struct ledger {
    const mjModel *model;
    const struct part_names *names;
    struct buf groups;
    struct table group_by_cause;
    struct table entered;
    bool failed;
};

/*
 * Pairs of one kind with equal `cause` are one finding, and the first of them gives the message,
 * which is whole sentences. A pair that was entered before is left out.
 */
void ledger_add(struct ledger *ledger, enum finding_kind kind, uint64_t cause, int a, int b,
                const char *format, ...) PRINTF_LIKE(6);
/* Moves the findings to `out`, and frees the ledger. False if memory ran out on the way. */
bool ledger_close(struct ledger *ledger, struct findings *out);
