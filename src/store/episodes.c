#include "store/episodes.h"

#include "store/marks.h"
#include "store/page.h"
#include "store/tally.h"

#include <inttypes.h>

struct episode episode_load(struct view *view, int64_t id) {
    struct rows row = db_query(
        view->db, "SELECT state, ended_us, ended_by FROM episodes WHERE id = ?", DB_INT(id));
    if (!rows_next(row)) {
        return (struct episode){0};
    }
    return (struct episode){.world = view_decode(view, rows_blob(row, 0)),
                            .id = id,
                            .ended_us = rows_integer(row, 1),
                            .ended_by = (uint64_t)rows_integer(row, 2) % ENDED_BY_COUNT};
}

/* Moves to the run's nearest segment, from *segment on in the given order. */
static bool seek_segment(struct view *view, bool newest_first, int64_t *segment) {
    const char *sql = newest_first ? "SELECT segment FROM episodes_by_world"
                                     " WHERE run = ? AND segment <= ? ORDER BY segment DESC"
                                   : "SELECT segment FROM episodes_by_world"
                                     " WHERE run = ? AND segment >= ? ORDER BY segment";
    struct rows row = db_query(view->db, sql, DB_INT(view->run.key), DB_INT(*segment));
    bool found = rows_next(row);
    *segment = found ? rows_integer(row, 0) : 0;
    return found;
}

static int64_t find_id(struct view *view, int64_t world, int64_t number) {
    int64_t id = 0;
    for (int64_t segment = INT64_MAX; !id && seek_segment(view, true, &segment); segment--) {
        id = db_integer(
            view->db,
            "SELECT id FROM episodes_by_world WHERE (run, segment, world, episode) = (?, ?, ?, ?)",
            DB_INT(view->run.key), DB_INT(segment), DB_INT(world), DB_INT(number));
    }
    return id;
}

bool episode_require(struct view *view, int64_t world, int64_t number, struct episode *out) {
    *out = (struct episode){0};
    if (!view_require_world(view, world)) {
        return false;
    }
    out->world = view_current_world(view, world);
    uint64_t current = out->world ? world_summarize(out->world).episode : 0;
    bool is_current = number == QUERY_ABSENT || (uint64_t)number == current;
    bool may_have_ended = !is_current || (number != QUERY_ABSENT && view->run.state == RUN_CLOSED);
    int64_t id = may_have_ended ? find_id(view, world, number) : 0;
    if (id || !is_current) {
        world_free(out->world);
        *out = episode_load(view, id);
    }
    if (!is_current && !out->world) {
        db_fail(view->db, "not_found",
                "world %" PRId64 " of run \"%s\" has no episode %" PRId64 "%s", world, view->run.id,
                number,
                (uint64_t)number < current ? " any more: it was pruned, or lost in a gap" : "");
    }
    return !view->db->failed;
}

void episode_put_json(struct buf *out, struct view *view, uint32_t world,
                      const struct episode *episode) {
    if (episode->id) {
        json_put_integer(out, "id", episode->id);
        page_put_time(out, "ended_at", episode->ended_us);
        json_put_string(out, "ended_by", ended_by_names[episode->ended_by]);
    }
    world_put_json(out, world, episode->world, &view->names);
}

/* False once the page is full. */
static bool take_episode(struct page *page, struct view *view, int64_t id) {
    if (!page_take(page, id)) {
        return false;
    }
    struct episode episode = episode_load(view, id);
    if (episode.world) {
        json_begin_object(page->out, NULL);
        episode_put_json(page->out, view, world_summarize(episode.world).world, &episode);
        json_end_object(page->out);
    }
    world_free(episode.world);
    return true;
}

static bool passes(const struct query *query, uint32_t seen_flags) {
    return (query->flag == QUERY_ABSENT || seen_flags & FLAG_BIT(query->flag)) &&
           (query->worst_status == QUERY_ABSENT || query->worst_status == flags_status(seen_flags));
}

#define IN_SEGMENT                                                                                 \
    "SELECT id, seen_flags FROM episodes_by_world WHERE (run, segment, world) = (?, ?, ?)"

/* `count` is how many the world has ended: no segment need be tried after that many. */
static void list_by_world(struct page *page, struct view *view, const struct query *query,
                          uint64_t count) {
    bool newest_first = query->order == ORDER_NEWEST;
    const char *sql = newest_first ? IN_SEGMENT " AND id < ? ORDER BY episode DESC"
                                   : IN_SEGMENT " AND id > ? ORDER BY episode";
    int64_t start = page_start_id(query);
    int64_t segment = start / EPISODE_SEGMENT_IDS;
    for (; count && seek_segment(view, newest_first, &segment); segment += newest_first ? -1 : 1) {
        struct rows rows = db_query(view->db, sql, DB_INT(view->run.key), DB_INT(segment),
                                    DB_INT(query->world), DB_INT(start));
        for (; count && rows_next(rows); count--) {
            if (passes(query, (uint32_t)rows_integer(rows, 1)) &&
                !take_episode(page, view, rows_integer(rows, 0))) {
                return;
            }
        }
    }
}

/* A bitmap, and about how many episodes it has. */
struct source {
    int kind;
    uint64_t count;
};

static void list_by_marks(struct page *page, struct view *view, const struct query *query,
                          struct source rarer, struct source other) {
    struct mark_scan scan = marks_scan(view->db, view->run.key, rarer.kind, other.kind,
                                       query->order == ORDER_NEWEST, page_start_id(query));
    int64_t id;
    while (marks_next(&scan, &id)) {
        bool wanted =
            query->world == QUERY_ABSENT ||
            query->world ==
                db_integer(view->db, "SELECT world FROM episodes WHERE id = ?", DB_INT(id));
        if (wanted && !take_episode(page, view, id)) {
            return;
        }
    }
}

/* Walks whichever index has the fewest episodes to look at. */
static void list(struct page *page, struct view *view, const struct query *query) {
    const struct run *run = &view->run;
    struct source by_flag = {MARK_EPISODE, run_ended_episodes(run)};
    struct source by_status = by_flag;
    if (query->flag != QUERY_ABSENT) {
        by_flag = (struct source){MARK_FLAG + (int)query->flag, run->flag_counts[query->flag]};
    }
    if (query->worst_status != QUERY_ABSENT) {
        by_status = (struct source){MARK_STATUS + (int)query->worst_status,
                                    run->episode_counts[query->worst_status]};
    }
    struct source rarer = by_flag.count < by_status.count ? by_flag : by_status;
    struct source other = by_flag.count < by_status.count ? by_status : by_flag;
    if (query->world != QUERY_ABSENT) {
        struct tally_block block;
        tally_block_load(view->db, run, (uint32_t)query->world, &block);
        uint64_t count = block.tallies[query->world - block.first].ended_episodes;
        if (count <= rarer.count) {
            list_by_world(page, view, query, count);
            return;
        }
    }
    list_by_marks(page, view, query, rarer, other);
}

void ask_episodes(struct db *db, const struct query *query, struct buf *out) {
    struct view view;
    if (!view_open(&view, db, query->run)) {
        return;
    }
    if (view_require_world(&view, query->world)) {
        struct page page = page_begin(out, "episodes", query);
        list(&page, &view, query);
        page_end(&page);
    }
    view_close(&view);
}
