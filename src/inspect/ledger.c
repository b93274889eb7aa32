#include "inspect/ledger.h"

#include "base/json.h"
#include "inspect/filters.h"

#include <stdlib.h>

/* How many more pairs a grouped finding names before it only counts them. */
#define NAMED_REPEATS 3

static const char *const codes[] = {
    "pair_overrides_exclude", "pair_drops_margin", "inactive_contact",
    "cannot_collide",         "permanent_overlap", "concave_mesh",
};

struct group {
    enum finding_kind kind;
    int first[2];
    uint32_t count;
    struct buf message;
    struct buf repeats;
};

static struct group *find_group(struct ledger *ledger, enum finding_kind kind, uint64_t cause) {
    uint64_t key = hash_bytes((uint64_t[]){kind, cause}, 2 * sizeof(uint64_t));
    uint32_t index = table_get(&ledger->group_by_cause, key);
    if (index == TABLE_NONE) {
        index = (uint32_t)(ledger->groups.size / sizeof(struct group));
        buf_put(&ledger->groups, &(struct group){.kind = kind}, sizeof(struct group));
        if (ledger->groups.failed || !table_put(&ledger->group_by_cause, key, index)) {
            return NULL;
        }
    }
    return (struct group *)ledger->groups.data + index;
}

void ledger_add(struct ledger *ledger, enum finding_kind kind, uint64_t cause, int a, int b,
                const char *format, ...) {
    uint64_t key = (uint64_t)kind << 56 | (uint64_t)mjMIN(a, b) << 28 | (uint64_t)mjMAX(a, b);
    if (ledger->failed || table_get(&ledger->entered, key) != TABLE_NONE) {
        return;
    }
    struct group *group =
        table_put(&ledger->entered, key, 0) ? find_group(ledger, kind, cause) : NULL;
    if (!group) {
        ledger->failed = true;
        return;
    }
    if (group->count == 0) {
        /* As everywhere, a static part comes second. */
        bool swap = !filters_has_dofs(ledger->model, a) && filters_has_dofs(ledger->model, b);
        group->first[0] = swap ? b : a;
        group->first[1] = swap ? a : b;
        va_list arguments;
        va_start(arguments, format);
        buf_vprintf(&group->message, format, arguments);
        va_end(arguments);
    } else if (group->count <= NAMED_REPEATS) {
        buf_printf(&group->repeats, "%s%s and %s", group->count > 1 ? "; " : "",
                   ledger->names->parts[a], ledger->names->parts[b]);
    }
    group->count++;
}

static bool close_group(const struct ledger *ledger, struct group *group, struct finding *out) {
    if (group->count > 1) {
        buf_printf(&group->message, " Likewise: %s", buf_text(&group->repeats));
        if (group->count > 1 + NAMED_REPEATS) {
            buf_printf(&group->message, "; and %u more", group->count - 1 - NAMED_REPEATS);
        }
        buf_puts(&group->message, ".");
    }
    *out = (struct finding){
        .code = codes[group->kind],
        .a = strdup(ledger->names->parts[group->first[0]]),
        .b = strdup(ledger->names->parts[group->first[1]]),
        .message = buf_take_text(&group->message),
        .count = group->count,
    };
    return out->a && out->b && out->message && !group->repeats.failed;
}

bool ledger_close(struct ledger *ledger, struct findings *out) {
    struct group *groups = (struct group *)ledger->groups.data;
    size_t count = ledger->groups.size / sizeof *groups;
    *out = (struct findings){.items = calloc(count + 1, sizeof *out->items)};
    bool complete = out->items && !ledger->failed;
    for (size_t i = 0; i < count; i++) {
        complete = complete && close_group(ledger, &groups[i], &out->items[out->count++]);
        buf_free(&groups[i].message);
        buf_free(&groups[i].repeats);
    }
    buf_free(&ledger->groups);
    table_free(&ledger->group_by_cause);
    table_free(&ledger->entered);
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
