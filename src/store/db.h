/*
 * One SQLite connection, for one thread at a time. Like a buf it remembers its first failure: later
 * statements do nothing and give no rows, and db_end reports it and rolls back.
 */
#pragma once

#include "base/buf.h"
#include "base/table.h"

#include <sqlite3.h>

/* Starts as {0}. */
struct db {
    sqlite3 *handle;
    struct table statement_at; /* by the address of the SQL */
    struct buf statements;
    bool failed;
    struct error error;
};

struct db_value {
    int type;
    int64_t integer; /* or a blob's size */
    double real;
    const void *bytes;
};

/* Text and blobs must outlive the rows. A NULL text, or a NaN, is SQL's NULL. */
#define DB_INT(value) ((struct db_value){.type = SQLITE_INTEGER, .integer = (int64_t)(value)})
#define DB_REAL(value) ((struct db_value){.type = SQLITE_FLOAT, .real = (value)})
#define DB_TEXT(value) ((struct db_value){.type = SQLITE_TEXT, .bytes = (value)})
#define DB_BLOB(data, size)                                                                        \
    ((struct db_value){.type = SQLITE_BLOB, .bytes = (data), .integer = (int64_t)(size)})

/* Stale once the same SQL is used again. */
struct rows {
    struct db *db;
    sqlite3_stmt *statement;
};

/* `sql` must be a literal, with one value for each of its parameters. */
#define db_query(db, sql, ...) db_bind(db, sql, (const struct db_value[]){{0}, __VA_ARGS__})
/* Returns the number of rows changed. */
#define db_run(db, sql, ...) rows_finish(db_query(db, sql, __VA_ARGS__))
/* The first row's first column, or 0. */
#define db_integer(db, sql, ...) rows_only_integer(db_query(db, sql, __VA_ARGS__))

bool db_open(struct db *db, const char *path, int flags, const char *vfs, struct error *error);
void db_close(struct db *db);
/* For any number of statements that are used once. */
void db_exec(struct db *db, const char *sql);
/* Commits or rolls back whatever was begun, and forgets the failure. */
bool db_end(struct db *db, struct error *error);

/* Each returns false, and keeps an earlier failure. */
bool db_fail(struct db *db, enum error_code code, const char *format, ...) PRINTF_LIKE(3);
bool db_fail_with(struct db *db, const struct error *error);
bool db_no_memory(struct db *db);
/* Names the cause of SQLite's result `code` on `handle`. */
bool db_explain(sqlite3 *handle, int code, struct error *error);

/* `values` count from 1, as parameters do. */
struct rows db_bind(struct db *db, const char *sql, const struct db_value *values);
bool rows_next(struct rows rows);
int rows_finish(struct rows rows);
int64_t rows_only_integer(struct rows rows);
int64_t rows_integer(struct rows rows, int column);
/* NaN for NULL. */
double rows_real(struct rows rows, int column);
/* These last until the next row. */
const char *rows_text(struct rows rows, int column);
struct cursor rows_blob(struct rows rows, int column);
