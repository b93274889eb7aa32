#include "store/upkeep/delete_run.h"

#include "store/sqlite/damage.h"
#include "store/tables/episode_table.h"
#include "store/tables/event_table.h"
#include "store/tables/group_table.h"
#include "store/tables/id_bitmaps.h"
#include "store/tables/run_table.h"
#include "store/write/attachments.h"

/* These keep a step short enough that a commit hardly waits for it. */
#define ROWS_PER_STEP 4096
#define ATTACHED_EPISODES_PER_STEP 256

bool delete_run(struct sqlite_store *store, const char *id, const char *by, struct error *error) {
    struct db *db = &store->writer;
    struct run_row run;
    db_run(db, "BEGIN IMMEDIATE");
    if (!run_find(db, id, &run)) {
        db_fail(db, ERROR_NOT_FOUND, "no run has the id \"%s\"", id);
    } else if (run_is_pinned(db, run.key)) {
        run_refuse_pinned(id, &db->error);
    } else if (!store_hold_claims(store, id) && !store->activity.failing) {
        /* While commits fail it may go, or the run that has filled the disk could never be ended.
         */
        run_refuse_connected(id, &db->error);
    }
    event_append(db, 0, &(struct event_row){.type = EVENT_RUN_DELETED, .run = id, .by = by});
    group_leave(db, run.key);
    db_run(db, "UPDATE runs SET id = NULL, name = NULL WHERE key = ?", DB_INT(run.key));
    db_run(db, "DELETE FROM progress WHERE run = ?", DB_INT(run.key));
    db_run(db, "DELETE FROM tags WHERE run = ?", DB_INT(run.key));
    bool ok = db_end(db, error);
    if (ok) {
        struct error reason;
        error_set(&reason, ERROR_NOT_FOUND, "run %s has been deleted", id);
        store_refuse_journals(store, id, &reason);
        damage_forget(store, run.key);
    }
    store_allow_claims(store);
    return ok;
}

void purge_event(struct db *db, int64_t id) {
    db_run(db, "DELETE FROM events WHERE id = ?", DB_INT(id));
}

void purge_episode(struct db *db, int64_t id) {
    struct rows row =
        db_query(db, "SELECT world, run, episode FROM episodes WHERE id = ?", DB_INT(id));
    if (rows_next(row)) {
        db_run(db, "DELETE FROM episodes_by_world WHERE slot = ? AND run = ? AND episode = ?",
               DB_INT(episode_slot(id / EPISODE_SEGMENT_IDS, rows_integer(row, 0))),
               DB_INT(rows_integer(row, 1)), DB_INT(rows_integer(row, 2)));
        rows_finish(row);
        db_run(db, "DELETE FROM episodes WHERE id = ?", DB_INT(id));
    }
}

/* Each of the next three removes some rows of a deleted run, and returns whether any are left. */

static bool purge_marked(struct db *db, int64_t run, int kind,
                         void (*remove)(struct db *, int64_t)) {
    struct mark_scan scan = marks_scan(db, run, kind, kind, false, 0);
    bool more = true;
    int64_t id;
    /* It stops only between words, since their marks are deleted a whole word at a time. */
    for (int count = 0; count < db_step_size(db, ROWS_PER_STEP) || scan.bits; count++) {
        more = marks_next(&scan, &id);
        if (!more) {
            break;
        }
        remove(db, id);
    }
    db_run(db, "DELETE FROM marks WHERE run = ? AND kind = ? AND word <= ?", DB_INT(run),
           DB_INT(kind), DB_INT(scan.word));
    return more;
}

static bool purge_attachments(struct db *db, int64_t run) {
    for (int count = 0; count < db_step_size(db, ATTACHED_EPISODES_PER_STEP); count++) {
        struct rows row =
            db_query(db, "SELECT world, episode FROM attachments WHERE run = ?", DB_INT(run));
        if (!rows_next(row)) {
            return false;
        }
        attachments_remove(db, run, rows_integer(row, 0), rows_integer(row, 1));
    }
    return true;
}

#define DELETE_SOME(table, key, of_run)                                                            \
    "DELETE FROM " table " WHERE (" key ") IN"                                                     \
    " (SELECT " key " FROM " table " WHERE " of_run " LIMIT ?2)"
#define OF_RUNS_WORLDS "key >= ?1 << 20 AND key < (?1 + 1) << 20"
_Static_assert(JUDGE_MAX_WORLDS == 1 << 20, "stored keys depend on it");

static bool purge_tables(struct db *db, int64_t run) {
    static const char *const deletes[] = {
        DELETE_SOME("findings", "rowid", "run = ?1"),
        DELETE_SOME("marks", "run, kind, word", "run = ?1"),
        DELETE_SOME("causes", "run, kind", "run = ?1"),
        DELETE_SOME("samples", "run, kind", "run = ?1"),
        DELETE_SOME("pairs", "run, pair", "run = ?1"),
        DELETE_SOME("parts", "run, number", "run = ?1"),
        DELETE_SOME("series", "rowid", "run = ?1"),
        DELETE_SOME("reopenable", "run", "run = ?1"),
        DELETE_SOME("reopenable_series", "rowid", "run = ?1"),
        DELETE_SOME("trends", "run", "run = ?1"),
        DELETE_SOME("worlds", "key", OF_RUNS_WORLDS),
        DELETE_SOME("tallies", "key", OF_RUNS_WORLDS),
    };
    int rows_left = db_step_size(db, ROWS_PER_STEP);
    for (size_t i = 0; i < COUNT_OF(deletes) && rows_left > 0; i++) {
        rows_left -= db_run(db, deletes[i], DB_INT(run), DB_INT(rows_left));
    }
    return rows_left == 0;
}

void purge_run(struct db *db, int64_t run) {
    if (purge_marked(db, run, MARK_EVENT, purge_event)) {
        return;
    }
    if (purge_marked(db, run, MARK_EPISODE, purge_episode)) {
        return;
    }
    if (purge_attachments(db, run)) {
        return;
    }
    if (!purge_tables(db, run)) {
        db_run(db, "DELETE FROM runs WHERE key = ?", DB_INT(run));
    }
}
