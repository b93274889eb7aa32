#include "health/findings.h"

#include "base/json.h"
#include "base/text.h"
#include "health/finding_kind.h"
#include "health/parts.h"
#include "health/topics.h"

#include <stdlib.h>

const char *const finding_codes[FINDING_KIND_COUNT] = {
    [FINDING_PAIR_OVERRIDES_EXCLUDE] = "pair_overrides_exclude",
    [FINDING_PAIR_DROPS_MARGIN] = "pair_drops_margin",
    [FINDING_INACTIVE_CONTACT] = "inactive_contact",
    [FINDING_CANNOT_COLLIDE] = "cannot_collide",
    [FINDING_PERMANENT_OVERLAP] = "permanent_overlap",
    [FINDING_CONCAVE_MESH] = "concave_mesh",
    [FINDING_STALE_BOUNDS] = "stale_bounds",
    [FINDING_IMPLAUSIBLE_INERTIA] = "implausible_inertia",
    [FINDING_IMPLAUSIBLE_SCALE] = "implausible_scale",
    [FINDING_MOCAP_CONTACT] = "mocap_contact",
    [FINDING_DEPTH_UNDERSTATED] = "depth_understated",
    [FINDING_RECORDING_LACKS] = "recording_lacks",
};

bool finding_check(const struct finding *finding, struct error *error) {
    if (!finding->code || !*finding->code) {
        return error_set(error, ERROR_BAD_FIELD, "a finding needs a code");
    }
    if (!finding->message || !*finding->message) {
        return error_set(error, ERROR_BAD_FIELD, "a finding needs a message");
    }
    if (finding->count == 0) {
        return error_set(error, ERROR_BAD_FIELD, "a finding's count must be 1 or more");
    }
    if (!text_check("a", finding->a, NAME_MAX_BYTES, error) ||
        !text_check("b", finding->b, NAME_MAX_BYTES, error) ||
        !text_check("code", finding->code, NAME_MAX_BYTES, error)) {
        return false;
    }
    return text_check("message", finding->message, FINDING_MAX_MESSAGE_BYTES, error);
}

void finding_put_members(struct buf *out, const struct finding *finding) {
    json_put_string(out, "code", finding->code);
    json_put_string(out, "a", finding->a);
    json_put_string(out, "b", finding->b);
    json_put_string(out, "message", finding->message);
    json_put_integer(out, "count", finding->count);
}

static bool same_part(const char *a, const char *b) {
    if (!a || !b) {
        return a == b;
    }
    return strcmp(a, b) == 0;
}

size_t findings_find(const struct findings *findings, const struct finding *finding) {
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *item = &findings->items[i];
        if (strcmp(item->code, finding->code) == 0 && same_part(item->a, finding->a) &&
            same_part(item->b, finding->b)) {
            return i;
        }
    }
    return findings->count;
}

bool findings_admit(const struct findings *findings, const struct finding *finding) {
    size_t alike = 0;
    for (size_t i = 0; i < findings->count; i++) {
        alike += strcmp(findings->items[i].code, finding->code) == 0;
    }
    if (findings->count >= FINDINGS_MAX || alike >= FINDINGS_MAX_OF_A_CODE) {
        return false;
    }
    return findings_find(findings, finding) == findings->count;
}

/* An item's texts lie in one block, which starts with its code. */
bool findings_add(struct findings *findings, const struct finding *finding) {
    struct finding *items = realloc(findings->items, (findings->count + 1) * sizeof *items);
    if (!items) {
        return false;
    }
    findings->items = items;
    struct finding copy = *finding;
    const char **texts[] = {&copy.code, &copy.a, &copy.b, &copy.message};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
    }
    char *next = malloc(size);
    if (!next) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];
        if (text) {
            *texts[i] = next;
            next = stpcpy(next, text) + 1;
        }
    }
    items[findings->count++] = copy;
    return true;
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        free((char *)findings->items[i].code);
    }
    free(findings->items);
    *findings = (struct findings){0};
}

void findings_put_json(struct buf *out, const char *key, const struct findings *findings) {
    json_begin_array(out, key);
    for (size_t i = 0; i < findings->count; i++) {
        json_begin_object(out, NULL);
        finding_put_members(out, &findings->items[i]);
        topic_put_json(out, findings->items[i].code);
        json_end_object(out);
    }
    json_end_array(out);
}
