/* The `open` message: a run's id, the checks on its names and tags, and its judge. */
#include "wire/message.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

bool wire_valid_run_id(const char *id) {
    size_t size = strspn(id, LETTERS_AND_DIGITS "._-");
    return strspn(id, LETTERS_AND_DIGITS) > 0 && size <= WIRE_MAX_RUN_ID_BYTES && !id[size];
}

bool wire_check_run_id(const char *id, struct error *error) {
    if (id && !wire_valid_run_id(id)) {
        return error_set(error, ERROR_BAD_FIELD,
                         "run must be a letter or digit, then up to 127 of A-Z a-z 0-9 . _ -, not "
                         "\"%.140s\"",
                         id);
    }
    return true;
}

void wire_make_run_id(int64_t wall_us, uint64_t random, char id[WIRE_MAX_RUN_ID_BYTES + 1]) {
    time_t seconds = (time_t)(wall_us / 1000000);
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    size_t size = strftime(id, WIRE_MAX_RUN_ID_BYTES, "%Y%m%d-%H%M%S", &utc);
    snprintf(id + size, WIRE_MAX_RUN_ID_BYTES - size, "-%010" PRIx64, random >> 24);
}

static bool check_tags(const struct wire_open *open, struct error *error) {
    const char *keys[WIRE_MAX_TAGS];
    if (open->tag_count > WIRE_MAX_TAGS) {
        return error_set(error, ERROR_BAD_FIELD, "a run may have at most %d", WIRE_MAX_TAGS);
    }
    for (size_t i = 0; i < open->tag_count; i++) {
        const struct wire_tag *tag = &open->tags[i];
        if (!tag->key || !*tag->key || !tag->value) {
            return error_set(error, ERROR_BAD_FIELD, "each needs a key and a value");
        }
        if (!text_check("a key", tag->key, NAME_MAX_BYTES, error) ||
            !text_check(tag->key, tag->value, NAME_MAX_BYTES, error)) {
            return false;
        }
        keys[i] = tag->key;
    }
    const char *twice = text_find_repeated(keys, open->tag_count);
    if (twice) {
        return error_set(error, ERROR_BAD_FIELD, "the key \"%.100s\" appears twice", twice);
    }
    return true;
}

bool wire_check_open(const struct wire_open *open, struct error *error) {
    if (!wire_check_run_id(open->run, error)) {
        return false;
    }
    if (!text_check("name", open->name, NAME_MAX_BYTES, error) ||
        !text_check("engine", open->engine, NAME_MAX_BYTES, error) ||
        !text_check("launch", open->launch, NAME_MAX_BYTES, error)) {
        return false;
    }
    if (!check_tags(open, error)) {
        return error_context(error, "tags");
    }
    return true;
}

struct judge *wire_open_judge(const struct wire_open *open, const struct judge_effects *effects,
                              struct error *error) {
    struct policy *policy = policy_from_json(open->policy, NULL, error);
    if (!policy) {
        return NULL;
    }
    struct judge *judge = judge_new(policy, open->worlds, open->dt_s, effects, error);
    if (judge && !judge_set_parts(judge, open->parts.items, open->parts.count, error)) {
        judge_free(judge);
        return NULL;
    }
    return judge;
}
