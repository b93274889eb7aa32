#include "inspect/findings/finding_groups.h"

#include <assert.h>
#include <stdlib.h>

/* How many more pairs a grouped finding names before it only counts them. */
#define NAMED_REPEATS 3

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
    uint64_t key = (uint64_t)kind << 56 | unordered_key(a, b == NO_PART ? a : b);
    if (groups->failed || table_get(&groups->entered, key) != TABLE_NONE) {
        return;
    }
    struct group *group = find_group(groups, kind, cause);
    if (!group || !table_put(&groups->entered, key, 0)) {
        groups->failed = true;
        return;
    }
    if (group->count == 0) {
        if (b != NO_PART && b < groups->scene->geom_count && kind != FINDING_MOCAP_CONTACT) {
            geoms_static_last(groups->scene, &a, &b);
        }
        group->a = a;
        group->b = b;
        va_list arguments;
        va_start(arguments, format);
        buf_vprintf(&group->message, format, arguments);
        va_end(arguments);
    } else if (group->count <= NAMED_REPEATS) {
        buf_printf(&group->repeats, "%s%s", group->count > 1 ? "; " : "",
                   geom_name(groups->scene, a));
        if (b != NO_PART) {
            buf_printf(&group->repeats, " and %s", geom_name(groups->scene, b));
        }
    }
    group->count++;
}

static bool close_group(const struct finding_groups *groups, struct group *group,
                        struct findings *out) {
    assert(group->count > 0);
    if (group->count > 1) {
        buf_printf(&group->message, " Likewise: %s", buf_text(&group->repeats));
        if (group->count > 1 + NAMED_REPEATS) {
            buf_printf(&group->message, "; and %u more", group->count - 1 - NAMED_REPEATS);
        }
        buf_puts(&group->message, ".");
    }
    struct finding finding = {
        .code = finding_codes[group->kind],
        .a = geom_name(groups->scene, group->a),
        .b = group->b == NO_PART ? NULL : geom_name(groups->scene, group->b),
        .message = buf_text(&group->message),
        .count = group->count,
    };
    if (group->message.failed || group->repeats.failed) {
        return false;
    }
    return findings_add(out, &finding);
}

bool finding_groups_close(struct finding_groups *groups, struct findings *out) {
    struct group *items = (struct group *)groups->items.data;
    size_t count = groups->items.size / sizeof *items;
    *out = (struct findings){0};
    bool complete = !groups->failed;
    for (size_t i = 0; i < count; i++) {
        if (complete) {
            complete = close_group(groups, &items[i], out);
        }
        buf_free(&items[i].message);
        buf_free(&items[i].repeats);
    }
    buf_free(&groups->items);
    table_free(&groups->group_by_cause);
    table_free(&groups->entered);
    return complete;
}
