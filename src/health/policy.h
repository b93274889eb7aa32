/*
 * A run's policy: a profile, then the keys that replace its values. docs/policy.md describes each.
 * A policy owns all that it points to, and never changes once read, so threads may share it.
 */
#pragma once

#include "base/json.h"
#include "health/measure.h"

/* The longest name, tag, pattern, reason or detail. */
#define NAME_MAX_BYTES 1024
/* Each part is matched against every override and fit, and each world keeps every fit's state. */
#define POLICY_MAX_OVERRIDES 1024
#define POLICY_MAX_FITS 64
/* In one list of an override or a fit. */
#define POLICY_MAX_PATTERNS 1024

/* The `grasp_m` of the training profile. The others have none. */
#define TRAINING_GRASP_M 0.025

enum on_fail {
    ON_FAIL_FREEZE,
    ON_FAIL_RAISE,
    ON_FAIL_RECORD,
    ON_FAIL_COUNT,
};

extern const char *const on_fail_names[ON_FAIL_COUNT];

struct patterns {
    const char **globs;
    uint32_t count;
};

/* Other limits for some parts, or for one pair. A value that the entry does not give is NaN, or -1
 * for thin_part. */
struct override {
    struct patterns patterns;
    bool is_pair;
    int thin_part;
    double warn_m;
    double limit_m;
    double dwell_s;
    struct measure_limit measures[MEASURE_COUNT];
    const char *reason;
};

/* A peg in a bore. docs/fits.md describes the members. */
struct fit {
    const char *name;
    struct patterns peg;
    struct patterns bore;
    double peg_diameter_m;
    double bore_diameter_m;
    double engagement_m;
    double axis[3];     /* as given: not zero, but of any length */
    double peg_axis[3]; /* likewise */
    double warn_ratio;
    double fail_ratio;
    double wall_m;
};

/* A length that is switched off is infinite, and hard_checks is then 0. */
struct policy {
    const char *profile;
    double warn_m;
    double limit_m;
    double grasp_m; /* 0 if it is off */
    double dwell_s;
    uint32_t hard_checks;
    uint32_t ignore;   /* a set of flags */
    uint32_t escalate; /* likewise */
    struct measure_limit measures[MEASURE_COUNT];
    bool thin_part;
    bool world_clock;
    bool trust_soft;
    bool flex_fails;
    enum on_fail on_fail;
    struct override *overrides;
    uint32_t override_count;
    struct fit *fits;
    uint32_t fit_count;
    cJSON *source; /* owns the strings above */
};

/*
 * `json` may be NULL for no keys. `profile`, unless NULL, replaces the one that `json` names.
 * Errors (ERROR_BAD_POLICY) name the key. Neither argument is kept; free the result with
 * policy_free.
 */
struct policy *policy_from_json(const cJSON *json, const char *profile, struct error *error);
/* The same from JSON text, which may be NULL. */
struct policy *policy_from_text(const char *text, const char *profile, struct error *error);
/* Accepts NULL. */
void policy_free(struct policy *policy);
/* Every key, resolved. Equal policies give equal text, and it reads back to the same policy. */
void policy_put_json(struct buf *out, const char *key, const struct policy *policy);
/* The same, less the keys that are newer than the first release and have their defaults. */
void policy_put_portable_json(struct buf *out, const char *key, const struct policy *policy);
/* The lowest of its own and its overrides'. Infinite if the measure is off, or its flag ignored. */
double policy_lowest_threshold(const struct policy *policy, enum measure measure);
/* The families of part whose measures it gives a threshold or a hold time, a bit for each. */
uint32_t override_subjects(const struct override *override);
/* The fit's index, or -1. */
int policy_find_fit(const struct policy *policy, const char *name);
/* The lean at which the peg touches both walls; NaN if it could turn right round. */
double fit_allowed_lean_rad(const struct fit *fit, double engagement_m);
