#include "collect/model/path_patterns.h"

#include "base/glob.h"

#include <string.h>

#define MATCHING_STEPS 50000000

struct speller {
    const char **names; /* of the parts and of their bodies */
    size_t count;
    int64_t steps_left;
    bool no_memory;
};

static bool is_meant(struct speller *speller, const char *glob, const char *name) {
    const char *slash = strchr(glob, '/') ? NULL : strrchr(name, '/');
    return glob_match(glob, name, &speller->steps_left) ||
           (slash && glob_match(glob, slash + 1, &speller->steps_left));
}

static bool matches_just_those_meant(struct speller *speller, const char *plain, const char *glob) {
    for (size_t i = 0; i < speller->count; i++) {
        const char *name = speller->names[i];
        if (glob_match(plain, name, &speller->steps_left) != is_meant(speller, glob, name)) {
            return false;
        }
    }
    return true;
}

static void add_item(struct speller *speller, cJSON *list, cJSON *item) {
    if (!cJSON_AddItemToArray(list, item)) {
        cJSON_Delete(item);
        speller->no_memory = true;
    }
}

static void add_once(struct speller *speller, cJSON *list, const char *glob) {
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        if (--speller->steps_left < 0 || strcmp(item->valuestring, glob) == 0) {
            return;
        }
    }
    add_item(speller, list, cJSON_CreateString(glob));
}

/* A star also matches slashes, so one that is put in front may take in a body's descendants. */
static void add_plain_patterns(struct speller *speller, cJSON *list, const char *glob) {
    struct buf plain = {0};
    buf_printf(&plain, "*/%s", glob);
    if (matches_just_those_meant(speller, glob, glob)) {
        add_once(speller, list, glob);
    } else if (matches_just_those_meant(speller, buf_text(&plain), glob)) {
        add_once(speller, list, buf_text(&plain));
    } else {
        for (size_t i = 0; i < speller->count; i++) {
            const char *name = speller->names[i];
            if (glob_match(glob, name, &speller->steps_left)) {
                add_once(speller, list, glob);
            } else if (is_meant(speller, glob, name)) {
                speller->no_memory |= plain.failed;
                buf_clear(&plain);
                glob_put_literal(&plain, name);
                add_once(speller, list, buf_text(&plain));
            }
        }
    }
    speller->no_memory |= plain.failed;
    buf_free(&plain);
}

static void replace(struct speller *speller, cJSON *object, const char *key, cJSON *item) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (!cJSON_AddItemToObject(object, key, item)) {
        cJSON_Delete(item);
        speller->no_memory = true;
    }
}

static cJSON *plain_patterns(struct speller *speller, const char *const *globs, uint32_t count) {
    cJSON *list = cJSON_CreateArray();
    for (uint32_t i = 0; i < count; i++) {
        add_plain_patterns(speller, list, globs[i]);
    }
    return list;
}

static void spell_list(struct speller *speller, cJSON *object, const char *key,
                       struct patterns patterns) {
    replace(speller, object, key, plain_patterns(speller, patterns.globs, patterns.count));
}

/* A pair has room for two patterns, so it becomes one override for each two. */
static void add_pairs(struct speller *speller, cJSON *overrides, const cJSON *given,
                      struct patterns pair) {
    cJSON *firsts = plain_patterns(speller, pair.globs, 1);
    cJSON *seconds = plain_patterns(speller, pair.globs + 1, 1);
    for (const cJSON *a = speller->no_memory ? NULL : firsts->child; a; a = a->next) {
        for (const cJSON *b = seconds->child; b; b = b->next) {
            if (cJSON_GetArraySize(overrides) > POLICY_MAX_OVERRIDES) {
                break;
            }
            const char *globs[] = {a->valuestring, b->valuestring};
            cJSON *override = cJSON_Duplicate(given, true);
            replace(speller, override, "pair", cJSON_CreateStringArray(globs, 2));
            add_item(speller, overrides, override);
        }
    }
    cJSON_Delete(firsts);
    cJSON_Delete(seconds);
}

static cJSON *spell_policy(struct speller *speller, const struct policy *policy) {
    cJSON *overrides = cJSON_CreateArray();
    for (uint32_t i = 0; i < policy->override_count; i++) {
        const cJSON *given = cJSON_GetArrayItem(json_get(policy->source, "overrides"), (int)i);
        if (policy->overrides[i].is_pair) {
            add_pairs(speller, overrides, given, policy->overrides[i].patterns);
        } else {
            cJSON *override = cJSON_Duplicate(given, true);
            spell_list(speller, override, "parts", policy->overrides[i].patterns);
            add_item(speller, overrides, override);
        }
    }
    cJSON *json = cJSON_Duplicate(policy->source, true);
    replace(speller, json, "overrides", overrides);
    for (uint32_t i = 0; i < policy->fit_count; i++) {
        cJSON *fit = cJSON_GetArrayItem(json_get(json, "fits"), (int)i);
        spell_list(speller, fit, "peg", policy->fits[i].peg);
        spell_list(speller, fit, "bore", policy->fits[i].bore);
    }
    return json;
}

void path_patterns_put_policy(struct buf *out, const struct policy *policy,
                              const simhealth_part *parts, size_t part_count) {
    if (!policy->override_count && !policy->fit_count) {
        return;
    }
    struct buf names = {0};
    for (size_t i = 0; i < part_count; i++) {
        buf_put(&names, (const void *)&parts[i].name, sizeof parts[i].name);
        if (parts[i].body) {
            buf_put(&names, (const void *)&parts[i].body, sizeof parts[i].body);
        }
    }
    struct speller speller = {.names = (const char **)names.data,
                              .count = names.size / sizeof(const char *),
                              .steps_left = MATCHING_STEPS,
                              .no_memory = names.failed};
    cJSON *json = spell_policy(&speller, policy);
    struct error error = {0};
    struct policy *plain = policy_from_json(json, policy->profile, &error);
    if (plain && speller.steps_left >= 0) {
        policy_put_json(out, NULL, plain);
    }
    out->failed |= speller.no_memory || error.code == ERROR_NO_MEMORY;
    policy_free(plain);
    cJSON_Delete(json);
    buf_free(&names);
}
