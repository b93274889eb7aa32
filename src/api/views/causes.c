/*
 * Each flag and its parts, added up over the runs that pass a filter. Runs number their parts as
 * they meet them, so a cause is known by its parts' names. A cursor is a position in the list.
 */
#include "api/views/cause_example.h"
#include "api/views/views.h"
#include "base/glob.h"
#include "base/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* An example is looked for in this many of a cause's rows. */
#define MOST_LEADS 4

struct total {
    enum flag flag;
    char *names[2]; /* the second is NULL unless it is a pair, and both if it names no part */
    uint64_t episodes;
    uint64_t failed;
    uint64_t runs;
    int64_t latest_run_counted;
    double depth_m;
    int64_t first_us;
    int64_t last_us;
    /* Rows of failures come first, and then those of newer runs. */
    size_t lead_count;
    struct lead {
        size_t run_at; /* where its run's id is in `run_ids` */
        struct cause_row cause;
    } leads[MOST_LEADS];
};

struct gathering {
    struct view *view;
    struct table total_at; /* by cause_key */
    struct buf totals;
    struct buf run_ids; /* each with its NUL */
    const struct run_row *run;
    size_t run_at;
    int64_t damaged_runs;
    bool run_is_capped;
    int64_t capped_runs;
    uint64_t unlisted_failures;
};

static bool part_matches(const char *glob, const struct cause_part *part) {
    int64_t steps_left = INT64_MAX; /* the query as a whole has a limit */
    return (part->name && glob_match(glob, part->name, &steps_left)) ||
           (part->body && glob_match(glob, part->body, &steps_left));
}

static bool has_part(const char *glob, const struct cause_row *cause) {
    return !glob || part_matches(glob, &cause->parts[0]) || part_matches(glob, &cause->parts[1]);
}

static uint64_t name_hash(const char *name) {
    return name ? hash_bytes(name, strlen(name)) : 0;
}

/* The same for both orders of the parts. */
static uint64_t cause_key(const struct cause_row *cause) {
    uint64_t a = name_hash(cause->parts[0].name);
    uint64_t b = name_hash(cause->parts[1].name);
    const uint64_t fields[] = {cause->flag, smaller(a, b), larger(a, b)};
    return hash_bytes(fields, sizeof fields);
}

/* It is made if need be, and goes stale at the next call. NULL without memory. */
static struct total *total_of(struct gathering *gathering, const struct cause_row *cause) {
    struct buf *totals = &gathering->totals;
    uint64_t key = cause_key(cause);
    uint32_t at = table_get(&gathering->total_at, key);
    if (at != TABLE_NONE) {
        return (struct total *)totals->data + at;
    }
    struct total *total = buf_extend(totals, sizeof *total);
    if (!total) {
        return NULL;
    }
    *total = (struct total){
        .flag = cause->flag, .depth_m = NAN, .first_us = INT64_MAX, .last_us = INT64_MIN};
    char **name = total->names;
    for (int side = 0; side < 2; side++) {
        if (cause->parts[side].name) {
            *name = strdup(cause->parts[side].name);
            totals->failed |= !*name++;
        }
    }
    totals->failed |= !table_put(&gathering->total_at, key, gathering->total_at.count);
    return total;
}

static void add_lead(struct total *total, const struct lead *lead) {
    size_t at = total->lead_count;
    for (; at > 0 && lead->cause.failed && !total->leads[at - 1].cause.failed; at--) {
        if (at < MOST_LEADS) {
            total->leads[at] = total->leads[at - 1];
        }
    }
    if (at < MOST_LEADS) {
        total->leads[at] = *lead;
    }
    total->lead_count = smaller(total->lead_count + 1, MOST_LEADS);
}

static void add_cause(void *context, const struct cause_row *cause) {
    struct gathering *gathering = context;
    const struct query *query = gathering->view->query;
    if (query->flag != STORE_ANY && query->flag != cause->flag) {
        return;
    }
    if (cause->parts[0].number == CAUSE_OTHER_PARTS) {
        gathering->run_is_capped = true;
        if (cause->failed && !query->part) {
            gathering->unlisted_failures += cause->episodes;
        }
        return;
    }
    if (!has_part(query->part, cause)) {
        return;
    }
    struct total *total = total_of(gathering, cause);
    if (!total) {
        return;
    }
    total->episodes += cause->episodes;
    total->failed += cause->failed ? cause->episodes : 0;
    total->runs += total->latest_run_counted != gathering->run->key;
    total->latest_run_counted = gathering->run->key;
    total->depth_m = fmax(total->depth_m, cause->depth_m);
    total->first_us = smaller(total->first_us, cause->first.at_us);
    total->last_us = larger(total->last_us, cause->last.at_us);
    add_lead(total, &(struct lead){gathering->run_at, *cause});
}

/* One damaged run must not cost the answer for all the others. */
static bool excuse(struct view *view, const struct run_row *run) {
    struct damage_row note;
    return view->snapshot->error->code && view->ops->excuse(view->snapshot, run, &note);
}

static void add_run(void *context, const struct run_row *run) {
    struct gathering *gathering = context;
    struct view *view = gathering->view;
    if (!run->seen_flags || (view->query->run && run->key != view->run.key)) {
        return;
    }
    gathering->run = run;
    gathering->run_at = gathering->run_ids.size;
    buf_put(&gathering->run_ids, run->id, strlen(run->id) + 1);
    gathering->run_is_capped = false;
    view->ops->causes(view->snapshot, run, gathering, add_cause);
    gathering->capped_runs += gathering->run_is_capped;
    gathering->damaged_runs += excuse(view, run);
}

/* Newest first. */
static void add_runs(struct gathering *gathering) {
    struct view *view = gathering->view;
    struct group_row group = {0};
    if (view->query->group && !view_find_group(view, &group)) {
        return;
    }
    struct run_filter filter = view_run_filter(view);
    filter.group_key = group.key;
    struct scan scan = {.cursor = STORE_ANY, .rows_left = INT64_MAX, .context = gathering};
    if (view->query->run) {
        if (!view_find_run(view)) {
            return;
        }
        /* It comes first from here on, if it passes the filter. */
        scan.cursor = view->run.key + 1;
        scan.rows_left = 1;
    }
    view->ops->runs(view->snapshot, &filter, &scan, add_run);
}

static int name_order(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "");
}

static int worst_first(const void *left, const void *right) {
    const struct total *a = left;
    const struct total *b = right;
    const int orders[] = {
        compare_numbers(b->failed, a->failed),
        compare_numbers(flags_status(FLAG_BIT(b->flag)), flags_status(FLAG_BIT(a->flag))),
        compare_numbers(b->episodes, a->episodes),
        compare_numbers(a->flag, b->flag),
        name_order(a->names[0], b->names[0]),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i]) {
            return orders[i];
        }
    }
    return name_order(a->names[1], b->names[1]);
}

static void put_example(struct gathering *gathering, const struct total *total) {
    struct view *view = gathering->view;
    for (const struct lead *lead = total->leads; lead < total->leads + total->lead_count; lead++) {
        const char *id = (const char *)gathering->run_ids.data + lead->run_at;
        struct run_row run;
        if (!view->ops->find_run(view->snapshot, id, &run)) {
            continue;
        }
        bool found = put_cause_example(view, &run, &lead->cause);
        excuse(view, &run);
        if (found) {
            return;
        }
    }
    json_put_null(view->out, "example");
}

static void put_total(struct gathering *gathering, const struct total *total) {
    struct buf *out = gathering->view->out;
    json_begin_object(out, NULL);
    json_put_string(out, "flag", flag_names[total->flag]);
    json_put_string(out, "a", total->names[0]);
    json_put_string(out, "b", total->names[1]);
    json_put_integer(out, "episodes", (int64_t)total->episodes);
    json_put_integer(out, "failed_episodes", (int64_t)total->failed);
    json_put_integer(out, "runs", (int64_t)total->runs);
    json_put_number(out, "depth_m", total->depth_m);
    put_time(out, "first_seen_at", total->first_us);
    put_time(out, "last_seen_at", total->last_us);
    put_example(gathering, total);
    view_end_row(gathering->view);
}

static void put_warning(const struct gathering *gathering) {
    struct buf text = {0};
    if (gathering->damaged_runs) {
        buf_printf(&text,
                   "Some causes are missing: the store is damaged for %" PRId64 " of the runs. ",
                   gathering->damaged_runs);
    }
    if (gathering->capped_runs) {
        buf_printf(&text,
                   "Some causes are missing: %" PRId64
                   " of the runs raised a flag on too many different parts to list them all. ",
                   gathering->capped_runs);
    }
    put_warning_text(gathering->view->out, &text);
}

static void put_totals(struct gathering *gathering, struct total *totals, size_t count) {
    struct view *view = gathering->view;
    uint64_t failed = gathering->unlisted_failures;
    for (size_t i = 0; i < count; i++) {
        failed += totals[i].failed;
    }
    if (count > 0) {
        qsort(totals, count, sizeof *totals, worst_first);
    }
    json_begin_array(view->out, "causes");
    int64_t at = scan_start(&view->page);
    for (; (size_t)at < count && scan_take(&view->page, at + 1); at++) {
        put_total(gathering, &totals[at]);
    }
    view_end_page(view);
    json_put_integer(view->out, "total", (int64_t)count);
    json_put_integer(view->out, "failed_episodes", (int64_t)failed);
    json_put_integer(view->out, "damaged_runs", gathering->damaged_runs);
    put_warning(gathering);
}

void view_causes(struct view *view) {
    struct gathering gathering = {.view = view};
    add_runs(&gathering);
    struct total *totals = (struct total *)gathering.totals.data;
    size_t count = gathering.totals.size / sizeof *totals;
    if (gathering.totals.failed || gathering.run_ids.failed) {
        view_fail(view, ERROR_NO_MEMORY, "out of memory");
    } else {
        put_totals(&gathering, totals, count);
    }
    for (size_t i = 0; i < count; i++) {
        free(totals[i].names[0]);
        free(totals[i].names[1]);
    }
    table_free(&gathering.total_at);
    buf_free(&gathering.totals);
    buf_free(&gathering.run_ids);
}
