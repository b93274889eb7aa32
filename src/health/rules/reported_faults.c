/* The rule for every flag that a sender may report: the judge takes its word. */
#include "health/judge/check.h"

bool check_faults(struct check *check, struct error *error) {
    const struct parts *parts = &check->judge->parts;
    for (uint32_t i = 0; i < check->frame->fault_count; i++) {
        const struct fault *fault = &check->frame->faults[i];
        if (!validate_fault(fault, parts->count, error)) {
            return error_context(error, "faults[%u]", i);
        }
        struct hit *hit = &check->hits[fault->flag];
        struct pair pair = pair_named(parts, fault->a, fault->b);
        bool is_first = check_hit(check, fault->flag, pair, NAN);
        /* Of several reports of one flag, the first that gives a detail is kept. */
        if (is_first || (!hit->fault && fault->detail_size)) {
            hit->overlap.pair = pair;
            hit->rule = RULE_REPORTED;
            hit->fault = fault->detail_size ? fault : NULL;
        }
    }
    return true;
}
