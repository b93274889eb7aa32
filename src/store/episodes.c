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

/* Moves to the nearest segment with such a mark of the run, from *segment on in the given order. */
static bool seek_segment(struct view *view, int kind, bool newest_first, int64_t *segment) {
    int64_t first = *segment * EPISODE_SEGMENT_IDS;
    struct mark_scan scan = marks_scan(view->db, view->run.key, kind, kind, newest_first,
                                       newest_first ? first + EPISODE_SEGMENT_IDS : first - 1);
    int64_t id = 0;
    bool found = marks_next(&scan, &id);
    *segment = id / EPISODE_SEGMENT_IDS;
    return found;
}

#define IN_SEGMENT " FROM episodes_by_world WHERE slot = ? AND run = ?"

/* A binary search, since a world's episodes are numbered in the order of their ids. */
static int64_t find_id(struct view *view, int64_t world, int64_t number) {
    struct db *db = view->db;
    int64_t low = 0;
    int64_t high = db_integer(db, "SELECT last_episode FROM counters") / EPISODE_SEGMENT_IDS;
    while (low <= high) {
        int64_t middle = low + (high - low) / 2;
        int64_t segment = middle;
        int64_t first = 0; /* one more than the world's first number in the segment */
        while (seek_segment(view, MARK_EPISODE, false, &segment) && segment <= high &&
               !(first = db_integer(db, "SELECT episode + 1" IN_SEGMENT " ORDER BY episode",
                                    DB_INT(episode_slot(segment, world)), DB_INT(view->run.key)))) {
            segment++;
        }
        if (!first || first - 1 > number) {
            high = middle - 1;
            continue;
        }
        int64_t id =
            db_integer(db, "SELECT id" IN_SEGMENT " AND episode = ?",
                       DB_INT(episode_slot(segment, world)), DB_INT(view->run.key), DB_INT(number));
        if (id) {
            return id;
        }
        low = segment + 1;
    }
    return 0;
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
        db_fail(view->db, ERROR_NOT_FOUND,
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

/* Tries only segments that have the mark, and none after the `count` episodes that the world has.
 */
static void list_by_world(struct page *page, struct view *view, const struct query *query, int kind,
                          uint64_t count) {
    bool newest_first = query->order == ORDER_NEWEST;
    const char *sql = newest_first
                          ? "SELECT id, seen_flags" IN_SEGMENT " AND id < ? ORDER BY episode DESC"
                          : "SELECT id, seen_flags" IN_SEGMENT " AND id > ? ORDER BY episode";
    int64_t start = page_start_id(query);
    int64_t segment = start / EPISODE_SEGMENT_IDS;
    while (count && seek_segment(view, kind, newest_first, &segment)) {
        struct rows rows = db_query(view->db, sql, DB_INT(episode_slot(segment, query->world)),
                                    DB_INT(view->run.key), DB_INT(start));
        for (; count && rows_next(rows); count--) {
            if (passes(query, (uint32_t)rows_integer(rows, 1)) &&
                !take_episode(page, view, rows_integer(rows, 0))) {
                return;
            }
        }
        segment += newest_first ? -1 : 1;
    }
}

#define SELECT_FAILURES                                                                            \
    "SELECT id, seen_flags FROM episodes INDEXED BY failures_by_world"                             \
    " WHERE seen_flags & 562 AND run = ? AND world = ?"
_Static_assert(FLAGS_INVALID == 562, "failures_by_world spells it out");

static bool wants_only_failures(const struct query *query) {
    return query->worst_status == STATUS_INVALID ||
           (query->flag != QUERY_ABSENT && FLAG_BIT(query->flag) & FLAGS_INVALID);
}

static void list_failures(struct page *page, struct view *view, const struct query *query) {
    const char *sql = query->order == ORDER_NEWEST ? SELECT_FAILURES " AND id < ? ORDER BY id DESC"
                                                   : SELECT_FAILURES " AND id > ? ORDER BY id";
    struct rows rows = db_query(view->db, sql, DB_INT(view->run.key), DB_INT(query->world),
                                DB_INT(page_start_id(query)));
    while (rows_next(rows)) {
        if (passes(query, (uint32_t)rows_integer(rows, 1)) &&
            !take_episode(page, view, rows_integer(rows, 0))) {
            return;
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
        const struct tally *tally = &block.tallies[query->world - block.first];
        if (wants_only_failures(query) && tally->failed_episodes <= rarer.count) {
            list_failures(page, view, query);
            return;
        }
        if (tally->ended_episodes <= rarer.count) {
            list_by_world(page, view, query, rarer.kind, tally->ended_episodes);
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
