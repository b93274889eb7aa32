/* Runs as a whole: their list, one's summary and trend, and the tag keys in use. */
#include "api/views/views.h"

#include "base/clock.h"

#include <math.h>

const char *const run_state_names[RUN_STATE_COUNT] = {"live", "disconnected", "closed", "stale"};

static void put_tag(void *out, const char *key, const char *value) {
    json_put_string(out, key, value);
}

static void put_opening(struct view *view) {
    struct buf *out = view->out;
    struct opening_row opening;
    if (!view->ops->opening(view->snapshot, &view->run, &opening)) {
        return;
    }
    json_put_string(out, "name", opening.name);
    json_begin_object(out, "tags");
    view->ops->tags(view->snapshot, &view->run, out, put_tag);
    json_end_object(out);
    json_put_string(out, "engine", opening.engine);
    json_put_raw(out, "policy", opening.policy);
    json_put_integer(out, "worlds", view->run.worlds);
    json_put_number(out, "dt_s", opening.dt_s > 0 ? opening.dt_s : NAN);
    put_time(out, "opened_at", opening.opened_us);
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
    json_put_integer(out, "seq", (int64_t)run->seq);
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

/* For the caller to free. NULL if the run has not failed, or that episode has been pruned. */
static struct world *load_first_failure(struct view *view) {
    const struct run_row *run = &view->run;
    if (run->failure_world < 0 || !view_load_names(view)) {
        return NULL;
    }
    if (!run->failure_id) {
        return view->ops->world(view->snapshot, run, (uint32_t)run->failure_world);
    }
    struct episode_row episode = {0};
    view->ops->episode(view->snapshot, run->failure_id, &episode);
    return episode.world;
}

static void put_first_failure(struct view *view) {
    struct buf *out = view->out;
    struct world *world = load_first_failure(view);
    if (world && world_summarize(world).worst_status == STATUS_INVALID) {
        json_begin_object(out, "first_failure");
        json_put_integer(out, "world", view->run.failure_world);
        json_put_integer(out, "episode", (int64_t)world_summarize(world).episode);
        world_put_failure_json(out, world, &view->names);
        world_put_problem(out, world, &view->names);
        json_end_object(out);
    } else {
        json_put_null(out, "first_failure");
    }
    world_free(world);
}

static void put_run(struct view *view) {
    struct buf *out = view->out;
    const struct run_row *run = &view->run;
    json_put_string(out, "id", run->id);
    put_opening(view);
    put_time(out, "active_at", run->active_us);
    if (run->state == RUN_CLOSED) {
        put_time(out, "closed_at", run->closed_us);
    } else {
        json_put_null(out, "closed_at");
    }
    json_put_string(out, "state", run_state_names[run_state_now(run, clock_wall_us())]);
    put_totals(out, run);
    put_first_failure(view);
}

void view_run(struct view *view) {
    if (view_find_run(view)) {
        put_run(view);
    }
}

static void put_run_row(void *context, const struct run_row *run) {
    struct view *view = context;
    view->run = *run;
    json_begin_object(view->out, NULL);
    put_run(view);
    view_end_row(view);
}

void view_runs(struct view *view) {
    struct run_filter filter = view_run_filter(view);
    json_begin_array(view->out, "runs");
    view->ops->runs(view->snapshot, &filter, &view->page, put_run_row);
    view_end_page(view);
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

void view_trend(struct view *view) {
    if (!view_find_run(view)) {
        return;
    }
    struct buf *out = view->out;
    struct trend trend;
    view->ops->trend(view->snapshot, &view->run, &trend);
    json_begin_array(out, "buckets");
    uint64_t first = 0;
    for (uint32_t i = 0; i < trend.count; i++) {
        const struct trend_bucket *bucket = &trend.buckets[i];
        json_begin_object(out, NULL);
        json_put_integer(out, "first", (int64_t)first);
        json_put_integer(out, "episodes", (int64_t)bucket->episodes);
        json_put_integer(out, "flagged", (int64_t)bucket->flagged);
        json_put_integer(out, "failed", (int64_t)bucket->failed);
        put_time(out, "ended_at", bucket->ended_us);
        json_end_object(out);
        first += bucket->episodes;
    }
    json_end_array(out);
}
