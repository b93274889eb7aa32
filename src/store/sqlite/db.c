#include "store/sqlite/db.h"

#include <assert.h>
#include <math.h>

bool db_explain(sqlite3 *handle, int code, struct error *error) {
    const char *cause = sqlite3_errstr(code);
    int system_error = 0;
    if (handle) {
        cause = sqlite3_errmsg(handle);
        system_error = sqlite3_system_errno(handle);
    }
    char text[128];
    switch (code & 0xff) {
    case SQLITE_NOMEM:
        return error_no_memory(error);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    /* Our statements meet these three only if the schema or the rows are not as we left them. */
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
        return error_set(error, ERROR_CORRUPT, "the file is corrupt (%s)", cause);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        if (system_error) {
            return error_set(error, ERROR_STORE_FAILING, "%s: %s", cause,
                             strerror_r(system_error, text, sizeof text));
        }
        break;
    default:
        break;
    }
    return error_set(error, ERROR_STORE_FAILING, "%s", cause);
}

void db_fail_with(struct db *db, const struct error *error) {
    assert(error->code);
    if (!db->error.code) {
        db->error = *error;
    }
}

void db_no_memory(struct db *db) {
    if (!db->error.code) {
        error_no_memory(&db->error);
    }
}

void db_check(struct db *db, int code) {
    if (code != SQLITE_OK && !db->error.code) {
        db_explain(db->handle, code, &db->error);
    }
}

bool db_open(struct db *db, const char *path, int flags, const char *vfs, struct error *error) {
    assert(!db->handle);
    int code = sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, vfs);
    if (code != SQLITE_OK) {
        return db_explain(db->handle, code, error);
    }
    return true;
}

static void for_each_statement(struct db *db, int (*action)(sqlite3_stmt *)) {
    sqlite3_stmt **statements = (sqlite3_stmt **)db->statements.data;
    for (size_t i = 0; i < db->statement_at.count; i++) {
        action(statements[i]);
    }
}

void db_close(struct db *db) {
    for_each_statement(db, sqlite3_finalize);
    sqlite3_close(db->handle);
    table_free(&db->statement_at);
    buf_free(&db->statements);
    *db = (struct db){0};
}

void db_exec(struct db *db, const char *sql) {
    if (!db->error.code) {
        db_check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
    }
}

void db_reset(struct db *db) {
    for_each_statement(db, sqlite3_reset);
}

bool db_end(struct db *db, struct error *error) {
    if (db->before_commit && !db->error.code && !sqlite3_get_autocommit(db->handle)) {
        db->before_commit(db, db->context);
    }
    db_reset(db);
    if (!sqlite3_get_autocommit(db->handle)) {
        db_run(db, "COMMIT");
    }
    if (!db->error.code) {
        return true;
    }
    if (!sqlite3_get_autocommit(db->handle)) {
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    }
    *error = db->error;
    /*
     * Even a rollback needs memory. Until one succeeds the error stands, so that the next use does
     * nothing and cannot commit what is half done, and its db_end tries again.
     */
    if (sqlite3_get_autocommit(db->handle)) {
        db->error.code = ERROR_NONE;
    }
    return false;
}

/* NULL after an error, which SQLite's calls take as a statement that does nothing. */
static sqlite3_stmt *prepare(struct db *db, const char *sql) {
    if (db->error.code) {
        return NULL;
    }
    uint32_t at = table_get(&db->statement_at, (uintptr_t)sql);
    if (at != TABLE_NONE) {
        return ((sqlite3_stmt **)db->statements.data)[at];
    }
    at = db->statement_at.count;
    if (!table_reserve(&db->statement_at, at + 1) ||
        !buf_try_reserve(&db->statements, sizeof(void *))) {
        db_no_memory(db);
        return NULL;
    }
    sqlite3_stmt *statement = NULL;
    db_check(db,
             sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL));
    if (statement) {
        table_put(&db->statement_at, (uintptr_t)sql, at);
        buf_put(&db->statements, &statement, sizeof(void *));
    }
    return statement;
}

static int bind(sqlite3_stmt *statement, int at, const struct db_value *value) {
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, at, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, at, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, at, value->bytes, -1, SQLITE_STATIC);
    case SQLITE_NULL:
        return sqlite3_bind_null(statement, at);
    default:
        assert(value->type == SQLITE_BLOB);
        return sqlite3_bind_blob64(statement, at, value->bytes, (uint64_t)value->integer,
                                   SQLITE_STATIC);
    }
}

struct rows db_bind(struct db *db, const char *sql, const struct db_value *values) {
    sqlite3_stmt *statement = prepare(db, sql);
    sqlite3_reset(statement);
    int count = sqlite3_bind_parameter_count(statement);
    for (int at = 1; at <= count; at++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): each parameter has a value */
        if (!values[at].is_bound) {
            db_check(db, bind(statement, at, &values[at]));
        }
    }
    return (struct rows){db, statement};
}

bool rows_next(struct rows rows) {
    if (rows.db->error.code) {
        return false;
    }
    int code = sqlite3_step(rows.statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE) {
        db_check(rows.db, code);
    }
    return code == SQLITE_ROW;
}

int rows_finish(struct rows rows) {
    while (rows_next(rows)) {
    }
    if (rows.db->error.code) {
        return 0;
    }
    return sqlite3_changes(rows.db->handle);
}

int64_t rows_only_integer(struct rows rows) {
    int64_t value = 0;
    if (rows_next(rows)) {
        value = rows_integer(rows, 0);
    }
    sqlite3_reset(rows.statement);
    return value;
}

const char *rows_only_text(struct rows rows) {
    if (!rows_next(rows)) {
        return NULL;
    }
    return rows_text(rows, 0);
}

struct cursor rows_only_blob(struct rows rows) {
    if (!rows_next(rows)) {
        return (struct cursor){0};
    }
    return rows_blob(rows, 0);
}

int64_t rows_integer(struct rows rows, int column) {
    return sqlite3_column_int64(rows.statement, column);
}

double rows_real(struct rows rows, int column) {
    if (sqlite3_column_type(rows.statement, column) == SQLITE_NULL) {
        return NAN;
    }
    return sqlite3_column_double(rows.statement, column);
}

const char *rows_text(struct rows rows, int column) {
    if (sqlite3_column_type(rows.statement, column) == SQLITE_NULL) {
        return NULL;
    }
    const char *text = (const char *)sqlite3_column_text(rows.statement, column);
    if (!text) {
        db_no_memory(rows.db);
        return "";
    }
    return text;
}

struct cursor rows_blob(struct rows rows, int column) {
    const uint8_t *bytes = sqlite3_column_blob(rows.statement, column);
    size_t size = (size_t)sqlite3_column_bytes(rows.statement, column);
    return (struct cursor){.at = bytes, .left = bytes ? size : 0};
}
