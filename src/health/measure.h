/*
 * Measures, and readings of them. All that is here follows from health/measure_table.h. The strings
 * are static, and any thread may call anything.
 */
#pragma once

#include "health/flag.h"
#include "health/measure_table.h"
#include "health/part_kind.h"

enum measure {
#define X(name, ...) MEASURE_##name,
    MEASURE_TABLE(X)
#undef X
    MEASURE_COUNT,
};

enum unit {
    UNIT_M,
    UNIT_RAD,
    UNIT_M_S,
    UNIT_STEPS,
    UNIT_RATIO, /* worded as a percentage */
    UNIT_COUNT,
};

struct measure_info {
    const char *name;
    /* If set, the policy has this key, and the threshold is that share of a reading's `size_m`. */
    const char *ratio_key;
    enum flag flag; /* which it raises */
    enum unit unit;
    enum part_kind subject; /* the kind of part that a reading's `a` usually is */
    /* It makes parts sink, so its advice replaces that on the depth of the parts that it names. */
    bool explains_depth;
    double threshold;     /* the default */
    const char *hold_key; /* the policy's key for `hold_s`; NULL if one reading is enough */
    double hold_s;
    const char *sentence; /* a clause in the past tense */
    const char *advice_code;
    const char *advice;
};

/* What a policy holds a measure to. A threshold that is switched off is infinite. */
struct measure_limit {
    double threshold;
    double hold_s;
};

struct reading {
    enum measure measure;
    uint32_t a; /* or PART_NONE */
    uint32_t b;
    double amount;
    double size_m; /* only for a measure with a `ratio_key`; 0 if it is not known */
};

extern const struct measure_info measure_info[MEASURE_COUNT];
extern const char *const unit_names[UNIT_COUNT];

/* Reads an exact name. Otherwise it sets ERROR_BAD_FIELD, listing the measures. */
bool measure_parse(const char *name, enum measure *out, struct error *error);
/* Whether it has a `hold_key`, and is the first row with that key. */
bool measure_owns_hold_key(enum measure measure);

/* The policy's key for its threshold. */
static inline const char *measure_key(enum measure measure) {
    const struct measure_info *info = &measure_info[measure];
    return info->ratio_key ? info->ratio_key : info->name;
}

/* What the policy's threshold is multiplied by. A size that is not known counts as 1 m. */
static inline double measure_scale(enum measure measure, double size_m) {
    return measure_info[measure].ratio_key && size_m > 0 ? size_m : 1;
}
