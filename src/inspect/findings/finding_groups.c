#include "inspect/findings/finding_groups.h"

#include "base/json.h"

#include <assert.h>
#include <stdlib.h>

/* How many more pairs a grouped finding names before it only counts them. */
#define NAMED_REPEATS 3

/* By enum finding_kind. */
static const char *const codes[] = {
    "pair_overrides_exclude", "pair_drops_margin", "inactive_contact",
    "cannot_collide",         "permanent_overlap", "concave_mesh",
};

struct group {
    enum finding_kind kind;
    int a; /* the first pair */
    int b;
    uint32_t count;
    struct buf message;
    struct buf repeats;
};

static struct group *find_group(struct finding_groups *groups, enum finding_kind kind,
                                uint64_t cause) {
    uint64_t key = hash_bytes((uint64_t[]){kind, cause}, 2 * sizeof(uint64_t));
    uint32_t index = table_get(&groups->group_by_cause, key);
    if (index == TABLE_NONE) {
        index = (uint32_t)(groups->items.size / sizeof(struct group));
        buf_put(&groups->items, &(struct group){.kind = kind}, sizeof(struct group));
        if (groups->items.failed || !table_put(&groups->group_by_cause, key, index)) {
            return NULL;
        }
    }
    return (struct group *)groups->items.data + index;
}

void finding_groups_add(struct finding_groups *groups, enum finding_kind kind, uint64_t cause,
                        int a, int b, const char *format, ...) {
    _Static_assert(PARTS_MAX <= 1 << 24, "the kind goes above the pair");
    uint64_t key = (uint64_t)kind << 56 | unordered_key(a, b);
    if (groups->failed || table_get(&groups->entered, key) != TABLE_NONE) {
        return;
    }
    struct group *group = find_group(groups, kind, cause);
    if (!group || !table_put(&groups->entered, key, 0)) {
        groups->failed = true;
        return;
    }
    if (group->count == 0) {
        geoms_static_last(groups->scene, &a, &b);
        group->a = a;
        group->b = b;
        va_list arguments;
        va_start(arguments, format);
        buf_vprintf(&group->message, format, arguments);
        va_end(arguments);
    } else if (group->count <= NAMED_REPEATS) {
        buf_printf(&group->repeats, "%s%s and %s", group->count > 1 ? "; " : "",
                   geom_name(groups->scene, a), geom_name(groups->scene, b));
    }
    group->count++;
}

static bool close_group(const struct finding_groups *groups, struct group *group,
                        struct finding *out) {
    assert(group->count > 0);
    if (group->count > 1) {
        buf_printf(&group->message, " Likewise: %s", buf_text(&group->repeats));
        if (group->count > 1 + NAMED_REPEATS) {
            buf_printf(&group->message, "; and %u more", group->count - 1 - NAMED_REPEATS);
        }
        buf_puts(&group->message, ".");
    }
    *out = (struct finding){
        .code = codes[group->kind],
        .a = strdup(geom_name(groups->scene, group->a)),
        .b = strdup(geom_name(groups->scene, group->b)),
        .message = buf_take_text(&group->message),
        .count = group->count,
    };
    return out->a && out->b && out->message && !group->repeats.failed;
}

bool finding_groups_close(struct finding_groups *groups, struct findings *out) {
    struct group *items = (struct group *)groups->items.data;
    size_t count = groups->items.size / sizeof *items;
    *out = (struct findings){.items = calloc(count + 1, sizeof *out->items)};
    bool complete = out->items && !groups->failed;
    for (size_t i = 0; i < count; i++) {
        if (complete) {
            complete = close_group(groups, &items[i], &out->items[out->count++]);
        }
        buf_free(&items[i].message);
        buf_free(&items[i].repeats);
    }
    buf_free(&groups->items);
    table_free(&groups->group_by_cause);
    table_free(&groups->entered);
    return complete;
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].a);
        free(findings->items[i].b);
        free(findings->items[i].message);
    }
    free(findings->items);
    *findings = (struct findings){0};
}

void findings_put_json(struct buf *out, const char *key, const struct findings *findings) {
    json_begin_array(out, key);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        json_begin_object(out, NULL);
        json_put_string(out, "code", finding->code);
        json_put_string(out, "a", finding->a);
        json_put_string(out, "b", finding->b);
        json_put_string(out, "message", finding->message);
        json_put_integer(out, "count", finding->count);
        json_end_object(out);
    }
    json_end_array(out);
}
