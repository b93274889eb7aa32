/*
 * Detectors report one pair of geoms at a time. Pairs with the same cause are grouped here into one
 * finding, so that a hundred copies of a mistake read as one.
 */
#pragma once

#include "health/finding_kind.h"
#include "inspect/findings/findings.h"
#include "inspect/scene.h"

/* As `b`, in a finding about one part. */
#define NO_PART (-1)

/* Starts as {.scene}, which it borrows. */
struct finding_groups {
    const struct scene *scene;
    struct buf items;
    struct table group_by_cause;
    struct table entered; /* each kind and pair so far */
    bool failed;
};

/*
 * Pairs of one kind with equal `cause` are one finding, and the first of them gives the message,
 * which is whole sentences. A pair that was entered before is left out.
 */
void finding_groups_add(struct finding_groups *groups, enum finding_kind kind, uint64_t cause,
                        int a, int b, const char *format, ...) PRINTF_LIKE(6);
/* Moves the findings to `out`, and frees the groups. False if memory ran out on the way. */
bool finding_groups_close(struct finding_groups *groups, struct findings *out);
