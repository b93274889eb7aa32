/* What messages mean to a judge, whichever encoding they came in. */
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
    return wire_valid_run_id(id) ||
           error_set(error, ERROR_BAD_FIELD,
                     "run must be a letter or digit, then up to 127 of A-Z a-z 0-9 . _ -, not "
                     "\"%.140s\"",
                     id);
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
    return !twice || error_set(error, ERROR_BAD_FIELD, "the key \"%.100s\" appears twice", twice);
}

bool wire_check_open(const struct wire_open *open, struct error *error) {
    return (!open->run || wire_check_run_id(open->run, error)) &&
           text_check("name", open->name, NAME_MAX_BYTES, error) &&
           text_check("engine", open->engine, NAME_MAX_BYTES, error) &&
           (check_tags(open, error) || error_context(error, "tags"));
}

bool wire_find_fit(const struct judge *judge, const char *name, uint32_t *fit,
                   struct error *error) {
    int index = policy_find_fit(judge_policy(judge), name);
    *fit = (uint32_t)index;
    return index >= 0 ||
           error_set(error, ERROR_UNKNOWN_FIT, "the policy has no fit named \"%.100s\"", name);
}

struct judge *wire_open_judge(const struct wire_open *open, const struct judge_effects *effects,
                              struct error *error) {
    struct policy *policy = policy_from_json(open->policy, NULL, error);
    struct judge *judge =
        policy ? judge_new(policy, open->worlds, open->dt_s, effects, error) : NULL;
    if (judge && !judge_set_parts(judge, open->parts.items, open->parts.count, error)) {
        judge_free(judge);
        return NULL;
    }
    return judge;
}

static bool apply_frame(struct judge *judge, const struct wire_message *message,
                        struct error *error) {
    uint32_t part_count = parts_count(judge_parts(judge));
    if (!judge_set_parts(judge, message->parts.items, message->parts.count, error)) {
        return false;
    }
    if (!judge_frame(judge, &message->frame, error)) {
        judge_truncate_parts(judge, part_count);
        return false;
    }
    return true;
}

/* The pieces can be repeated without harm, so only the end moves seq. */
static bool apply_gap(struct judge *judge, const struct wire_gap *gap, uint64_t *seq,
                      struct error *error) {
    switch (gap->piece) {
    case WIRE_GAP_PARTS:
        return judge_set_parts(judge, gap->parts.items, gap->parts.count, error);
    case WIRE_GAP_EPISODE:
        return judge_adopt_episode(judge, gap->state, gap->state_size, gap->ended_by, error);
    case WIRE_GAP_WORLD:
        return judge_adopt_world(judge, gap->state, gap->state_size, error);
    default:
        if (gap->seq < *seq) {
            return error_set(error, ERROR_BAD_FIELD,
                             "a gap's seq is %" PRIu64 ", but the run is already at %" PRIu64,
                             gap->seq, *seq);
        }
        *seq = gap->seq;
        judge_set_totals(judge, gap->totals);
        return true;
    }
}

static bool apply_counted(struct judge *judge, const struct wire_message *message,
                          struct error *error) {
    switch (message->type) {
    case WIRE_PARTS:
        return judge_set_parts(judge, message->parts.items, message->parts.count, error);
    case WIRE_FRAME:
        return apply_frame(judge, message, error);
    case WIRE_RESET:
        return judge_reset(judge, message->reset.world, error);
    case WIRE_ATTACHMENT:
        return judge_check_world(judge, message->attachment.world, error);
    default:
        return error_set(error, ERROR_BAD_MESSAGE, "this message is not for a judge");
    }
}

bool wire_apply(struct judge *judge, const struct wire_message *message, uint64_t *seq,
                struct error *error) {
    if (message->type == WIRE_GAP) {
        return apply_gap(judge, &message->gap, seq, error);
    }
    bool applied = apply_counted(judge, message, error);
    *seq += applied;
    return applied;
}
