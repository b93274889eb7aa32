/* Merging notes into a world's outcome, which it keeps encoded and in the order of the names. */
#include "health/world/state.h"

#include "base/text.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* From here on, two whole numbers can have the same double. */
#define FIRST_INEXACT 0x1p53

bool outcome_check_count(uint64_t count, struct error *error) {
    if (count > OUTCOME_MAX_VALUES) {
        return error_set(error, ERROR_TOO_LARGE, "values: an outcome may have at most %d names",
                         OUTCOME_MAX_VALUES);
    }
    return true;
}

void outcome_encode(const struct outcome_value *values, size_t count, struct buf *out) {
    buf_put_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        buf_put(out, values[i].name, strlen(values[i].name) + 1);
        buf_put_f64(out, values[i].value);
    }
}

size_t outcome_decode(struct cursor *in, struct outcome_value out[OUTCOME_MAX_VALUES]) {
    uint64_t count = cursor_varint(in);
    in->failed |= count > OUTCOME_MAX_VALUES;
    for (size_t i = 0; i < count && !in->failed; i++) {
        size_t size = strnlen((const char *)in->at, in->left) + 1;
        out[i].name = (const char *)cursor_bytes(in, size);
        out[i].value = cursor_f64(in);
    }
    return in->failed ? 0 : count;
}

size_t world_outcome(const struct world *world, struct outcome_value out[OUTCOME_MAX_VALUES]) {
    if (!world || !world->outcome) {
        return 0;
    }
    struct cursor in = {.at = world->outcome->bytes, .left = world->outcome->size};
    size_t count = outcome_decode(&in, out);
    assert(count > 0 && in.left == 0);
    return count;
}

bool world_forget_outcome(struct world *world) {
    if (!world->outcome) {
        return false;
    }
    free(world->outcome);
    world->outcome = NULL;
    return true;
}

static bool check_names(const struct outcome_value *values, size_t count, struct error *error) {
    const char *names[OUTCOME_MAX_VALUES];
    for (size_t i = 0; i < count; i++) {
        const char *name = names[i] = values[i].name;
        if (!name || !*name) {
            return error_set(error, ERROR_BAD_FIELD, "each needs a name");
        }
        if (!text_check("a name", name, OUTCOME_MAX_NAME_BYTES, error)) {
            return false;
        }
    }
    const char *twice = text_find_repeated(names, count);
    if (twice) {
        return error_set(error, ERROR_BAD_FIELD, "the name \"%s\" appears twice", twice);
    }
    return true;
}

/* JSON and statistics have no use for what is not finite, and a rounded seed is another seed. */
static bool is_known(const struct outcome_value *value) {
    if (fabs(value->value) < FIRST_INEXACT) {
        return true;
    }
    return isfinite(value->value) && !strcasestr(value->name, "seed");
}

/* Adds, replaces or removes one value of a sorted list with room for it. Returns the new count. */
static size_t merge_value(struct outcome_value *list, size_t count,
                          const struct outcome_value *value) {
    size_t at = 0;
    while (at < count && strcmp(list[at].name, value->name) < 0) {
        at++;
    }
    size_t removed = at < count && strcmp(list[at].name, value->name) == 0;
    size_t added = is_known(value);
    memmove(list + at + added, list + at + removed, (count - at - removed) * sizeof *list);
    if (added) {
        list[at] = *value;
    }
    return count + added - removed;
}

static struct outcome *outcome_new(const struct outcome_value *values, size_t count) {
    struct buf encoded = {0};
    outcome_encode(values, count, &encoded);
    struct outcome *outcome = NULL;
    if (!encoded.failed) {
        outcome = malloc(sizeof *outcome + encoded.size);
    }
    if (outcome) {
        outcome->size = (uint32_t)encoded.size;
        memcpy(outcome->bytes, encoded.data, encoded.size);
    }
    buf_free(&encoded);
    return outcome;
}

bool outcome_merge(const struct world *world, const struct outcome_value *values, size_t count,
                   struct outcome **out, struct error *error) {
    *out = NULL;
    if (!outcome_check_count(count, error)) {
        return false;
    }
    if (!check_names(values, count, error)) {
        return error_context(error, "values");
    }
    struct outcome_value merged[2 * OUTCOME_MAX_VALUES];
    size_t merged_count = world_outcome(world, merged);
    for (size_t i = 0; i < count; i++) {
        merged_count = merge_value(merged, merged_count, &values[i]);
    }
    if (!outcome_check_count(merged_count, error)) {
        return false;
    }
    if (merged_count > 0 && !(*out = outcome_new(merged, merged_count))) {
        return error_no_memory(error);
    }
    return true;
}

void world_put_outcome_json(struct buf *out, const struct world *world) {
    struct outcome_value values[OUTCOME_MAX_VALUES];
    size_t count = world_outcome(world, values);
    json_begin_object(out, "outcome");
    for (size_t i = 0; i < count; i++) {
        double value = values[i].value;
        /* A seed of 10^15 must not come out as 1e+15. */
        if (fabs(value) < FIRST_INEXACT && value == trunc(value)) {
            json_put_integer(out, values[i].name, (int64_t)value);
        } else {
            json_put_number(out, values[i].name, value);
        }
    }
    json_end_object(out);
}
