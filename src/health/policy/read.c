/* Reading a policy from JSON. Unknown keys are refused, so that a misspelt one is not ignored. */
#include "health/policy.h"

#include "health/flag.h"

#include <math.h>
#include <stdlib.h>

/* Keeps every time within a signed 64-bit count of nanoseconds. */
#define MAX_DWELL_S 1e9

const char *const on_fail_names[ON_FAIL_COUNT] = {"freeze", "raise", "record"};

static const char *const profile_names[] = {"standard", "precision", "training"};

static struct policy profile_values(int profile) {
    struct policy policy = {
        .profile = profile_names[profile],
        .warn_m = 0.001,
        .limit_m = 0.01,
        .thin_part = true,
        .dwell_s = 0.1,
        .hard_checks = 4,
        .trust_soft = true,
        .flex_fails = true,
        .on_fail = ON_FAIL_FREEZE,
    };
    for (int i = 0; i < MEASURE_COUNT; i++) {
        policy.measures[i] =
            (struct measure_limit){measure_info[i].threshold, measure_info[i].hold_s};
    }
    if (strcmp(policy.profile, "precision") == 0) {
        policy.trust_soft = false;
        policy.on_fail = ON_FAIL_RAISE;
    } else if (strcmp(policy.profile, "training") == 0) {
        policy.warn_m = policy.limit_m = INFINITY;
        policy.grasp_m = TRAINING_GRASP_M;
        policy.hard_checks = 0;
        policy.flex_fails = false;
        policy.ignore = FLAG_BIT(FLAG_FAST_CONTACT);
        policy.on_fail = ON_FAIL_RECORD;
    }
    return policy;
}

static bool refuse(const char *key, const char *why, struct error *error) {
    return error_set(error, ERROR_BAD_POLICY, "%s %s", key, why);
}

/* `list` has its keys apart by ", ". */
static bool lists_key(const char *list, const char *key) {
    size_t size = strcspn(list, ",");
    while (size != strlen(key) || memcmp(list, key, size) != 0) {
        if (!list[size]) {
            return false;
        }
        list += size + 2;
        size = strcspn(list, ",");
    }
    return true;
}

/* A NaN is somebody's failed sum. Read as null, it would switch a limit off or pass unnoticed. */
static bool has_nan(const cJSON *item) {
    bool found = json_was_nan(item);
    for (const cJSON *entry = cJSON_IsArray(item) ? item->child : NULL; entry;
         entry = entry->next) {
        found |= json_was_nan(entry);
    }
    return found;
}

static bool is_measure_key(const char *key) {
    for (enum measure i = 0; i < MEASURE_COUNT; i++) {
        const char *hold_key = measure_info[i].hold_key;
        if (strcmp(key, measure_key(i)) == 0 || (hold_key && strcmp(key, hold_key) == 0)) {
            return true;
        }
    }
    return false;
}

static bool refuse_key(const char *key, const char *known, bool with_measures,
                       struct error *error) {
    struct buf keys = {0};
    buf_puts(&keys, known);
    for (enum measure i = 0; with_measures && i < MEASURE_COUNT; i++) {
        buf_printf(&keys, ", %s", measure_key(i));
        if (measure_owns_hold_key(i)) {
            buf_printf(&keys, ", %s", measure_info[i].hold_key);
        }
    }
    error_set(error, ERROR_BAD_POLICY, "unknown key \"%.100s\"; the keys are %s", key,
              buf_text(&keys));
    buf_free(&keys);
    return false;
}

static bool check_keys(const cJSON *object, const char *known, bool with_measures,
                       struct error *error) {
    if (!cJSON_IsObject(object)) {
        return error_set(error, ERROR_BAD_POLICY, "must be a JSON object");
    }
    for (const cJSON *item = object->child; item; item = item->next) {
        if (!lists_key(known, item->string) && !(with_measures && is_measure_key(item->string))) {
            return refuse_key(item->string, known, with_measures, error);
        }
        if (has_nan(item)) {
            return refuse(item->string, "must not be NaN", error);
        }
    }
    return true;
}

enum {
    MAY_BE_ZERO = 1,
    MAY_BE_OFF = 2, /* null reads as infinite */
    REQUIRED = 4,
    IS_TIME = 8,
};

/* A number that is not negative. If its key is absent, *out stays as it is. */
struct amount {
    const char *key;
    unsigned may;
    double *out;
};

static bool read_amount(const cJSON *object, struct amount amount, struct error *error) {
    const char *key = amount.key;
    bool may_be_off = amount.may & MAY_BE_OFF;
    const cJSON *item = json_get(object, key);
    if (!item) {
        if (amount.may & REQUIRED) {
            return refuse(key, "is missing", error);
        }
        if (may_be_off && cJSON_GetObjectItemCaseSensitive(object, key)) {
            *amount.out = INFINITY;
        }
        return true;
    }
    if (!json_read_number(item, amount.out, error)) {
        return false;
    }
    if (*amount.out < 0) {
        return refuse(key, "must not be negative", error);
    }
    if (*amount.out == 0 && !(amount.may & MAY_BE_ZERO)) {
        return refuse(key, may_be_off ? "must not be 0; null switches it off" : "must not be 0",
                      error);
    }
    if (!isfinite(*amount.out) && !may_be_off) {
        return refuse(key, "must be finite", error);
    }
    if (amount.may & IS_TIME && *amount.out > MAX_DWELL_S) {
        return refuse(key, "must be at most 1e9", error);
    }
    return true;
}

static bool read_amounts(const cJSON *object, const struct amount *amounts, size_t count,
                         struct error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!read_amount(object, amounts[i], error)) {
            return false;
        }
    }
    return true;
}

/* The keys that a policy and an override share. */
static bool read_limits(const cJSON *object, double *warn_m, double *limit_m, double *dwell_s,
                        struct error *error) {
    const struct amount limits[] = {
        {"warn_m", MAY_BE_ZERO | MAY_BE_OFF, warn_m},
        {"limit_m", MAY_BE_OFF, limit_m},
        {"dwell_s", MAY_BE_ZERO | IS_TIME, dwell_s},
    };
    return read_amounts(object, limits, COUNT_OF(limits), error);
}

/* A policy and an override share these too. */
static bool read_measures(const cJSON *object, struct measure_limit out[MEASURE_COUNT],
                          struct error *error) {
    for (enum measure i = 0; i < MEASURE_COUNT; i++) {
        const struct amount keys[] = {
            {measure_key(i), MAY_BE_OFF, &out[i].threshold},
            {measure_info[i].hold_key, MAY_BE_ZERO | IS_TIME, &out[i].hold_s},
        };
        if (!read_amounts(object, keys, measure_info[i].hold_key ? 2 : 1, error)) {
            return false;
        }
    }
    return true;
}

static bool read_hard_checks(const cJSON *object, uint32_t *out, struct error *error) {
    double checks = *out;
    if (!read_amount(object, (struct amount){"hard_checks", MAY_BE_OFF, &checks}, error)) {
        return false;
    }
    checks = isinf(checks) ? 0 : checks;
    if (checks != floor(checks) || checks > INT32_MAX) {
        return refuse("hard_checks", "must be a whole number up to 2147483647", error);
    }
    *out = (uint32_t)checks;
    return true;
}

static bool read_flags(const cJSON *list, uint32_t *out, struct error *error) {
    if (!list) {
        return true;
    }
    if (!cJSON_IsArray(list)) {
        return refuse(list->string, "must be an array of flags", error);
    }
    *out = 0;
    for (const cJSON *item = list->child; item; item = item->next) {
        int flag = -1;
        if (!json_read_choice(item, flag_names, FLAG_COUNT, &flag, error)) {
            return error_context(error, "%s", list->string);
        }
        if (flag >= 0) {
            *out |= FLAG_BIT(flag);
        }
    }
    return true;
}

static bool read_ignore_and_escalate(const cJSON *json, struct policy *policy,
                                     struct error *error) {
    if (!read_flags(json_get(json, "escalate"), &policy->escalate, error)) {
        return false;
    }
    if (policy->escalate & FLAG_BIT(FLAG_DATA_GAP)) {
        return refuse("escalate", "cannot list DATA_GAP: lost frames say nothing of the physics",
                      error);
    }
    /* What only the profile ignores gives way. */
    policy->ignore &= ~policy->escalate;
    if (!read_flags(json_get(json, "ignore"), &policy->ignore, error)) {
        return false;
    }
    if (policy->ignore & policy->escalate) {
        return refuse(flag_names[flags_lowest(policy->ignore & policy->escalate)],
                      "cannot be in both ignore and escalate", error);
    }
    return true;
}

static bool read_patterns(const cJSON *object, const char *key, struct patterns *out,
                          struct error *error) {
    const cJSON *list = json_get(object, key);
    int count = cJSON_GetArraySize(list);
    if (!cJSON_IsArray(list) || count == 0 || count > POLICY_MAX_PATTERNS) {
        return refuse(key, "must be an array of 1 to 1024 patterns", error);
    }
    out->globs = calloc((size_t)count, sizeof *out->globs);
    if (!out->globs) {
        return error_no_memory(error);
    }
    for (const cJSON *item = list->child; item; item = item->next) {
        if (!cJSON_IsString(item) || strlen(item->valuestring) > NAME_MAX_BYTES) {
            return refuse(key, "must hold strings of at most 1024 bytes", error);
        }
        out->globs[out->count++] = item->valuestring;
    }
    return true;
}

static bool read_override(const cJSON *json, struct override *out, struct error *error) {
    *out = (struct override){.warn_m = NAN, .limit_m = NAN, .dwell_s = NAN, .thin_part = -1};
    for (int i = 0; i < MEASURE_COUNT; i++) {
        out->measures[i] = (struct measure_limit){NAN, NAN};
    }
    if (!check_keys(json, "parts, pair, warn_m, limit_m, dwell_s, thin_part, reason", true,
                    error)) {
        return false;
    }
    out->is_pair = json_get(json, "pair") != NULL;
    if (out->is_pair == (json_get(json, "parts") != NULL)) {
        return error_set(error, ERROR_BAD_POLICY, "needs exactly one of parts and pair");
    }
    if (out->is_pair && cJSON_GetArraySize(json_get(json, "pair")) != 2) {
        return refuse("pair", "must be an array of two patterns", error);
    }
    const cJSON *thin_item = json_get(json, "thin_part");
    bool thin_part = false;
    if (!json_read_bool(thin_item, &thin_part, error)) {
        return false;
    }
    out->thin_part = thin_item ? thin_part : -1;
    if (!read_patterns(json, out->is_pair ? "pair" : "parts", &out->patterns, error)) {
        return false;
    }
    if (!read_limits(json, &out->warn_m, &out->limit_m, &out->dwell_s, error) ||
        !read_measures(json, out->measures, error)) {
        return false;
    }
    return json_read_string(json_get(json, "reason"), NAME_MAX_BYTES, &out->reason, error);
}

static bool read_axis(const cJSON *object, const char *key, double axis[3], struct error *error) {
    if (!json_read_vector(json_get(object, key), axis, error)) {
        return false;
    }
    if (!isnormal(axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2])) {
        return refuse(key, "must be finite and not zero", error);
    }
    return true;
}

static bool read_fit_values(const cJSON *json, struct fit *fit, struct error *error) {
    const struct amount sizes[] = {
        {"peg_diameter_m", REQUIRED, &fit->peg_diameter_m},
        {"bore_diameter_m", REQUIRED, &fit->bore_diameter_m},
        {"engagement_m", REQUIRED, &fit->engagement_m},
    };
    const struct amount thresholds[] = {
        {"warn_ratio", MAY_BE_ZERO, &fit->warn_ratio},
        {"fail_ratio", MAY_BE_ZERO, &fit->fail_ratio},
        {"wall_m", MAY_BE_ZERO, &fit->wall_m},
    };
    if (!read_patterns(json, "peg", &fit->peg, error) ||
        !read_patterns(json, "bore", &fit->bore, error)) {
        return false;
    }
    if (!read_amounts(json, sizes, COUNT_OF(sizes), error)) {
        return false;
    }
    if (!read_axis(json, "axis", fit->axis, error) ||
        !read_axis(json, "peg_axis", fit->peg_axis, error)) {
        return false;
    }
    if (!read_amounts(json, thresholds, COUNT_OF(thresholds), error)) {
        return false;
    }
    if (fit->bore_diameter_m <= fit->peg_diameter_m) {
        return refuse("bore_diameter_m", "must be larger than peg_diameter_m", error);
    }
    return true;
}

static bool read_fit(const cJSON *json, struct fit *fit, struct error *error) {
    *fit = (struct fit){.axis = {0, 0, 1},
                        .peg_axis = {0, 0, 1},
                        .warn_ratio = 1.05,
                        .fail_ratio = 1.08,
                        .wall_m = 0.00005};
    if (!check_keys(json,
                    "name, peg, bore, peg_diameter_m, bore_diameter_m, engagement_m, axis, "
                    "peg_axis, warn_ratio, fail_ratio, wall_m",
                    false, error)) {
        return false;
    }
    if (!json_read_string(json_get(json, "name"), NAME_MAX_BYTES, &fit->name, error)) {
        return false;
    }
    if (!fit->name || !*fit->name) {
        return refuse("name", "is missing", error);
    }
    if (!read_fit_values(json, fit, error)) {
        return error_context(error, "fit \"%.100s\"", fit->name);
    }
    return true;
}

/* Zeroed room for the entries of an optional list; NULL on failure. */
static void *new_entries(const cJSON *list, int max, size_t entry_size, struct error *error) {
    if (list && (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > max)) {
        error_set(error, ERROR_BAD_POLICY, "%s must be an array of at most %d objects",
                  list->string, max);
        return NULL;
    }
    void *entries = calloc((size_t)cJSON_GetArraySize(list) + 1, entry_size);
    if (!entries) {
        error_no_memory(error);
    }
    return entries;
}

static bool read_overrides(const cJSON *list, struct policy *policy, struct error *error) {
    policy->overrides = new_entries(list, POLICY_MAX_OVERRIDES, sizeof *policy->overrides, error);
    if (!policy->overrides) {
        return false;
    }
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        uint32_t index = policy->override_count++;
        if (!read_override(item, &policy->overrides[index], error)) {
            return error_context(error, "overrides[%u]", index);
        }
    }
    return true;
}

static bool read_fits(const cJSON *list, struct policy *policy, struct error *error) {
    policy->fits = new_entries(list, POLICY_MAX_FITS, sizeof *policy->fits, error);
    if (!policy->fits) {
        return false;
    }
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        uint32_t index = policy->fit_count++;
        struct fit *fit = &policy->fits[index];
        if (!read_fit(item, fit, error)) {
            return error_context(error, "fits[%u]", index);
        }
        if (policy_find_fit(policy, fit->name) != (int)index) {
            return error_set(error, ERROR_BAD_POLICY, "two fits are named \"%.100s\"", fit->name);
        }
    }
    return true;
}

static bool read_choices(const cJSON *json, struct policy *policy, struct error *error) {
    static const char *const clock_names[] = {"pair", "world"};
    int clock = 0;
    int on_fail = policy->on_fail;
    if (!json_read_choice(json_get(json, "clock"), clock_names, 2, &clock, error)) {
        return false;
    }
    if (!json_read_choice(json_get(json, "on_fail"), on_fail_names, ON_FAIL_COUNT, &on_fail,
                          error)) {
        return false;
    }
    policy->world_clock = clock == 1;
    policy->on_fail = (enum on_fail)on_fail;
    static const char *const keys[] = {"thin_part", "trust_soft", "flex_fails"};
    bool *switches[] = {&policy->thin_part, &policy->trust_soft, &policy->flex_fails};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!json_read_bool(json_get(json, keys[i]), switches[i], error)) {
            return false;
        }
    }
    return true;
}

/*
 * Giving thin_part asks for the plain rule of half the thickness, unless grasp_m is given too.
 * Release 0.1.0 wrote thin_part into every policy, so those keep their meaning.
 */
static bool read_grasp(const cJSON *json, double *grasp_m, struct error *error) {
    if (json_get(json, "thin_part")) {
        *grasp_m = 0;
    }
    return read_amount(json, (struct amount){"grasp_m", MAY_BE_ZERO, grasp_m}, error);
}

static bool read_policy(const cJSON *given, const char *profile_name, struct policy *policy,
                        struct error *error) {
    const cJSON chosen = {
        .type = cJSON_String, .string = "profile", .valuestring = (char *)profile_name};
    int profile = 0;
    if (given &&
        !check_keys(given,
                    "profile, warn_m, limit_m, thin_part, grasp_m, dwell_s, hard_checks, clock, "
                    "trust_soft, flex_fails, ignore, escalate, on_fail, overrides, fits",
                    true, error)) {
        return false;
    }
    if (!json_read_choice(profile_name ? &chosen : json_get(given, "profile"), profile_names,
                          COUNT_OF(profile_names), &profile, error)) {
        return false;
    }
    *policy = profile_values(profile);
    policy->source = cJSON_Duplicate(given, true);
    const cJSON *json = policy->source;
    if (given && !json) {
        return error_no_memory(error);
    }
    if (!read_limits(json, &policy->warn_m, &policy->limit_m, &policy->dwell_s, error) ||
        !read_measures(json, policy->measures, error)) {
        return false;
    }
    if (!read_hard_checks(json, &policy->hard_checks, error) ||
        !read_grasp(json, &policy->grasp_m, error)) {
        return false;
    }
    if (!read_choices(json, policy, error)) {
        return false;
    }
    if (!read_ignore_and_escalate(json, policy, error)) {
        return false;
    }
    if (!read_overrides(json_get(json, "overrides"), policy, error)) {
        return false;
    }
    return read_fits(json_get(json, "fits"), policy, error);
}

static struct policy *refuse_policy(struct error *error) {
    if (error->code != ERROR_NO_MEMORY) {
        error_set(error, ERROR_BAD_POLICY, "policy: %s", error->message);
    }
    return NULL;
}

struct policy *policy_from_json(const cJSON *json, const char *profile, struct error *error) {
    struct policy *policy = calloc(1, sizeof *policy);
    if (!policy) {
        error_no_memory(error);
        return NULL;
    }
    if (!read_policy(json, profile, policy, error)) {
        policy_free(policy);
        return refuse_policy(error);
    }
    return policy;
}

struct policy *policy_from_text(const char *text, const char *profile, struct error *error) {
    if (!text) {
        return policy_from_json(NULL, profile, error);
    }
    cJSON *json = json_parse(text, strlen(text), error);
    if (!json) {
        return refuse_policy(error);
    }
    struct policy *policy = policy_from_json(json, profile, error);
    cJSON_Delete(json);
    return policy;
}

void policy_free(struct policy *policy) {
    if (!policy) {
        return;
    }
    for (uint32_t i = 0; i < policy->override_count; i++) {
        free(policy->overrides[i].patterns.globs);
    }
    for (uint32_t i = 0; i < policy->fit_count; i++) {
        free(policy->fits[i].peg.globs);
        free(policy->fits[i].bore.globs);
    }
    free(policy->overrides);
    free(policy->fits);
    cJSON_Delete(policy->source);
    free(policy);
}

int policy_find_fit(const struct policy *policy, const char *name) {
    for (uint32_t i = 0; i < policy->fit_count; i++) {
        if (strcmp(policy->fits[i].name, name) == 0) {
            return (int)i;
        }
    }
    return -1;
}
