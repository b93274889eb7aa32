#include "store/write/change_run.h"

#include "store/tables/event_table.h"
#include "store/upkeep/delete_run.h"
#include "store/write/close_run.h"

static void pin(struct db *db, int64_t run, const struct run_change *change) {
    if (db_run(db,
               "INSERT INTO pins VALUES (?1, ?2)"
               " ON CONFLICT DO UPDATE SET note = ?2 WHERE ?2 IS NOT NULL AND note IS NOT ?2",
               DB_INT(run), DB_TEXT(change->note))) {
        event_append(
            db, run,
            &(struct event_row){.type = EVENT_RUN_PINNED, .by = change->by, .note = change->note});
    }
}

static void unpin(struct db *db, int64_t run, const struct run_change *change) {
    if (db_run(db, "DELETE FROM pins WHERE run = ?", DB_INT(run))) {
        event_append(db, run, &(struct event_row){.type = EVENT_RUN_UNPINNED, .by = change->by});
        /* Nothing has held it to the counts while it was pinned. */
        db_run(db, "UPDATE samples SET due = 1 WHERE run = ?", DB_INT(run));
    }
}

bool change_run(struct sqlite_store *store, const struct run_row *run,
                const struct run_change *change, struct error *error) {
    struct db *db = &store->writer;
    /* Since it was looked up, it may have been deleted and its id taken by someone else's. */
    if (db_integer(db, "SELECT key FROM runs WHERE id = ?", DB_TEXT(run->id)) != run->key) {
        db_fail(db, ERROR_NOT_FOUND, "run \"%s\" has just been deleted", run->id);
    }
    if (!db_end(db, error)) {
        return false;
    }
    if (change->action == ACTION_DELETE) {
        return delete_run(store, run->id, change->by, error);
    }
    if (change->action == ACTION_CLOSE) {
        return close_run(store, run, change->by, error);
    }
    if (change->action == ACTION_REOPEN) {
        return reopen_run(store, run->key, error);
    }
    db_run(db, "BEGIN IMMEDIATE");
    if (change->action == ACTION_PIN) {
        pin(db, run->key, change);
    } else {
        unpin(db, run->key, change);
    }
    return db_end(db, error);
}
