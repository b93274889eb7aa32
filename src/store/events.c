#include "store/events.h"

#include "store/marks.h"
#include "store/page.h"
#include "store/run.h"

#include <inttypes.h>

/* All that a slow reader of the stream can hold in the daemon. */
#define EVENTS_AT_A_TIME 256

static const char *const type_names[EVENT_TYPE_COUNT] = {"run_opened", "run_disconnected",
                                                         "run_closed", "flag"};

#define SELECT_EVENTS                                                                              \
    "SELECT e.id, at_us, r.id, type, world, episode, flag, t_s FROM events e CROSS JOIN runs r"    \
    " WHERE r.key = e.run AND r.id IS NOT NULL"

struct event_scan {
    struct db *db;
    bool one_run;
    struct mark_scan marks;
    struct rows row;
};

static struct event_scan scan_events(struct db *db, int64_t run, bool newest_first, int64_t start) {
    struct event_scan scan = {.db = db, .one_run = run != QUERY_ABSENT};
    if (scan.one_run) {
        scan.marks = marks_scan(db, run, MARK_EVENT, MARK_EVENT, newest_first, start);
    } else {
        scan.row = db_query(db,
                            newest_first ? SELECT_EVENTS " AND e.id < ? ORDER BY e.id DESC"
                                         : SELECT_EVENTS " AND e.id > ? ORDER BY e.id",
                            DB_INT(start));
    }
    return scan;
}

static bool next_event(struct event_scan *scan) {
    if (scan->one_run) {
        int64_t id;
        if (!marks_next(&scan->marks, &id)) {
            return false;
        }
        scan->row = db_query(scan->db, SELECT_EVENTS " AND e.id = ?", DB_INT(id));
    }
    return rows_next(scan->row);
}

static void put_event(struct buf *out, struct rows row) {
    uint64_t type = (uint64_t)rows_integer(row, 3) % EVENT_TYPE_COUNT;
    json_begin_object(out, NULL);
    json_put_integer(out, "id", rows_integer(row, 0));
    page_put_time(out, "at", rows_integer(row, 1));
    json_put_string(out, "run", rows_text(row, 2));
    json_put_string(out, "type", type_names[type]);
    if (type == EVENT_FLAG) {
        json_put_integer(out, "world", rows_integer(row, 4));
        json_put_integer(out, "episode", rows_integer(row, 5));
        json_put_string(out, "flag", flag_names[(uint64_t)rows_integer(row, 6) % FLAG_COUNT]);
        json_put_number(out, "t_s", rows_real(row, 7));
    }
    json_end_object(out);
}

static int64_t run_filter(struct db *db, const struct query *query) {
    struct run run;
    return query->run && run_require(db, query->run, &run) ? run.key : QUERY_ABSENT;
}

/* A cursor from before a restore may lie beyond the present, and would hide what comes next. */
static int64_t at_most_present(struct db *db, int64_t cursor) {
    int64_t present = db_integer(db, "SELECT last_event FROM counters");
    return cursor < present ? cursor : present;
}

void ask_events(struct db *db, const struct query *query, struct buf *out) {
    bool newest_first = query->order == ORDER_NEWEST;
    struct page page = page_begin(out, "events", query);
    if (!newest_first) {
        page.cursor = at_most_present(db, page.cursor);
    }
    struct event_scan scan =
        scan_events(db, run_filter(db, query), newest_first, page_start_id(query));
    while (next_event(&scan) && page_take(&page, rows_integer(scan.row, 0))) {
        put_event(out, scan.row);
    }
    page.more = true;
    page_end(&page);
}

bool store_follow(struct store *store, const struct query *query, struct store_follower *out,
                  struct error *error) {
    struct db *db = store_begin_read(store, READER_FOR_HTTP);
    int64_t cursor = query->cursor == QUERY_ABSENT ? INT64_MAX : query->cursor;
    *out = (struct store_follower){run_filter(db, query), at_most_present(db, cursor)};
    return store_end_read(store, db, error);
}

bool store_next_events(struct store *store, struct store_follower *follower, struct buf *out,
                       struct error *error) {
    struct db *db = store_begin_read(store, READER_FOR_HTTP);
    struct event_scan scan = scan_events(db, follower->run, false, follower->last_id);
    for (int count = 0; count < EVENTS_AT_A_TIME && next_event(&scan); count++) {
        follower->last_id = rows_integer(scan.row, 0);
        buf_printf(out, "id: %" PRId64 "\ndata: ", follower->last_id);
        put_event(out, scan.row);
        buf_puts(out, "\n\n");
    }
    if (out->failed) {
        db_no_memory(db);
    }
    return store_end_read(store, db, error);
}
