/* A run's parts, by index and by name, and what its policy makes of any two of them. */
#pragma once

#include "health/policy.h"

#define PARTS_MAX (1U << 20)
#define PART_NONE UINT32_MAX

enum part_kind {
    PART_RIGID,
    PART_STATIC,
    PART_FLEX,
    PART_KIND_COUNT,
};

extern const char *const part_kind_names[PART_KIND_COUNT];

/* What is not declared is NULL or 0. */
struct part {
    const char *name;
    const char *body;
    enum part_kind kind;
    double thickness_m;
    double size_m;
    double soft_m;
    double mass_kg; /* of its body; only explains a failure */
};

/* A pair's settings after soft parts and overrides. */
struct pair_rule {
    double warn_m;
    double limit_m;
    double dwell_s;
    double thickness_m; /* the smaller that the parts declare, or infinite */
    bool thin_part;
    bool flex;
    int16_t reason_override; /* the last matching override that gives a reason, or -1 */
};

struct parts;

uint32_t parts_count(const struct parts *parts);
/* Stale after the next change of parts. */
const struct part *parts_at(const struct parts *parts, uint32_t index);
/* The index, or PART_NONE. */
uint32_t parts_find(const struct parts *parts, const char *name);
struct pair_rule parts_rule(const struct parts *parts, uint32_t a, uint32_t b);
/* The limit for one of their contacts. `thickness_m` is its own, or NaN. */
double parts_limit_m(const struct parts *parts, uint32_t a, uint32_t b, double thickness_m);
/* Whether the part belongs to the peg, or to the bore, of the policy's fit number `fit`. */
bool parts_in_peg(const struct parts *parts, uint32_t index, uint32_t fit);
bool parts_in_bore(const struct parts *parts, uint32_t index, uint32_t fit);
/* Appends a JSON array of sentences: each override or fit that matches no part, and no dt_s. */
void parts_put_warnings(struct buf *out, const char *key, const struct parts *parts, double dt_s);
