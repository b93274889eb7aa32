/* A policy as JSON, with every key resolved. */
#include "health/policy.h"

#include "health/flag.h"

#include <math.h>

static void put_patterns(struct buf *out, const char *key, struct patterns patterns) {
    json_begin_array(out, key);
    for (uint32_t i = 0; i < patterns.count; i++) {
        json_put_string(out, NULL, patterns.globs[i]);
    }
    json_end_array(out);
}

static void put_if_given(struct buf *out, const char *key, double value) {
    if (!isnan(value)) {
        json_put_number(out, key, value);
    }
}

static void put_measures(struct buf *out, const struct measure_limit limits[MEASURE_COUNT],
                         bool with_defaults) {
    for (enum measure i = 0; i < MEASURE_COUNT; i++) {
        const struct measure_info *info = &measure_info[i];
        if (with_defaults || limits[i].threshold != info->threshold) {
            put_if_given(out, measure_key(i), limits[i].threshold);
        }
        if (measure_owns_hold_key(i) && (with_defaults || limits[i].hold_s != info->hold_s)) {
            put_if_given(out, info->hold_key, limits[i].hold_s);
        }
    }
}

static void put_override(struct buf *out, const struct override *override) {
    json_begin_object(out, NULL);
    put_patterns(out, override->is_pair ? "pair" : "parts", override->patterns);
    put_if_given(out, "warn_m", override->warn_m);
    put_if_given(out, "limit_m", override->limit_m);
    put_if_given(out, "dwell_s", override->dwell_s);
    if (override->thin_part >= 0) {
        json_put_bool(out, "thin_part", override->thin_part);
    }
    put_measures(out, override->measures, true);
    if (override->reason) {
        json_put_string(out, "reason", override->reason);
    }
    json_end_object(out);
}

static void put_fit(struct buf *out, const struct fit *fit) {
    json_begin_object(out, NULL);
    json_put_string(out, "name", fit->name);
    put_patterns(out, "peg", fit->peg);
    put_patterns(out, "bore", fit->bore);
    json_put_number(out, "peg_diameter_m", fit->peg_diameter_m);
    json_put_number(out, "bore_diameter_m", fit->bore_diameter_m);
    json_put_number(out, "engagement_m", fit->engagement_m);
    json_put_vector(out, "axis", fit->axis);
    json_put_vector(out, "peg_axis", fit->peg_axis);
    json_put_number(out, "warn_ratio", fit->warn_ratio);
    json_put_number(out, "fail_ratio", fit->fail_ratio);
    json_put_number(out, "wall_m", fit->wall_m);
    json_end_object(out);
}

/* thin_part alone switches grasp_m off, so training's own is sent by leaving both out. */
static void put_thin_part(struct buf *out, const struct policy *policy, bool with_defaults) {
    if (!with_defaults && policy->thin_part && policy->grasp_m == TRAINING_GRASP_M &&
        strcmp(policy->profile, "training") == 0) {
        return;
    }
    json_put_bool(out, "thin_part", policy->thin_part);
    if (with_defaults || policy->grasp_m > 0) {
        json_put_number(out, "grasp_m", policy->grasp_m);
    }
}

static void put_policy(struct buf *out, const char *key, const struct policy *policy,
                       bool with_defaults) {
    json_begin_object(out, key);
    json_put_string(out, "profile", policy->profile);
    json_put_number(out, "warn_m", policy->warn_m);
    json_put_number(out, "limit_m", policy->limit_m);
    put_thin_part(out, policy, with_defaults);
    json_put_number(out, "dwell_s", policy->dwell_s);
    json_put_number(out, "hard_checks", policy->hard_checks ? (double)policy->hard_checks : NAN);
    json_put_string(out, "clock", policy->world_clock ? "world" : "pair");
    json_put_bool(out, "trust_soft", policy->trust_soft);
    json_put_bool(out, "flex_fails", policy->flex_fails);
    put_measures(out, policy->measures, with_defaults);
    flags_put_json(out, "ignore", policy->ignore);
    if (with_defaults || policy->escalate) {
        flags_put_json(out, "escalate", policy->escalate);
    }
    json_put_string(out, "on_fail", on_fail_names[policy->on_fail]);
    json_begin_array(out, "overrides");
    for (uint32_t i = 0; i < policy->override_count; i++) {
        put_override(out, &policy->overrides[i]);
    }
    json_end_array(out);
    json_begin_array(out, "fits");
    for (uint32_t i = 0; i < policy->fit_count; i++) {
        put_fit(out, &policy->fits[i]);
    }
    json_end_array(out);
    json_end_object(out);
}

void policy_put_json(struct buf *out, const char *key, const struct policy *policy) {
    put_policy(out, key, policy, true);
}

void policy_put_portable_json(struct buf *out, const char *key, const struct policy *policy) {
    put_policy(out, key, policy, false);
}
