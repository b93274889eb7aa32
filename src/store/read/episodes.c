/* Reading ended episodes: one by its id or number, or a list through the index that suits it. */
#include "store/read/read.h"

#include "store/tables/episode_table.h"
#include "store/tables/id_bitmaps.h"
#include "store/tables/tally_table.h"

#define IN_SEGMENT " FROM episodes_by_world WHERE slot = ? AND run = ?"
#define SELECT_FAILURES                                                                            \
    "SELECT id, seen_flags FROM episodes INDEXED BY failed_by_world"                               \
    " WHERE status = 3 AND run = ? AND world = ?"
_Static_assert(STATUS_INVALID == 3, "failed_by_world spells it out");

static bool read_episode(struct snapshot *snapshot, int64_t id, struct episode_row *out) {
    struct rows row = db_query(
        db_of(snapshot), "SELECT state, ended_us, ended_by FROM episodes WHERE id = ?", DB_INT(id));
    if (!rows_next(row)) {
        return false;
    }
    *out = (struct episode_row){.id = id,
                                .ended_us = rows_integer(row, 1),
                                .ended_by = (uint64_t)rows_integer(row, 2) % ENDED_BY_COUNT,
                                .world = decode_state(row.db, rows_blob(row, 0))};
    return out->world != NULL;
}

struct world *read_first_failure(struct snapshot *snapshot, const struct run_row *run) {
    if (!run->failure_id) {
        return read_world(snapshot, run, (uint32_t)run->failure_world);
    }
    struct episode_row episode = {0};
    read_episode(snapshot, run->failure_id, &episode);
    return episode.world;
}

/* Moves to the nearest segment in which the run has such a mark, from *segment on in that order. */
static bool seek_segment(struct db *db, int64_t run, int kind, bool newest_first,
                         int64_t *segment) {
    int64_t first = *segment * EPISODE_SEGMENT_IDS;
    int64_t start = newest_first ? first + EPISODE_SEGMENT_IDS : first - 1;
    struct mark_scan marks = marks_scan(db, run, kind, kind, newest_first, start);
    int64_t id = 0;
    bool found = marks_next(&marks, &id);
    *segment = id / EPISODE_SEGMENT_IDS;
    return found;
}

/* Moves to the next segment up to `last` that has the world. Gives its first number there, or -1.
 */
static int64_t first_number_from(struct db *db, int64_t run, uint32_t world, int64_t *segment,
                                 int64_t last) {
    for (; seek_segment(db, run, MARK_EPISODE, false, segment) && *segment <= last; ++*segment) {
        int64_t after = db_integer(db, "SELECT episode + 1" IN_SEGMENT " ORDER BY episode",
                                   DB_INT(episode_slot(*segment, world)), DB_INT(run));
        if (after) {
            return after - 1;
        }
    }
    return -1;
}

/* A binary search over segments, since a world's episodes are numbered in the order of their ids.
 */
int64_t find_episode_id(struct db *db, int64_t run, uint32_t world, int64_t number) {
    int64_t low = 0;
    int64_t high = db_integer(db, "SELECT last_episode FROM counters") / EPISODE_SEGMENT_IDS;
    while (low <= high) {
        int64_t middle = low + (high - low) / 2;
        int64_t segment = middle;
        int64_t first = first_number_from(db, run, world, &segment, high);
        if (first < 0 || first > number) {
            high = middle - 1;
            continue;
        }
        int64_t id = db_integer(db, "SELECT id" IN_SEGMENT " AND episode = ?",
                                DB_INT(episode_slot(segment, world)), DB_INT(run), DB_INT(number));
        if (id) {
            return id;
        }
        low = segment + 1;
    }
    return 0;
}

bool read_episode_by_number(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                            int64_t number, struct episode_row *out) {
    return read_episode(snapshot, find_episode_id(db_of(snapshot), run->key, world, number), out);
}

struct candidate {
    int64_t id;
    const struct run_row *run;
};

/* One run's search for the ids of a page. */
struct listing {
    struct db *db;
    const struct run_row *run;
    struct episode_filter filter;
    int64_t start;
    const struct scan *scan;
    struct buf *page; /* of candidates from all runs so far, in order, with one to spare */
};

/* Puts the id in its place in the page. False if it falls beyond, as the run's later ones will. */
static bool take(const struct listing *list, int64_t id) {
    struct candidate *last = buf_extend(list->page, sizeof *last);
    if (!last) {
        return false;
    }
    const struct candidate *first = (struct candidate *)list->page->data;
    struct candidate *place = last;
    for (; place > first && (id > place[-1].id) == list->scan->newest_first; place--) {
        *place = place[-1];
    }
    *place = (struct candidate){id, list->run};
    if (last - first <= list->scan->rows_left) {
        return true;
    }
    list->page->size -= sizeof *last;
    return place != last;
}

/* The same, for a row of id and seen_flags that has yet to be held to the flag and the status. */
static bool take_if_wanted(const struct listing *list, struct rows row) {
    const struct episode_filter *filter = &list->filter;
    int64_t id = rows_integer(row, 0);
    if (filter->flag != STORE_ANY && !(rows_integer(row, 1) & FLAG_BIT(filter->flag))) {
        return true;
    }
    if (filter->worst_status != STORE_ANY &&
        filter->worst_status !=
            db_integer(list->db, "SELECT status FROM episodes WHERE id = ?", DB_INT(id))) {
        return true;
    }
    return take(list, id);
}

/* Looks only in segments that have the mark, and stops after the world's `count` episodes. */
static void list_by_world(const struct listing *list, int kind, uint64_t count) {
    bool newest_first = list->scan->newest_first;
    const char *sql = "SELECT id, seen_flags" IN_SEGMENT " AND id > ? ORDER BY episode";
    int64_t direction = 1;
    if (newest_first) {
        sql = "SELECT id, seen_flags" IN_SEGMENT " AND id < ? ORDER BY episode DESC";
        direction = -1;
    }
    int64_t segment = list->start / EPISODE_SEGMENT_IDS;
    while (count && seek_segment(list->db, list->run->key, kind, newest_first, &segment)) {
        struct rows rows =
            db_query(list->db, sql, DB_INT(episode_slot(segment, list->filter.world)),
                     DB_INT(list->run->key), DB_INT(list->start));
        for (; count && rows_next(rows); count--) {
            if (!take_if_wanted(list, rows)) {
                return;
            }
        }
        segment += direction;
    }
}

static void list_failures(struct listing *list) {
    const char *sql = list->scan->newest_first ? SELECT_FAILURES " AND id < ? ORDER BY id DESC"
                                               : SELECT_FAILURES " AND id > ? ORDER BY id";
    struct rows rows = db_query(list->db, sql, DB_INT(list->run->key), DB_INT(list->filter.world),
                                DB_INT(list->start));
    /* Every row of this index has that status, so none need be looked up. */
    if (list->filter.worst_status == STATUS_INVALID) {
        list->filter.worst_status = STORE_ANY;
    }
    while (rows_next(rows) && take_if_wanted(list, rows)) {
    }
}

static void list_by_marks(const struct listing *list, int rarer, int other) {
    struct mark_scan marks =
        marks_scan(list->db, list->run->key, rarer, other, list->scan->newest_first, list->start);
    int64_t world = list->filter.world;
    int64_t id;
    while (marks_next(&marks, &id)) {
        if (world != STORE_ANY &&
            world != db_integer(list->db, "SELECT world FROM episodes WHERE id = ?", DB_INT(id))) {
            continue;
        }
        if (!take(list, id)) {
            return;
        }
    }
}

/* A bitmap, and about how many episodes it has. */
struct bitmap {
    int kind;
    uint64_t count;
};

/* Walks whichever index has the fewest episodes to look at. */
static void list_run(struct listing list) {
    const struct run_row *run = list.run;
    const struct episode_filter *filter = &list.filter;
    struct bitmap rarer = {MARK_EPISODE, run_ended_episodes(run)};
    struct bitmap other = rarer;
    if (filter->worst_status != STORE_ANY) {
        rarer = (struct bitmap){MARK_STATUS + (int)filter->worst_status,
                                run->episode_counts[filter->worst_status]};
    }
    if (filter->flag != STORE_ANY) {
        other = (struct bitmap){MARK_FLAG + (int)filter->flag, run->flag_counts[filter->flag]};
    }
    if (other.count < rarer.count) {
        struct bitmap common = rarer;
        rarer = other;
        other = common;
    }
    if (filter->world != STORE_ANY) {
        struct tally_block block;
        tally_block_load(list.db, run, (uint32_t)filter->world, &block);
        const struct tally *tally = &block.tallies[filter->world - block.first];
        if (wants_only_failures(filter) && tally->failed_episodes <= rarer.count) {
            list_failures(&list);
            return;
        }
        if (tally->ended_episodes <= rarer.count) {
            list_by_world(&list, rarer.kind, tally->ended_episodes);
            return;
        }
    }
    list_by_marks(&list, rarer.kind, other.kind);
}

void read_episodes(struct snapshot *snapshot, struct run_list runs,
                   const struct episode_filter *filter, struct scan *scan,
                   void (*visit)(void *, const struct episode_row *)) {
    assert(filter->flag < FLAG_CAPACITY && filter->worst_status < STATUS_COUNT);
    struct db *db = db_of(snapshot);
    struct buf page = {0};
    for (size_t i = 0; i < runs.count; i++) {
        /* In the scan's order, so that runs which followed one another displace nothing. */
        const struct run_row *run = &runs.rows[scan->newest_first ? runs.count - 1 - i : i];
        if (filter->world < run->worlds) {
            list_run((struct listing){db, run, *filter, scan_start(scan), scan, &page});
        }
    }
    if (page.failed) {
        db_no_memory(db);
    }
    const struct candidate *candidates = (struct candidate *)page.data;
    for (size_t i = 0; i < page.size / sizeof *candidates && scan_take(scan, candidates[i].id);
         i++) {
        struct episode_row episode;
        if (read_episode(snapshot, candidates[i].id, &episode)) {
            episode.run = candidates[i].run;
            visit(scan->context, &episode);
            world_free(episode.world);
        }
    }
    buf_free(&page);
}

struct kept_row read_kept(struct snapshot *snapshot, const struct run_row *run) {
    struct kept_row all = {0};
    struct rows rows = db_query(
        db_of(snapshot), "SELECT kind, kept, reasons FROM samples WHERE run = ?", DB_INT(run->key));
    while (rows_next(rows)) {
        all.episodes += (uint64_t)rows_integer(rows, 1);
        if (rows_integer(rows, 0) != KIND_NEVER_FAILED) {
            all.failed += (uint64_t)rows_integer(rows, 1);
        }
        all.reasons |= (uint32_t)rows_integer(rows, 2);
    }
    return all;
}
