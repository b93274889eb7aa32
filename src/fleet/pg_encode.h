/*
 * PostgreSQL's binary form of values, and of the rows and arrays of composite types, which may
 * nest. A lack of memory shows in `out->failed`.
 */
#pragma once

#include "fleet/pg.h"

/* An array or a row that is being written, as the place where it begins. */
struct pg_list {
    size_t at;
    uint32_t count;
};

/* Its length, or -1 for NULL, and then its bytes. */
void pg_put_value(struct buf *out, const struct pg_value *value);

/* A row as a parameter, to be given as PG_ENCODED. It must be the first thing in `out`. */
struct pg_list pg_begin_parameter(struct buf *out);
/* A row as the next element of `array`. */
struct pg_list pg_begin_element(struct buf *out, struct pg_list *array);
/* Adds fields to a row. Each must have exactly the type of its column. */
#define pg_put_fields(out, row, ...) pg_put_field_list(out, row, PG_VALUES(__VA_ARGS__))
void pg_put_field_list(struct buf *out, struct pg_list *row, const struct pg_value *values,
                       int count);
void pg_end_row(struct buf *out, const struct pg_list *row);
/* A whole row as the next element of `array`. */
#define pg_put_element(out, array, ...) pg_put_element_list(out, array, PG_VALUES(__VA_ARGS__))
void pg_put_element_list(struct buf *out, struct pg_list *array, const struct pg_value *values,
                         int count);

/* An array of rows as the next field of `row`. */
struct pg_list pg_begin_array(struct buf *out, struct pg_list *row);
void pg_end_array(struct buf *out, const struct pg_list *array);
/* Ends it as NULL instead, and drops its elements. */
void pg_drop_array(struct buf *out, const struct pg_list *array);
