#include "api/views/view.h"

#include "base/clock.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* Policies and Worlds can be large, and a page is held whole in memory. */
#define PAGE_MAX_BYTES (8U << 20)

const struct query query_defaults = {
    .world = STORE_ANY,
    .episode = STORE_ANY,
    .flag = STORE_ANY,
    .status = STORE_ANY,
    .worst_status = STORE_ANY,
    .state = STORE_ANY,
    .metric = STORE_ANY,
    .since_us = INT64_MIN,
    .until_us = INT64_MAX,
    .order = ORDER_OLDEST,
    .limit = 100,
    .cursor = STORE_ANY,
};

void view_begin(struct view *view, struct store *store, enum reader_for purpose,
                const struct query *query, struct buf *out) {
    assert(query->limit > 0);
    *view = (struct view){.ops = store->ops,
                          .snapshot = store->ops->begin(store, purpose),
                          .query = query,
                          .out = out,
                          .page = {.newest_first = query->order == ORDER_NEWEST,
                                   .cursor = query->cursor,
                                   .rows_left = query->limit,
                                   .context = view}};
}

/* Has the store note the error if it is damage. The answer is an error all the same. */
static void report_damage(struct view *view) {
    struct error error = *view->snapshot->error;
    struct damage_row note;
    view->ops->excuse(view->snapshot, view->query->run ? &view->run : &(struct run_row){0}, &note);
    *view->snapshot->error = error;
}

bool view_end(struct view *view, struct error *error) {
    if (view->snapshot->error->code) {
        report_damage(view);
    }
    policy_free(view->policy);
    buf_free(&view->policy_text);
    buf_free(&view->group_runs);
    if (!view->ops->end(view->snapshot, error)) {
        return false;
    }
    if (view->out && view->out->failed) {
        return error_no_memory(error);
    }
    return true;
}

bool view_find_run(struct view *view) {
    assert(view->query->run);
    if (!view->ops->find_run(view->snapshot, view->query->run, &view->run)) {
        view_fail(view, ERROR_NOT_FOUND, "no run has the id or name \"%s\"", view->query->run);
        return false;
    }
    view->runs = (struct run_list){&view->run, 1};
    return true;
}

bool view_find_group(struct view *view, struct group_row *out) {
    if (!view->ops->find_group(view->snapshot, view->query->group, out)) {
        view_fail(view, ERROR_NOT_FOUND, "no group has the id or name \"%s\"", view->query->group);
        return false;
    }
    return true;
}

struct run_filter view_run_filter(const struct view *view) {
    const struct query *query = view->query;
    return (struct run_filter){.name = query->name,
                               .search = query->search,
                               .tags = query->tags,
                               .tag_count = query->tag_count,
                               .engine = query->engine,
                               .host = query->host,
                               .words = query->words,
                               .flag = query->flag,
                               .worst_status = query->worst_status,
                               .state = query->state,
                               .since_us = query->since_us,
                               .until_us = query->until_us};
}

static void keep_run(void *rows, const struct run_row *run) {
    buf_put(rows, run, sizeof *run);
}

bool view_load_group(struct view *view, const struct group_row *group) {
    buf_clear(&view->group_runs);
    view->ops->members(view->snapshot, group, &view->group_runs, keep_run);
    struct run_row *rows = (struct run_row *)view->group_runs.data;
    size_t count = view->group_runs.size / sizeof *rows;
    if (view->group_runs.failed) {
        view_fail(view, ERROR_NO_MEMORY, "out of memory");
        return false;
    }
    if (count == 0) {
        view_fail(view, ERROR_CORRUPT, "the runs of group \"%s\" are missing", group->id);
        return false;
    }
    view->runs = (struct run_list){rows, count};
    return true;
}

static bool find_group_or_run(struct view *view) {
    struct group_row group;
    if (!view->query->group) {
        return view_find_run(view);
    }
    return view_find_group(view, &group) && view_load_group(view, &group);
}

bool view_find_runs(struct view *view) {
    const struct query *query = view->query;
    if (!find_group_or_run(view)) {
        return false;
    }
    uint32_t worlds = 0;
    for (size_t i = 0; i < view->runs.count; i++) {
        worlds = larger(worlds, view->runs.rows[i].worlds);
    }
    if (query->world >= worlds) {
        view_fail(view, ERROR_NOT_FOUND,
                  "%s \"%s\" has no world %" PRId64 ": its worlds are 0 to %" PRIu32,
                  query->group ? "group" : "run", query->group ? query->group : view->run.id,
                  query->world, worlds - 1);
        return false;
    }
    return true;
}

static const char *part_name(void *context, uint32_t part) {
    struct view *view = context;
    return view->ops->part_name(view->snapshot, &view->run, part);
}

bool view_load_names(struct view *view) {
    assert(view->run.key);
    struct opening_row opening;
    if (!view->ops->opening(view->snapshot, &view->run, &opening)) {
        return false;
    }
    /* The runs of a group take turns in its lists, and most often share a policy. */
    if (view->policy && strcmp(opening.policy, buf_text(&view->policy_text)) == 0) {
        return true;
    }
    buf_clear(&view->policy_text);
    buf_puts(&view->policy_text, opening.policy);
    struct error error;
    policy_free(view->policy);
    view->policy = policy_from_text(opening.policy, NULL, &error);
    if (!view->policy) {
        view_fail(view, error.code, "%s", error.message);
        return false;
    }
    view->names = (struct world_names){view->policy, part_name, view};
    return true;
}

bool view_open_run(struct view *view) {
    return view_find_runs(view) && view_load_names(view);
}

void view_end_row(struct view *view) {
    json_end_object(view->out);
    if (view->out->size > PAGE_MAX_BYTES) {
        view->page.rows_left = 0;
    }
}

void view_end_page(struct view *view) {
    char cursor[24];
    snprintf(cursor, sizeof cursor, "%" PRId64, larger(view->page.cursor, 0));
    json_end_array(view->out);
    json_put_string(view->out, "next_cursor", view->page.more ? cursor : NULL);
}

void put_warning_text(struct buf *out, struct buf *text) {
    if (text->size) {
        text->size--;
        json_put_string(out, "warning", buf_text(text));
    } else {
        json_put_null(out, "warning");
    }
    out->failed |= text->failed;
    buf_free(text);
}

void put_time(struct buf *out, const char *key, int64_t wall_us) {
    char text[CLOCK_TEXT_SIZE];
    json_put_string(out, key, clock_format(wall_us, text));
}
