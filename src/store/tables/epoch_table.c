#include "store/tables/epoch_table.h"

#include "store/tables/run_index.h"

struct store_moment epoch_moment(struct db *db) {
    return (struct store_moment){
        .event = db_integer(db, "SELECT last_event FROM counters"),
        .seq = db_integer(db,
                          "SELECT total(seq) FROM run_index_facets CROSS JOIN progress USING (run)"
                          " WHERE facet = ?",
                          DB_INT(FACET_OF_STATE(RUN_LIVE)))};
}

void epoch_begin(struct db *db, bool will_ship) {
    if (!will_ship && !db_integer(db, "SELECT 1 FROM epochs")) {
        return;
    }
    struct store_moment now = epoch_moment(db);
    db_run(db, "INSERT INTO epochs (epoch, after_event, after_seq) VALUES (random(), ?, ?)",
           DB_INT(now.event), DB_INT(now.seq));
}

void epoch_renumber(struct db *db, int64_t epoch) {
    db_run(db, "UPDATE epochs SET epoch = random() WHERE epoch = ?", DB_INT(epoch));
}

bool epoch_has_passed(struct db *db, int64_t epoch, struct store_moment moment) {
    int64_t number = db_integer(db, "SELECT number FROM epochs WHERE epoch = ?", DB_INT(epoch));
    if (!number) {
        return false;
    }
    struct store_moment end = epoch_moment(db);
    struct rows next =
        db_query(db, "SELECT after_event, after_seq FROM epochs WHERE number > ?", DB_INT(number));
    if (rows_next(next)) {
        end = (struct store_moment){rows_integer(next, 0), rows_integer(next, 1)};
    }
    if (moment.event != end.event) {
        return moment.event < end.event;
    }
    return moment.seq <= end.seq;
}
