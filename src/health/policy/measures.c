/* What a policy holds each measure to. */
#include "health/policy/parts_table.h"

#include <float.h>

static uint32_t matches_of(const struct parts *parts, uint32_t part, uint32_t override) {
    return part == PART_NONE ? 0 : matches_at(&parts->entries[part], override);
}

struct measure_limit parts_measure_limit(const struct parts *parts, const struct reading *reading) {
    const struct policy *policy = parts->policy;
    struct measure_limit limit = policy->measures[reading->measure];
    for (uint32_t i = 0; i < policy->override_count; i++) {
        const struct override *override = &policy->overrides[i];
        if (override_applies(override, matches_of(parts, reading->a, i),
                             matches_of(parts, reading->b, i))) {
            struct measure_limit given = override->measures[reading->measure];
            limit.threshold = given_or(given.threshold, limit.threshold);
            limit.hold_s = given_or(given.hold_s, limit.hold_s);
        }
    }
    /* However small the size, a threshold stays above 0. */
    limit.threshold =
        larger(limit.threshold * measure_scale(reading->measure, reading->size_m), DBL_MIN);
    return limit;
}

double policy_lowest_threshold(const struct policy *policy, enum measure measure) {
    if (policy->ignore & FLAG_BIT(measure_info[measure].flag)) {
        return INFINITY;
    }
    double lowest = policy->measures[measure].threshold;
    for (uint32_t i = 0; i < policy->override_count; i++) {
        /* fmin skips the NaN of an override that gives none. */
        lowest = fmin(lowest, policy->overrides[i].measures[measure].threshold);
    }
    return lowest;
}

uint32_t override_subjects(const struct override *override) {
    uint32_t families = 0;
    for (int i = 0; i < MEASURE_COUNT; i++) {
        if (!isnan(override->measures[i].threshold) || !isnan(override->measures[i].hold_s)) {
            families |= 1U << part_family(measure_info[i].subject);
        }
    }
    return families;
}
