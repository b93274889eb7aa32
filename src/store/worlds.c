/* Questions about a run's worlds, and about one episode of one of them. */
#include "store/attachments.h"
#include "store/episodes.h"
#include "store/page.h"
#include "store/tally.h"

#include <inttypes.h>

static bool passes(const struct query *query, const struct tally *tally) {
    return (query->status == QUERY_ABSENT || query->status == tally->status) &&
           (query->flag == QUERY_ABSENT || tally->seen_flags & FLAG_BIT(query->flag));
}

static bool any_can_pass(const struct query *query, const struct run *run) {
    return (query->status == QUERY_ABSENT || run->world_counts[query->status]) &&
           (query->flag == QUERY_ABSENT || run->seen_flags & FLAG_BIT(query->flag));
}

static void list_worlds(struct page *page, struct view *view, const struct query *query) {
    struct tally_block block = {0};
    for (int64_t index = page->cursor; index < view->run.worlds; index++) {
        if (index >= block.first + block.count) {
            tally_block_load(view->db, &view->run, (uint32_t)index, &block);
        }
        if (!passes(query, &block.tallies[index - block.first])) {
            continue;
        }
        if (!page_take(page, index + 1)) {
            return;
        }
        struct world *world = view_current_world(view, index);
        json_begin_object(page->out, NULL);
        world_put_json(page->out, (uint32_t)index, world, &view->names);
        json_end_object(page->out);
        world_free(world);
    }
}

void ask_worlds(struct db *db, const struct query *query, struct buf *out) {
    struct view view;
    if (!view_open(&view, db, query->run)) {
        return;
    }
    struct page page = page_begin(out, "worlds", query);
    if (any_can_pass(query, &view.run)) {
        list_worlds(&page, &view, query);
    }
    page_end(&page);
    view_close(&view);
}

void ask_grid(struct db *db, const struct query *query, struct buf *out) {
    static const char *const keys[] = {"status", "worst_status", "ever_status"};
    struct buf letters[COUNT_OF(keys)] = {0};
    struct run run;
    run_require(db, query->run, &run);
    for (uint32_t first = 0; first < run.worlds; first += TALLY_BLOCK_WORLDS) {
        struct tally_block block;
        tally_block_load(db, &run, first, &block);
        for (uint32_t i = 0; i < block.count; i++) {
            const struct tally *tally = &block.tallies[i];
            enum status worst = tally->status ? flags_status(tally->seen_flags) : STATUS_UNKNOWN;
            buf_put(&letters[0], status_names[tally->status], 1);
            buf_put(&letters[1], status_names[worst], 1);
            buf_put(&letters[2], status_names[tally->ever_status], 1);
        }
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_put_string(out, keys[i], buf_text(&letters[i]));
        out->failed |= letters[i].failed;
        buf_free(&letters[i]);
    }
}

typedef void episode_writer(struct buf *out, struct view *view, uint32_t world,
                            const struct episode *episode);

static void put_episode(struct view *view, int64_t world, int64_t number, episode_writer *write,
                        struct buf *out) {
    struct episode episode;
    if (episode_require(view, world, number, &episode)) {
        write(out, view, (uint32_t)world, &episode);
    }
    world_free(episode.world);
}

void ask_world(struct db *db, const struct query *query, struct buf *out) {
    struct view view;
    if (view_open(&view, db, query->run)) {
        put_episode(&view, query->world, query->episode, episode_put_json, out);
        view_close(&view);
    }
}

static void put_timeline(struct buf *out, struct view *view, uint32_t world,
                         const struct episode *episode) {
    if (episode->world) {
        world_put_timeline_json(out, episode->world, &view->names);
        return;
    }
    json_put_integer(out, "world", world);
    json_put_integer(out, "episode", 0);
    json_put_raw(out, "points", "[]");
    json_put_null(out, "warn_m");
    json_put_null(out, "limit_m");
    json_put_null(out, "hard_depth_m");
}

void ask_timeline(struct db *db, const struct query *query, struct buf *out) {
    struct view view;
    if (view_open(&view, db, query->run)) {
        put_episode(&view, query->world, query->episode, put_timeline, out);
        view_close(&view);
    }
}

static void put_incident(struct buf *out, struct view *view, uint32_t world,
                         const struct episode *episode) {
    struct world_summary summary =
        episode->world ? world_summarize(episode->world) : (struct world_summary){0};
    if (summary.worst_status != STATUS_INVALID) {
        db_fail(view->db, ERROR_NO_INCIDENT,
                "episode %" PRIu64 " of world %" PRIu32 " of run \"%s\" has not failed",
                summary.episode, world, view->run.id);
        return;
    }
    json_put_string(out, "run", view->run.id);
    world_put_incident_json(out, episode->world, &view->names);
    attachments_put_json(out, view->db, &view->run, world, summary.episode);
}

static int64_t latest_failure(struct view *view, int64_t world) {
    if (!view_require_world(view, world)) {
        return QUERY_ABSENT;
    }
    struct tally_block block;
    tally_block_load(view->db, &view->run, (uint32_t)world, &block);
    uint64_t after = block.tallies[world - block.first].after_last_failure;
    if (after == 0) {
        db_fail(view->db, ERROR_NO_INCIDENT, "world %" PRId64 " of run \"%s\" has not failed",
                world, view->run.id);
    }
    return (int64_t)(after - 1);
}

void ask_incident(struct db *db, const struct query *query, struct buf *out) {
    struct view view;
    if (view_open(&view, db, query->run)) {
        int64_t number =
            query->episode == QUERY_ABSENT ? latest_failure(&view, query->world) : query->episode;
        put_episode(&view, query->world, number, put_incident, out);
        view_close(&view);
    }
}
