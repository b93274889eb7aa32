#include "store/tables/event_table.h"

#include "base/clock.h"
#include "store/tables/id_bitmaps.h"

void event_append(struct db *db, int64_t run_key, const struct event_row *event) {
    db_run(db, "UPDATE counters SET last_event = last_event + 1");
    int64_t id = db_integer(db, "SELECT last_event FROM counters");
    db_run(db,
           "INSERT INTO events (id, run, at_us, type, actor, note, run_id)"
           " VALUES (?, ?, ?, ?, ?, ?, ?)",
           DB_INT(id), DB_INT(run_key), DB_INT(clock_wall_us()), DB_INT(event->type),
           DB_TEXT(event->by), DB_TEXT(event->note), DB_TEXT(event->run));
    if (run_key) {
        struct marker marker = {.db = db};
        marker_put_event(&marker, run_key, id);
        marker_flush(&marker);
    }
}
