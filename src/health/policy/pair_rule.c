/* What the policy makes of two parts: their overrides, limit and hard depth, and their fits. */
#include "health/policy/parts_table.h"

/* A body larger than this may sink by a tenth of its size. */
#define LARGE_BODY_M 0.2
/* A pad may sink by this many times its own thickness. Any deeper, it has been swallowed. */
#define DEEPEST_GRASP 3

void parts_apply_overrides(const struct parts *parts, uint32_t a, uint32_t b,
                           struct pair_rule *rule) {
    for (uint32_t i = 0; i < parts->policy->override_count; i++) {
        const struct override *override = &parts->policy->overrides[i];
        uint32_t first = matches_at(&parts->entries[a], i);
        uint32_t second = matches_at(&parts->entries[b], i);
        if (!override_applies(override, first, second)) {
            continue;
        }
        rule->warn_m = given_or(override->warn_m, rule->warn_m);
        rule->limit_m = given_or(override->limit_m, rule->limit_m);
        rule->dwell_s = given_or(override->dwell_s, rule->dwell_s);
        if (override->thin_part >= 0) {
            rule->thin_part = override->thin_part;
        }
        if (override->reason) {
            rule->reason_override = (int16_t)i;
        }
    }
}

struct pair_rule parts_rule(const struct parts *parts, uint32_t a, uint32_t b) {
    const struct part_limits *first = &parts->limits[a];
    const struct part_limits *second = &parts->limits[b];
    struct pair_rule rule = {
        .warn_m = larger(first->warn_m, second->warn_m),
        .limit_m = larger(first->limit_m, second->limit_m),
        .dwell_s = parts->policy->dwell_s,
        .thickness_m = smaller(first->thickness_m, second->thickness_m),
        .thin_part = parts->policy->thin_part,
        .reason_override = -1,
    };
    if (first->overridden | second->overridden) {
        parts_apply_overrides(parts, a, b, &rule);
    }
    return rule;
}

double parts_limit_m(const struct parts *parts, uint32_t a, uint32_t b, double thickness_m) {
    struct pair_rule rule = parts_rule(parts, a, b);
    return contact_limit_m(rule.limit_m, rule_thickness_m(&rule, thickness_m));
}

double parts_quiet_depth_m(const struct parts *parts, uint32_t a, uint32_t b, double thickness_m) {
    struct pair_rule rule = parts_rule(parts, a, b);
    double limit_m = contact_limit_m(rule.limit_m, rule_thickness_m(&rule, thickness_m));
    uint32_t warnings = FLAG_BIT(FLAG_PEN_WARN) | FLAG_BIT(FLAG_START_PEN);
    if ((parts->policy->ignore & warnings) == warnings) {
        return limit_m;
    }
    return smaller(rule.warn_m, limit_m);
}

static double moving_size_m(const struct part *part) {
    return part->kind == PART_STATIC ? INFINITY : part->size_m;
}

struct pair_limits parts_pair_limits(const struct parts *parts, uint32_t a, uint32_t b) {
    struct pair_limits limits = {.rule = parts_rule(parts, a, b),
                                 .flex = parts->limits[a].flex || parts->limits[b].flex};
    double size_m =
        smaller(moving_size_m(&parts->entries[a].part), moving_size_m(&parts->entries[b].part));
    limits.hard_depth_m = 2 * limits.rule.limit_m;
    if (size_m > LARGE_BODY_M && isfinite(size_m)) {
        limits.hard_depth_m = larger(limits.hard_depth_m, size_m / 10);
    }
    return limits;
}

double parts_grasp_depth_m(const struct parts *parts, uint32_t a, uint32_t b, double grasp_m) {
    const struct part_limits *first = &parts->limits[a];
    const struct part_limits *second = &parts->limits[b];
    double middles_meet_m = (first->thickness_m + second->thickness_m) / 2;
    /* What sinks into a table, a wall or the ground is not being grasped. */
    if (first->is_static || second->is_static || !isfinite(middles_meet_m)) {
        return 0;
    }
    double swallowed_m = DEEPEST_GRASP * smaller(first->thickness_m, second->thickness_m);
    return smaller(smaller(middles_meet_m, swallowed_m), grasp_m);
}

bool parts_in_peg(const struct parts *parts, uint32_t index, uint32_t fit) {
    return matches_at(&parts->entries[index], parts->policy->override_count + fit) & MATCHES_FIRST;
}

bool parts_in_bore(const struct parts *parts, uint32_t index, uint32_t fit) {
    return matches_at(&parts->entries[index], parts->policy->override_count + fit) & MATCHES_SECOND;
}
