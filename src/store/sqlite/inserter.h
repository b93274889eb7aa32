/*
 * Inserts many rows with one statement, so that SQLite positions its cursor once for all of them.
 * An inserter owns no memory, and belongs to the thread of its connection.
 */
#pragma once

#include "store/sqlite/db.h"

/* Rows to a statement: INSERTER doubles one row five times. */
#define INSERTER_ROWS 32
/* The widest table is `episodes`. */
#define INSERTER_MAX_COLUMNS 14

/* Starts one. `values` is one row's parameters, as "(?, ?)". Both are literals. */
#define INSERTER(head, values)                                                                     \
    {                                                                                              \
        .one = head " VALUES " values,                                                             \
        .many = head " VALUES " TWICE(TWICE(TWICE(TWICE(TWICE(values))))),                         \
    }
#define TWICE(values) values ", " values

struct inserter {
    const char *one;
    const char *many;
    size_t columns;
    size_t rows;
    bool remembers; /* past the waiting rows, `values` is what `many` last ran with */
    struct db_value values[1 + INSERTER_ROWS * INSERTER_MAX_COLUMNS];
};

/* Adds a row of db_values. It may wait until inserter_flush, so its blobs must last that long. */
#define inserter_put(db, inserter, ...)                                                            \
    inserter_put_row(db, inserter, (const struct db_value[]){__VA_ARGS__},                         \
                     COUNT_OF(((const struct db_value[]){__VA_ARGS__})))

/* The same, from an array. */
void inserter_put_row(struct db *db, struct inserter *inserter, const struct db_value *values,
                      size_t columns);
/* Writes the rows that are waiting. */
void inserter_flush(struct db *db, struct inserter *inserter);
