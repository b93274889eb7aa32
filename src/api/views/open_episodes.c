/* The episodes of a run or a group that have had a frame and have not ended, by run and world. */
#include "api/views/views.h"

static bool passes(const struct query *query, const struct tally *tally) {
    return tally->status != STATUS_UNKNOWN &&
           (query->worst_status == STORE_ANY || query->worst_status == tally->worst_status) &&
           (query->flag == STORE_ANY || tally->seen_flags & FLAG_BIT(query->flag));
}

static void put_episode(struct view *view, const struct run_row *run, uint32_t index) {
    view->run = *run;
    if (!view_load_names(view)) {
        return;
    }
    struct world *world = view->ops->world(view->snapshot, run, index);
    json_begin_object(view->out, NULL);
    json_put_string(view->out, "run", run->id);
    world_put_json(view->out, index, world, &view->names);
    view_end_row(view);
    world_free(world);
}

/* Writes those that belong on the page, and returns how many the run has in all. */
static int64_t put_run(struct view *view, const struct run_row *run) {
    int64_t count = 0;
    struct tally_block block;
    for (uint32_t first = 0; first < run->worlds; first += block.count) {
        view->ops->tallies(view->snapshot, run, first, &block);
        for (uint32_t i = 0; i < block.count; i++) {
            if (!passes(view->query, &block.tallies[i])) {
                continue;
            }
            count++;
            int64_t cursor = run->key * JUDGE_MAX_WORLDS + first + i;
            if (cursor > view->query->cursor && scan_take(&view->page, cursor)) {
                put_episode(view, run, first + i);
            }
        }
    }
    return count;
}

void view_open_episodes(struct view *view) {
    if (!view_find_runs(view)) {
        return;
    }
    int64_t total = 0;
    json_begin_array(view->out, "episodes");
    for (size_t i = 0; i < view->runs.count; i++) {
        if (view->runs.rows[i].state != RUN_CLOSED) {
            total += put_run(view, &view->runs.rows[i]);
        }
    }
    view_end_page(view);
    json_put_integer(view->out, "total", total);
}
