/* Runs and groups as a whole: their lists, their summaries, and the tag keys in use. */
#include "api/views/views.h"

#include "base/clock.h"

#include <math.h>

/* Once a group's notes are this long, no more are added. */
#define GROUP_NOTES_BYTES 2000

/* A list is counted up to here, so that it costs the same however long it is. */
#define MOST_COUNTED 1000

const char *const run_state_names[RUN_STATE_COUNT] = {"live", "disconnected", "closed", "stale"};

/* A summary gives what can be read of a damaged run, so that lists still answer. */
static void excuse(struct view *view, const struct run_row *run) {
    struct damage_row note;
    if (view->snapshot->error->code) {
        view->ops->excuse(view->snapshot, run, &note);
    }
}

/* A group has that of its first damaged run. */
static void put_damage(struct view *view) {
    struct damage_row note;
    for (size_t i = 0; i < view->runs.count; i++) {
        if (view->ops->excuse(view->snapshot, &view->runs.rows[i], &note)) {
            json_put_string(view->out, "damage", note.cause);
            return;
        }
    }
    json_put_null(view->out, "damage");
}

/* Writes one of the oldest run's tags, if all the others have it too. */
static void put_shared_tag(void *context, const char *key, const char *value) {
    struct view *view = context;
    for (size_t i = 1; i < view->runs.count; i++) {
        const char *other = view->ops->tag(view->snapshot, &view->runs.rows[i], key);
        if (!other || strcmp(other, value) != 0) {
            return;
        }
    }
    json_put_string(view->out, key, value);
}

static void put_opening(struct view *view, bool is_group) {
    struct buf *out = view->out;
    const struct run_row *oldest = &view->runs.rows[0];
    struct opening_row opening;
    view->run = *oldest;
    bool has_policy = view_load_names(view);
    excuse(view, oldest);
    if (!view->ops->opening(view->snapshot, oldest, &opening)) {
        opening = (struct opening_row){.group = ""};
        excuse(view, oldest);
    }
    if (is_group) {
        json_put_string(out, "id", opening.group);
        json_put_string(out, "full_id", opening.group);
    } else {
        json_put_string(out, "id", oldest->id);
        put_full_id(out, oldest);
    }
    json_put_string(out, "group", opening.group);
    json_put_string(out, "name", opening.name);
    json_put_string(out, "owner", opening.owner);
    json_begin_object(out, "tags");
    view->ops->tags(view->snapshot, oldest, view, put_shared_tag);
    excuse(view, oldest);
    json_end_object(out);
    json_put_string(out, "engine", opening.engine);
    json_put_raw(out, "policy", has_policy && opening.policy ? opening.policy : "{}");
    json_put_number(out, "dt_s", opening.dt_s > 0 ? opening.dt_s : NAN);
    put_time(out, "opened_at", opening.opened_us);
}

/* A group has each different note of its runs, as far as there is room. */
static void put_pins(struct view *view) {
    struct buf notes = {0};
    struct buf seen = {0}; /* each between two NULs */
    bool pinned = false;
    buf_put_u8(&seen, 0);
    for (size_t i = 0; i < view->runs.count && notes.size < GROUP_NOTES_BYTES; i++) {
        const char *note;
        pinned |= view->ops->pin(view->snapshot, &view->runs.rows[i], &note);
        if (!note) {
            continue;
        }
        size_t at = seen.size - 1;
        buf_put(&seen, note, strlen(note) + 1);
        if (!seen.failed && !memmem(seen.data, at + 1, seen.data + at, seen.size - at)) {
            buf_printf(&notes, "%s%s", notes.size ? "; " : "", note);
        }
    }
    json_put_bool(view->out, "pinned", pinned);
    json_put_string(view->out, "note", notes.size ? buf_text(&notes) : NULL);
    view->out->failed |= notes.failed | seen.failed;
    buf_free(&notes);
    buf_free(&seen);
}

/* What some runs add up to. */
struct sum {
    struct run_row totals; /* only its counts, flags, worst status and latest times */
    uint64_t worlds;
    uint64_t states[RUN_STATE_COUNT];
    const struct run_row *first_to_fail; /* or NULL */
};

static void add_run(struct sum *sum, const struct run_row *run, int64_t now_us) {
    struct run_row *all = &sum->totals;
    all->totals.frames += run->totals.frames;
    all->totals.contacts += run->totals.contacts;
    all->active_us = larger(all->active_us, run->active_us);
    all->closed_us = larger(all->closed_us, run->closed_us);
    all->worst_status = larger(all->worst_status, run->worst_status);
    all->seen_flags |= run->seen_flags;
    for (int status = 0; status < STATUS_COUNT; status++) {
        all->world_counts[status] += run->world_counts[status];
        all->episode_counts[status] += run->episode_counts[status];
    }
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        all->flag_counts[flag] += run->flag_counts[flag];
    }
    sum->worlds += run->worlds;
    sum->states[run_state_now(run, now_us)]++;
    if (run->failure_world < 0) {
        return;
    }
    if (!sum->first_to_fail || run->failure_us < sum->first_to_fail->failure_us) {
        sum->first_to_fail = run;
    }
}

static void put_state(struct buf *out, const struct sum *sum) {
    const int *state = run_states_by_activity;
    while (*state != RUN_CLOSED && !sum->states[*state]) {
        state++;
    }
    put_time(out, "active_at", sum->totals.active_us);
    if (*state == RUN_CLOSED) {
        put_time(out, "closed_at", sum->totals.closed_us);
    } else {
        json_put_null(out, "closed_at");
    }
    json_put_string(out, "state", run_state_names[*state]);
}

static void put_by_status(struct buf *out, const char *key, const uint64_t *counts, int first) {
    json_begin_object(out, key);
    for (int status = first; status < STATUS_COUNT; status++) {
        json_put_integer(out, status_names[status], (int64_t)counts[status]);
    }
    json_end_object(out);
}

static void put_totals(struct buf *out, const struct run_row *run) {
    int status = STATUS_INVALID;
    while (status > STATUS_UNKNOWN && !run->world_counts[status]) {
        status--;
    }
    json_put_string(out, "status", status_names[status]);
    json_put_string(out, "worst_status", status_names[run->worst_status]);
    flags_put_json(out, "seen_flags", run->seen_flags);
    json_put_integer(out, "frames", (int64_t)run->totals.frames);
    json_put_integer(out, "contacts", (int64_t)run->totals.contacts);
    put_by_status(out, "world_counts", run->world_counts, STATUS_UNKNOWN);
    json_put_integer(out, "episodes", (int64_t)run_ended_episodes(run));
    put_by_status(out, "episode_counts", run->episode_counts, STATUS_OK);
    json_begin_object(out, "flag_counts");
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        if (run->flag_counts[flag]) {
            json_put_integer(out, flag_names[flag], (int64_t)run->flag_counts[flag]);
        }
    }
    json_end_object(out);
}

/* For the caller to free. NULL without a run, or if that episode has been pruned. */
static struct world *load_first_failure(struct view *view, const struct run_row *run) {
    if (!run) {
        return NULL;
    }
    view->run = *run;
    if (!view_load_names(view)) {
        return NULL;
    }
    return view->ops->first_failure(view->snapshot, run);
}

static void put_first_failure(struct view *view, const struct run_row *run) {
    struct buf *out = view->out;
    struct world *world = load_first_failure(view, run);
    if (world && world_summarize(world).worst_status == STATUS_INVALID) {
        json_begin_object(out, "first_failure");
        json_put_string(out, "run", run->id);
        json_put_integer(out, "world", run->failure_world);
        json_put_integer(out, "episode", (int64_t)world_summarize(world).episode);
        world_put_failure_json(out, world, &view->names);
        world_put_problem(out, world, &view->names);
        json_end_object(out);
    } else {
        json_put_null(out, "first_failure");
    }
    world_free(world);
}

static void put_members(struct buf *out, struct run_list runs, const struct sum *sum) {
    json_put_integer(out, "runs", (int64_t)runs.count);
    json_begin_object(out, "run_counts");
    for (int state = 0; state < RUN_STATE_COUNT; state++) {
        json_put_integer(out, run_state_names[state], (int64_t)sum->states[state]);
    }
    json_end_object(out);
    json_put_string(out, "newest_run", runs.rows[runs.count - 1].id);
    put_hosts(out, runs);
}

static void put_summary(struct view *view, bool is_group) {
    struct buf *out = view->out;
    struct sum sum = {0};
    int64_t now_us = clock_wall_us();
    for (size_t i = 0; i < view->runs.count; i++) {
        add_run(&sum, &view->runs.rows[i], now_us);
    }
    put_opening(view, is_group);
    put_pins(view);
    if (is_group) {
        put_members(out, view->runs, &sum);
    } else {
        json_put_integer(out, "seq", (int64_t)view->runs.rows[0].seq);
        put_host(out, &view->runs.rows[0]);
    }
    json_put_integer(out, "worlds", (int64_t)sum.worlds);
    put_state(out, &sum);
    put_totals(out, &sum.totals);
    put_first_failure(view, sum.first_to_fail);
    if (sum.first_to_fail) {
        excuse(view, sum.first_to_fail);
    }
    put_findings(view, is_group);
    put_damage(view);
}

void view_summary(struct view *view) {
    if (view_find_runs(view)) {
        put_summary(view, view->query->group != NULL);
    }
}

static const struct scan counting_scan = {.cursor = STORE_ANY, .rows_left = MOST_COUNTED};

static void put_count(struct view *view, const struct scan *scan) {
    json_put_number(view->out, "total",
                    scan->more ? NAN : (double)(MOST_COUNTED - scan->rows_left));
}

static void skip_run(void *context, const struct run_row *run) {
    (void)context;
    (void)run;
}

static void skip_group(void *context, const struct group_row *group) {
    (void)context;
    (void)group;
}

static void put_run_row(void *context, const struct run_row *run) {
    struct view *view = context;
    view->runs = (struct run_list){run, 1};
    json_begin_object(view->out, NULL);
    put_summary(view, false);
    view_end_row(view);
}

void view_runs(struct view *view) {
    struct group_row group = {0};
    if (view->query->group && !view_find_group(view, &group)) {
        return;
    }
    struct run_filter filter = view_run_filter(view);
    filter.group_key = group.key;
    json_begin_array(view->out, "runs");
    view->ops->runs(view->snapshot, &filter, &view->page, put_run_row);
    view_end_page(view);
    if (view->query->count) {
        struct scan scan = counting_scan;
        view->ops->runs(view->snapshot, &filter, &scan, skip_run);
        put_count(view, &scan);
    }
}

static void put_group_row(void *context, const struct group_row *group) {
    struct view *view = context;
    if (view_load_group(view, group)) {
        json_begin_object(view->out, NULL);
        put_summary(view, true);
        view_end_row(view);
    }
}

void view_groups(struct view *view) {
    struct run_filter filter = view_run_filter(view);
    json_begin_array(view->out, "groups");
    view->ops->groups(view->snapshot, &filter, &view->page, put_group_row);
    view_end_page(view);
    if (view->query->count) {
        struct scan scan = counting_scan;
        view->ops->groups(view->snapshot, &filter, &scan, skip_group);
        put_count(view, &scan);
    }
}

static void put_tag_key(void *context, const char *key, int64_t runs) {
    struct view *view = context;
    json_begin_object(view->out, NULL);
    json_put_string(view->out, "key", key);
    json_put_integer(view->out, "runs", runs);
    view_end_row(view);
}

void view_tags(struct view *view) {
    json_begin_array(view->out, "tags");
    view->ops->tag_keys(view->snapshot, &view->page, put_tag_key);
    view_end_page(view);
}
