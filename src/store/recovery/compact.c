/* Writing a store again without its free pages, for `compact` and for backups. */
#include "store/recovery/offline.h"
#include "store/recovery/schema.h"

#include <stdio.h>
#include <unistd.h>

bool partial_drop_deleted(struct db *db, bool *dropped, struct error *error) {
    struct schema *schema = schema_of(db, error);
    if (!schema) {
        return false;
    }
    /* The file is verified next, so if it is kept these notes are out of date. */
    if (db_integer(db, "SELECT 1 FROM sqlite_schema WHERE name = 'damage'")) {
        db_run(db, "DELETE FROM damage");
    }
    *dropped = schema_drop_deleted(schema, db);
    /* The index of text keeps what was deleted from it until its parts are merged. */
    if (db_integer(db, "SELECT 1 FROM sqlite_schema WHERE name = 'run_index_texts'")) {
        db_run(db, "INSERT INTO run_index_texts (run_index_texts) VALUES ('optimize')");
    }
    schema_free(schema);
    return db_end(db, error);
}

/* The source is only read, so runs that were deleted but not yet purged are dropped afterwards. */
static bool drop_leftovers(const char *partial, struct error *error) {
    struct db db = {0};
    bool dropped = false;
    bool ok = partial_open(&db, partial, error) && partial_drop_deleted(&db, &dropped, error);
    if (ok && dropped) {
        db_exec(&db, "PRAGMA temp_store = FILE; VACUUM");
        ok = db_end(&db, error);
    }
    db_close(&db);
    return ok;
}

bool partial_fill_compactly(const char *partial, struct db *db, struct store_report *report,
                            struct error *error) {
    report_watch(report, db);
    report->stage = "Step 1 of 2, copying";
    db_run(db, "VACUUM INTO ?", DB_TEXT(partial));
    if (!db_end(db, error) || !drop_leftovers(partial, error)) {
        return false;
    }
    report->stage = "Step 2 of 2, verifying the new store";
    return partial_verify(partial, report, error);
}

/*
 * A log that stayed beside the new file would be taken for its own. So it is first moved into the
 * old file, which keeps the store whole at every moment.
 */
static bool retire_log(struct old_file *source, struct error *error) {
    db_close(&source->db);
    if (!db_open(&source->db, source->path, SQLITE_OPEN_READWRITE, NULL, error)) {
        return false;
    }
    db_exec(&source->db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA wal_checkpoint(TRUNCATE)");
    bool ok = db_end(&source->db, error);
    db_close(&source->db);
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s-wal", source->path);
    if (ok && access(path, F_OK) == 0) {
        return error_set(error, ERROR_IN_USE, "another program has it open");
    }
    snprintf(path, sizeof path, "%s-shm", source->path);
    if (ok) {
        unlink(path);
    }
    return ok;
}

static bool compact(struct old_file *source, const char *out, struct store_report *report,
                    struct error *error) {
    char partial[PATH_MAX];
    const char *target = out ? out : source->path;
    if (!old_file_connect(source, error) || !partial_create(partial, target, source, error)) {
        return false;
    }
    bool ok = partial_fill_compactly(partial, &source->db, report, error);
    if (ok && !out) {
        ok = retire_log(source, error);
    }
    if (ok && partial_publish(partial, target, error)) {
        return true;
    }
    partial_remove(partial);
    return false;
}

bool store_compact(const char *path, const char *out, struct store_report *report,
                   struct error *error) {
    struct old_file source;
    bool ok = old_file_open(&source, path, out ? OLD_FILE_AT_REST : OLD_FILE_ALONE, error);
    if (ok) {
        report->size_before_bytes = source.size_bytes;
        ok = compact(&source, out, report, error);
    }
    old_file_close(&source);
    return ok;
}
