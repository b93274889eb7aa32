/* Lists of ended episodes, and one episode, ended or not, as a World, a timeline or an incident. */
#include "api/views/views.h"

#include <assert.h>
#include <inttypes.h>

/* Here an episode that is still going has the id 0, and a NULL world if it has had no frame. */
typedef void episode_writer(struct view *view, const struct episode_row *episode);

static void put_ending(struct view *view, const struct episode_row *episode) {
    struct buf *out = view->out;
    assert(episode->ended_by < ENDED_BY_COUNT);
    json_put_integer(out, "id", episode->id);
    json_put_string(out, "run", view->run.id);
    put_host(out, &view->run);
    put_time(out, "ended_at", episode->ended_us);
    json_put_string(out, "ended_by", ended_by_names[episode->ended_by]);
}

static void put_episode_row(void *context, const struct episode_row *episode) {
    struct view *view = context;
    if (!view->policy || view->run.key != episode->run->key) {
        view->run = *episode->run;
        if (!view_load_names(view)) {
            return;
        }
    }
    json_begin_object(view->out, NULL);
    put_ending(view, episode);
    world_put_json(view->out, world_summarize(episode->world).world, episode->world, &view->names);
    view_end_row(view);
}

void view_episodes(struct view *view) {
    if (!view_find_runs(view)) {
        return;
    }
    const struct query *query = view->query;
    struct episode_filter filter = {query->world, query->flag, query->worst_status};
    json_begin_array(view->out, "episodes");
    view->ops->episodes(view->snapshot, view->runs, &filter, &view->page, put_episode_row);
    view_end_page(view);
    put_sample(view, wants_only_failures(&filter));
}

/* Writes that episode of the query's world, or its current one for STORE_ANY. */
static void put_episode(struct view *view, int64_t number, episode_writer *write) {
    const struct run_row *run = &view->run;
    uint32_t world = (uint32_t)view->query->world;
    struct episode_row current = {.world = view->ops->world(view->snapshot, run, world)};
    uint64_t current_number = 0;
    if (current.world) {
        current_number = world_summarize(current.world).episode;
    }
    bool is_current = number == STORE_ANY || (uint64_t)number == current_number;
    /* Closing a run ends its worlds' current episodes, and leaves them current too. */
    bool may_have_ended = !is_current || (number != STORE_ANY && run->state == RUN_CLOSED);
    struct episode_row ended;
    if (may_have_ended && view->ops->find_episode(view->snapshot, run, world, number, &ended)) {
        write(view, &ended);
        world_free(ended.world);
    } else if (is_current) {
        write(view, &current);
    } else if ((uint64_t)number < current_number) {
        fail_as_not_kept(view, world, number);
    } else {
        view_fail(view, ERROR_NOT_FOUND, "world %" PRIu32 " of run \"%s\" has no episode %" PRId64,
                  world, run->id, number);
    }
    world_free(current.world);
}

static void put_world(struct view *view, const struct episode_row *episode) {
    if (episode->id) {
        put_ending(view, episode);
    }
    world_put_json(view->out, (uint32_t)view->query->world, episode->world, &view->names);
    if (view->query->episode != STORE_ANY) {
        put_clips(view, (uint64_t)view->query->episode);
    }
}

void view_world(struct view *view) {
    if (view_open_run(view)) {
        put_episode(view, view->query->episode, put_world);
    }
}

static void put_timeline(struct view *view, const struct episode_row *episode) {
    struct buf *out = view->out;
    if (episode->world) {
        world_put_timeline_json(out, episode->world, &view->names);
        return;
    }
    json_put_integer(out, "world", view->query->world);
    json_put_integer(out, "episode", 0);
    json_put_integer(out, "stretch_s", 0);
    json_put_raw(out, "points", "[]");
    json_put_null(out, "warn_m");
    json_put_null(out, "limit_m");
    json_put_null(out, "hard_depth_m");
}

void view_timeline(struct view *view) {
    if (view_open_run(view)) {
        put_episode(view, view->query->episode, put_timeline);
    }
}

static void put_incident(struct view *view, const struct episode_row *episode) {
    struct world_summary summary = {0};
    if (episode->world) {
        summary = world_summarize(episode->world);
    }
    if (summary.worst_status != STATUS_INVALID) {
        view_fail(view, ERROR_NO_INCIDENT,
                  "episode %" PRIu64 " of world %" PRId64 " of run \"%s\" has not failed",
                  summary.episode, view->query->world, view->run.id);
        return;
    }
    json_put_string(view->out, "run", view->run.id);
    world_put_incident_json(view->out, episode->world, &view->names);
    put_attachments(view, summary.episode);
    put_clips(view, summary.episode);
}

void view_incident(struct view *view) {
    if (!view_open_run(view)) {
        return;
    }
    int64_t world = view->query->world;
    int64_t number = view->query->episode;
    if (number == STORE_ANY) {
        struct tally_block block;
        view->ops->tallies(view->snapshot, &view->run, (uint32_t)world, &block);
        uint64_t after_last_failure = block.tallies[world - block.first].after_last_failure;
        if (after_last_failure == 0) {
            view_fail(view, ERROR_NO_INCIDENT, "world %" PRId64 " of run \"%s\" has not failed",
                      world, view->run.id);
            return;
        }
        number = (int64_t)(after_last_failure - 1);
    }
    put_episode(view, number, put_incident);
}
