/*
 * A run's parts, by index and by name, and what its policy makes of any two of them. They belong to
 * the judge, and are read on its thread. An index that is passed in must be below parts_count.
 */
#pragma once

#include "health/policy.h"

/* A contact record has 24 bits for an index, and the scan of a frame needs the top one spare. */
#define PARTS_MAX (1U << 20)
#define PART_NONE UINT32_MAX

/* A shape, or the subject of readings, as simhealth_part describes it. What is not declared is NULL
 * or 0. */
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
    int16_t reason_override; /* the last matching override that gives a reason, or -1 */
};

struct parts;

/* Indices run from 0, in the order of declaration. */
uint32_t parts_count(const struct parts *parts);
/* Stale after the next change of parts. */
const struct part *parts_at(const struct parts *parts, uint32_t index);
/* The index of the part with this name in the family of `kind`, or PART_NONE. */
uint32_t parts_find_kind(const struct parts *parts, const char *name, enum part_kind kind);
/* The same for a shape. */
uint32_t parts_find(const struct parts *parts, const char *name);
/* What a reading is held to, after overrides and in its own unit. */
struct measure_limit parts_measure_limit(const struct parts *parts, const struct reading *reading);
/* The same in either order. */
struct pair_rule parts_rule(const struct parts *parts, uint32_t a, uint32_t b);
/* Whether an override gives the pair a warn_m of this depth or more. */
bool parts_override_allows(const struct parts *parts, uint32_t a, uint32_t b, double depth_m);
/* The limit for one of their contacts. `thickness_m` is its own, or NaN. */
double parts_limit_m(const struct parts *parts, uint32_t a, uint32_t b, double thickness_m);
/* The same for the depth up to which it raises no flag and runs no clock, unless it closes fast. */
double parts_quiet_depth_m(const struct parts *parts, uint32_t a, uint32_t b, double thickness_m);
/* Whether the part belongs to the peg, or to the bore, of the policy's fit number `fit`. */
bool parts_in_peg(const struct parts *parts, uint32_t index, uint32_t fit);
bool parts_in_bore(const struct parts *parts, uint32_t index, uint32_t fit);
/* Appends a JSON array of sentences: each override or fit that matches no part, and no dt_s. */
void parts_put_warnings(struct buf *out, const char *key, const struct parts *parts, double dt_s);
