/* Inserts rows many to a statement, so that SQLite opens and positions its cursor once for all. */
#pragma once

#include "store/db.h"

#define INSERTER_ROWS 32
#define INSERTER_MAX_COLUMNS 9

/* `values` is one row's parameters, as "(?, ?)". Both are literals. */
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
    struct db_value values[1 + INSERTER_ROWS * INSERTER_MAX_COLUMNS];
};

/* The row may wait, with its blobs, until inserter_flush. */
#define inserter_put(db, inserter, ...)                                                            \
    inserter_put_row(db, inserter, (const struct db_value[]){__VA_ARGS__},                         \
                     COUNT_OF(((const struct db_value[]){__VA_ARGS__})))

void inserter_put_row(struct db *db, struct inserter *inserter, const struct db_value *values,
                      size_t columns);
void inserter_flush(struct db *db, struct inserter *inserter);
