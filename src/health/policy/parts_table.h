/*
 * The inside of `struct parts`, for src/health alone. Each part is matched with the policy's
 * patterns once, when it is declared, so that judging a contact compares no text. The table borrows
 * the policy and owns the rest.
 */
#pragma once

#include "base/table.h"
#include "health/parts.h"

#include <math.h>

/* The most characters that one message may have compared with patterns. Other connections wait
 * meanwhile, so this bounds their delay. */
#define MATCHING_STEPS 50000000

/* What each contact needs of a part, with the policy already applied. */
struct part_limits {
    double warn_m;
    double limit_m;
    double thickness_m; /* infinite if not declared */
    bool is_static;
    bool flex;
    bool overridden; /* some override's pattern matches it */
};

/* What each contact needs of its two parts together. */
struct pair_limits {
    struct pair_rule rule;
    double hard_depth_m; /* for a contact that is no thinner than this */
    bool flex;
};

struct part_entry {
    struct part part;
    /* Two bits for each override, then for each fit: whether the part matches its first patterns,
     * and its second. The part's name and body follow in the same allocation. */
    uint8_t *matches;
    uint32_t next_with_hash; /* another part whose name has the same hash, or PART_NONE */
    bool changed;
};

struct parts {
    const struct policy *policy;
    struct part_limits *limits;
    struct part_entry *entries;
    uint32_t count;
    uint32_t capacity;
    struct table by_name_hash;
    struct buf changed; /* the uint32_t indices for the next judge_take_changes */
    /* Bounds over all pairs, for contacts without details. Up to this depth none meets a flag. */
    double quiet_m;
    /* Between these depths, each warns and is within its limit. */
    double warning_from_m;
    double within_limit_m;
    size_t text_bytes;
};

/* An empty table. Closing it frees what it owns. */
void parts_init(struct parts *parts, const struct policy *policy);
void parts_close(struct parts *parts);
/* As judge_set_parts, judge_truncate_parts and judge_memory_bytes. */
bool parts_set(struct parts *parts, const struct part *given, size_t count, struct error *error);
void parts_truncate(struct parts *parts, uint32_t count);
size_t parts_memory_bytes(const struct parts *parts);
/* Whether a pattern matches its name or its body's. Gives up once *steps_left is negative. */
bool part_matches_any(const struct part *part, struct patterns patterns, int64_t *steps_left);
/* Applies each override that matches the pair, in the policy's order. */
void parts_apply_overrides(const struct parts *parts, uint32_t a, uint32_t b,
                           struct pair_rule *rule);
/* The least depth at which the pair's thickness alone may run its clock, under this grasp_m. */
double parts_grasp_depth_m(const struct parts *parts, uint32_t a, uint32_t b, double grasp_m);
/* The same in either order. */
struct pair_limits parts_pair_limits(const struct parts *parts, uint32_t a, uint32_t b);

/* The two bits in `matches` for an override's index, or for override_count plus a fit's. */
enum {
    MATCHES_FIRST = 1,
    MATCHES_SECOND = 2,
};

static inline uint32_t matches_at(const struct part_entry *entry, uint32_t rule) {
    return entry->matches[rule / 4] >> (rule % 4 * 2) & 3;
}

/* Given the matches of two parts. */
static inline bool override_applies(const struct override *override, uint32_t first,
                                    uint32_t second) {
    if (!override->is_pair) {
        return first || second;
    }
    return (first & MATCHES_FIRST && second & MATCHES_SECOND) ||
           (first & MATCHES_SECOND && second & MATCHES_FIRST);
}

static inline double given_or(double given, double otherwise) {
    return isnan(given) ? otherwise : given;
}

/* Whether a contact without details, at this depth, warns and is within its limit in any pair. */
static inline bool parts_all_only_warn_at(const struct parts *parts, double depth_m) {
    return depth_m > parts->warning_from_m && depth_m <= parts->within_limit_m;
}

/* The thickness that a contact is judged by. `given_m` is its own, or NaN. */
static inline double rule_thickness_m(const struct pair_rule *rule, double given_m) {
    return rule->thin_part ? given_or(given_m, rule->thickness_m) : INFINITY;
}

/* The depth past which a contact of this thickness counts towards `hard_checks`. */
static inline double contact_hard_depth_m(const struct pair_limits *limits, double thickness_m) {
    return limits->flex ? INFINITY : smaller(thickness_m, limits->hard_depth_m);
}

/* A contact's limit: its pair's, but no more than half its thickness. */
static inline double contact_limit_m(double pair_limit_m, double thickness_m) {
    return smaller(pair_limit_m, thickness_m / 2);
}
