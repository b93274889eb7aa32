/* The inside of `struct parts`, for the judge alone. */
#pragma once

#include "base/table.h"
#include "health/parts.h"

#include <math.h>

/* Characters compared with patterns for one message, while every other connection waits. */
#define MATCHING_STEPS 50000000

/* What each contact needs of a part, with the policy already applied. */
struct part_limits {
    double warn_m;
    double limit_m;
    double thickness_m; /* infinite if not declared */
    bool is_static;
    bool flex;
    bool overridden; /* some override's pattern fits it */
};

struct part_entry {
    struct part part;
    /* Two bits for each override, then each fit: it fits the first patterns, and the second. The
     * names follow in the same allocation. */
    uint8_t *matches;
    uint32_t next_with_hash;
    bool changed;
};

struct parts {
    const struct policy *policy;
    struct part_limits *limits;
    struct part_entry *entries;
    uint32_t count;
    uint32_t capacity;
    struct table by_name_hash;
    struct buf changed; /* of uint32_t */
    /* No contact this shallow can be past a limit, unless it brings a thickness of its own. */
    double quiet_m;
    /* Between these, whatever its pair, such a contact warns and is within its limit. */
    double warning_from_m;
    double within_limit_m;
    size_t text_bytes;
};

void parts_init(struct parts *parts, const struct policy *policy);
void parts_close(struct parts *parts);
bool parts_set(struct parts *parts, const struct part *given, size_t count, struct error *error);
void parts_truncate(struct parts *parts, uint32_t count);
size_t parts_memory_bytes(const struct parts *parts);
bool part_matches_any(const struct part *part, struct patterns patterns, int64_t *steps_left);
void parts_apply_overrides(const struct parts *parts, uint32_t a, uint32_t b,
                           struct pair_rule *rule);
double parts_hard_depth_m(const struct parts *parts, uint32_t a, uint32_t b, double limit_m,
                          double thickness_m);

/* Unlike fmin and fmax these are one instruction; a NaN `x` gives `y`. */
static inline struct pair_rule parts_resolve(const struct parts *parts, uint32_t a, uint32_t b) {
    const struct part_limits *first = &parts->limits[a];
    const struct part_limits *second = &parts->limits[b];
    struct pair_rule rule = {
        .warn_m = larger(first->warn_m, second->warn_m),
        .limit_m = larger(first->limit_m, second->limit_m),
        .dwell_s = parts->policy->dwell_s,
        .thickness_m = smaller(first->thickness_m, second->thickness_m),
        .thin_part = parts->policy->thin_part,
        .flex = first->flex | second->flex,
        .reason_override = -1,
    };
    if (first->overridden | second->overridden) {
        /* A copy, so that the common case keeps `rule` in registers. */
        struct pair_rule overridden = rule;
        parts_apply_overrides(parts, a, b, &overridden);
        return overridden;
    }
    return rule;
}

/* `given_m` is the contact's own thickness, or NaN. */
static inline double rule_thickness_m(const struct pair_rule *rule, double given_m) {
    return !rule->thin_part ? INFINITY : isnan(given_m) ? rule->thickness_m : given_m;
}

static inline double rule_limit_m(const struct pair_rule *rule, double thickness_m) {
    return smaller(rule->limit_m, thickness_m / 2);
}
