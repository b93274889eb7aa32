/* Reading the event log: all of it in order, or one run's through its bitmap. */
#include "store/read/read.h"

#include "store/tables/id_bitmaps.h"

/* A deleted run has no id, and its events are hidden until they are purged. */
#define SELECT_EVENTS                                                                              \
    "SELECT e.id, at_us, coalesce(r.id, run_id), type, world, episode, flag, t_s, actor, note"     \
    " FROM events e LEFT JOIN runs r ON r.key = e.run WHERE coalesce(r.id, run_id) IS NOT NULL"

/* False once the scan is over. */
static bool take_next(struct rows rows, struct scan *scan,
                      void (*visit)(void *, const struct event_row *)) {
    if (!rows_next(rows) || !scan_take(scan, rows_integer(rows, 0))) {
        return false;
    }
    struct event_row event = {.id = scan->cursor,
                              .at_us = rows_integer(rows, 1),
                              .run = rows_text(rows, 2),
                              .type = (uint64_t)rows_integer(rows, 3) % EVENT_TYPE_COUNT,
                              .world = rows_integer(rows, 4),
                              .episode = rows_integer(rows, 5),
                              .flag = (uint32_t)rows_integer(rows, 6),
                              .t_s = rows_real(rows, 7),
                              .by = rows_text(rows, 8),
                              .note = rows_text(rows, 9)};
    visit(scan->context, &event);
    return true;
}

void read_events(struct snapshot *snapshot, int64_t run_key, struct scan *scan,
                 void (*visit)(void *, const struct event_row *)) {
    struct db *db = db_of(snapshot);
    if (run_key == STORE_ANY) {
        const char *sql = scan->newest_first ? SELECT_EVENTS " AND e.id < ? ORDER BY e.id DESC"
                                             : SELECT_EVENTS " AND e.id > ? ORDER BY e.id";
        struct rows rows = db_query(db, sql, DB_INT(scan_start(scan)));
        while (take_next(rows, scan, visit)) {
        }
        return;
    }
    struct mark_scan marks =
        marks_scan(db, run_key, MARK_EVENT, MARK_EVENT, scan->newest_first, scan_start(scan));
    int64_t id;
    while (marks_next(&marks, &id)) {
        if (!take_next(db_query(db, SELECT_EVENTS " AND e.id = ?", DB_INT(id)), scan, visit)) {
            return;
        }
    }
}

int64_t read_last_event(struct snapshot *snapshot) {
    return db_integer(db_of(snapshot), "SELECT last_event FROM counters");
}
