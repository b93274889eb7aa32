/*
 * One connection to the fleet's PostgreSQL, for one thread at a time, with its prepared statements.
 * Like store/sqlite/db.h, it keeps its first error: later statements do nothing and give no rows,
 * and pg_end reports it and rolls back. Its errors are ERROR_STORE_FAILING, ERROR_NO_MEMORY or the
 * watcher's, and never hold a password. No call waits without a bound.
 */
#pragma once

#include "base/buf.h"
#include "base/table.h"

#define PG_MAX_PARAMETERS 32

/* Start it as {0} with the first three members, which stay through pg_close. */
struct pg {
    /* A server that neither answers nor takes bytes for this long is given up. It must be set. */
    int64_t timeout_ms;
    /* Called about ten times a second during a wait, which it ends by setting an error. Or NULL. */
    void (*watch)(void *context, struct error *error);
    void *watch_context;

    struct pg_conn *connection; /* NULL until pg_connect, and again once it is lost or given up */
    struct error error;         /* the first since pg_end, or ERROR_NONE */
    char sqlstate[6];           /* of the latest error, if that was the server's; or "" */
    struct table statement_at;  /* by the address of the SQL */
    struct buf statements;
    struct buf passing_results;
};

/* The numbers are PostgreSQL's. */
enum pg_type {
    PG_TYPE_INFERRED = 0,
    PG_TYPE_BOOL = 16,
    PG_TYPE_BYTES = 17,
    PG_TYPE_INT = 20,
    PG_TYPE_TEXT = 25,
    PG_TYPE_REAL = 701,
    PG_TYPE_INTS = 1016,
};

/* A statement's parameter. Make one with the macros below. */
struct pg_value {
    enum pg_type type;
    bool is_null;
    union {
        int64_t integer; /* or a size, or a count */
        double real;
    };
    const void *bytes;
};

/* A NULL text, or a NaN, is SQL's NULL. Bytes of a text that are not UTF-8 become U+FFFD. */
#define PG_INT(value) ((struct pg_value){PG_TYPE_INT, .integer = (int64_t)(value)})
#define PG_INT_IF(present, value)                                                                  \
    ((struct pg_value){PG_TYPE_INT, !(present), .integer = (int64_t)(value)})
#define PG_BOOL(value) ((struct pg_value){PG_TYPE_BOOL, .integer = (bool)(value)})
#define PG_REAL(value) ((struct pg_value){PG_TYPE_REAL, .real = (value)})
#define PG_TEXT(value) ((struct pg_value){PG_TYPE_TEXT, .bytes = (value)})
#define PG_BLOB(data, size)                                                                        \
    ((struct pg_value){PG_TYPE_BYTES, .integer = (int64_t)(size), .bytes = (data)})
/* A bigint[], from 64-bit integers. */
#define PG_INTS(values, count)                                                                     \
    ((struct pg_value){PG_TYPE_INTS, .integer = (int64_t)(count), .bytes = (values)})
/* Bytes in PostgreSQL's binary form for whichever type the statement needs there. */
#define PG_ENCODED(data, size)                                                                     \
    ((struct pg_value){PG_TYPE_INFERRED, .integer = (int64_t)(size), .bytes = (data)})

/* Any number of values, as the two arguments `values` and `count`. They count from 1. */
#define PG_VALUES(...)                                                                             \
    (const struct pg_value[]){{0}, __VA_ARGS__},                                                   \
        (int)(sizeof((const struct pg_value[]){{0}, __VA_ARGS__}) / sizeof(struct pg_value) - 1)

/* A statement's results, all in memory. Give its address to the functions that read it. */
struct pg_rows {
    struct pg *pg;
    struct pg_result *result;
    int row;
};

/*
 * `sql` must be a literal, and is always given values of the same types. Its rows go stale at
 * pg_end, or once the same SQL is used again.
 */
#define pg_query(pg, sql, ...) pg_prepared(pg, sql, PG_VALUES(__VA_ARGS__))
/* Returns the number of rows changed. */
#define pg_run(pg, sql, ...) pg_changed(pg_query(pg, sql, __VA_ARGS__))
/* The first row's first column: 0 or NULL if there is none. */
#define pg_integer(pg, sql, ...) pg_only_integer(pg_query(pg, sql, __VA_ARGS__))
#define pg_text(pg, sql, ...) pg_only_text(pg_query(pg, sql, __VA_ARGS__))

/* Loads libpq, and refuses (ERROR_BAD_CONFIG) what is no URI or connection string. No I/O. */
bool pg_check_uri(const char *uri, struct error *error);
/*
 * Replaces any earlier connection. `purpose` shows in pg_stat_activity. The session finds the
 * fleet's tables without their schema's name, and its statement_timeout is `timeout_ms`.
 */
bool pg_connect(struct pg *pg, const char *uri, const char *purpose, struct error *error);
/* Frees everything. The server rolls back whatever was begun. */
void pg_close(struct pg *pg);
/* For any number of statements without parameters, which the server gets all at once. */
void pg_exec(struct pg *pg, const char *sql);
/* Commits whatever was begun; or, after an error, rolls it back and hands the error over. */
bool pg_end(struct pg *pg, struct error *error);
/* Records an error, unless there is an earlier one. */
void pg_fail(struct pg *pg, enum error_code code, const char *format, ...) PRINTF_LIKE(3);

/* What pg_query calls. */
struct pg_rows pg_prepared(struct pg *pg, const char *sql, const struct pg_value *values,
                           int count);
/* For SQL that is made at run time, or is to be planned for its values. Rows last until pg_end. */
struct pg_rows pg_unprepared(struct pg *pg, const char *sql, const struct pg_value *values,
                             int count);
int64_t pg_changed(struct pg_rows rows);
int64_t pg_only_integer(struct pg_rows rows);
const char *pg_only_text(struct pg_rows rows);

/* Makes rows last until pg_release, whatever else is asked. Returns the memory that they take. */
size_t pg_hold(const struct pg_rows *rows);
/* Leaves no rows, so it may be repeated. */
void pg_release(struct pg_rows *rows);
/* How many rows there are. A reader may set `row` to any of them, or to -1 for before the first. */
int pg_count(const struct pg_rows *rows);

/* Moves to the next row, or to the first. False at the end, and after an error. */
bool pg_next(struct pg_rows *rows);
/* Columns count from 0. Text and bytes last as long as the rows. */
bool pg_is_null(const struct pg_rows *rows, int column);
/* Of any integer type or a boolean, but not numeric: cast a sum to bigint. 0 for NULL. */
int64_t pg_get_integer(const struct pg_rows *rows, int column);
/* Of a float8. NaN for NULL. */
double pg_get_real(const struct pg_rows *rows, int column);
const char *pg_get_text(const struct pg_rows *rows, int column);
struct cursor pg_get_blob(const struct pg_rows *rows, int column);
/* Copies up to `capacity` elements of a bigint[], and returns how many it copied. */
size_t pg_get_integers(const struct pg_rows *rows, int column, uint64_t *out, size_t capacity);
