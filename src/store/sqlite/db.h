/*
 * One SQLite connection, for one thread at a time, with its prepared statements. It keeps its first
 * error: later statements do nothing and give no rows, and db_end reports it and rolls back. So
 * code that takes a `struct db` and no `struct error` reports its errors there.
 */
#pragma once

#include "base/table.h"
#include "store/reader.h"

#include <sqlite3.h>

/* Starts as {0}. */
struct db {
    sqlite3 *handle;
    struct table statement_at; /* by the address of the SQL */
    struct buf statements;
    struct error error; /* the first since db_end, or ERROR_NONE */
    /* Called by db_end for a transaction without an error, to which it may add one. Or NULL. */
    void (*before_commit)(struct db *db, void *context);
    void *context;
    int step_shift; /* see db_step_size */
};

/* How much a step of upkeep does: `usual`, or less while the log lacks room for that much. */
static inline int db_step_size(const struct db *db, int usual) {
    return larger(usual >> db->step_shift, 1);
}

/* A statement's parameter. Make one with the macros below. */
struct db_value {
    int type;
    bool is_bound; /* the statement has this value from its last use, so it is not bound again */
    union {
        int64_t integer; /* or a blob's size */
        double real;
    };
    const void *bytes;
};

/* Text and blobs must outlive the rows. A NULL text, or a NaN, is SQL's NULL. */
#define DB_INT(value) ((struct db_value){.type = SQLITE_INTEGER, .integer = (int64_t)(value)})
#define DB_INT_IF(present, value)                                                                  \
    ((struct db_value){.type = (present) ? SQLITE_INTEGER : SQLITE_NULL, .integer = (value)})
#define DB_REAL(value) ((struct db_value){.type = SQLITE_FLOAT, .real = (value)})
#define DB_TEXT(value) ((struct db_value){.type = SQLITE_TEXT, .bytes = (value)})
#define DB_BLOB(data, size)                                                                        \
    ((struct db_value){.type = SQLITE_BLOB, .bytes = (data), .integer = (int64_t)(size)})

/* A statement's results. They go stale at db_end, or once the same SQL is used again. */
struct rows {
    struct db *db;
    sqlite3_stmt *statement;
};

/* `sql` must be a literal, with one value for each of its parameters. */
#define db_query(db, sql, ...) db_bind(db, sql, (const struct db_value[]){{0}, __VA_ARGS__})
/* Returns the number of rows changed. */
#define db_run(db, sql, ...) rows_finish(db_query(db, sql, __VA_ARGS__))
/* The first row's first column: 0, NULL or empty if there is none. */
#define db_integer(db, sql, ...) rows_only_integer(db_query(db, sql, __VA_ARGS__))
#define db_text(db, sql, ...) rows_only_text(db_query(db, sql, __VA_ARGS__))
#define db_blob(db, sql, ...) rows_only_blob(db_query(db, sql, __VA_ARGS__))

/* `flags` are SQLite's. Call db_close even after a failure. */
bool db_open(struct db *db, const char *path, int flags, const char *vfs, struct error *error);
/* Rolls back whatever was begun, and leaves `db` as {0}. */
void db_close(struct db *db);
/* For any number of statements that are used once. */
void db_exec(struct db *db, const char *sql);
/* Makes all rows stale, so that no statement holds a table or the write-ahead log. */
void db_reset(struct db *db);
/* Commits whatever was begun; or, after an error, rolls it back and hands the error over. */
bool db_end(struct db *db, struct error *error);

/* These four record an error, unless there is an earlier one. */
#define db_fail(db, ...) error_set_first(&(db)->error, __VA_ARGS__)
void db_fail_with(struct db *db, const struct error *error);
void db_no_memory(struct db *db);
void db_check(struct db *db, int sqlite_code);
/* Names the cause of SQLite's result `code` on `handle`, which may be NULL. Returns false. */
bool db_explain(sqlite3 *handle, int code, struct error *error);

/* As db_query, but from an array. `values` count from 1, as parameters do. */
struct rows db_bind(struct db *db, const char *sql, const struct db_value *values);
/* Moves to the next row, or to the first. False at the end, and after an error. */
bool rows_next(struct rows rows);
/* What db_run, db_integer, db_text and db_blob do with their rows. */
int rows_finish(struct rows rows);
int64_t rows_only_integer(struct rows rows);
const char *rows_only_text(struct rows rows);
struct cursor rows_only_blob(struct rows rows);
/* 0 for NULL. Columns count from 0. */
int64_t rows_integer(struct rows rows, int column);
/* NaN for NULL. */
double rows_real(struct rows rows, int column);
/* These two last until the next row. */
const char *rows_text(struct rows rows, int column);
struct cursor rows_blob(struct rows rows, int column);
