/*
 * What the views share, to show the daemon's JSON to people. A newer daemon may leave out any
 * member, so an absent or mistyped one reads as "-". Views only borrow the JSON, and are for the
 * main thread.
 */
#pragma once

#include "cli/output/text_table.h"
#include "health/flag.h"

/* The string at `key`, which goes stale with `object`; or "-". */
const char *view_text(const cJSON *object, const char *key);
/* Whether that text is `word`. */
bool view_is(const cJSON *object, const char *key, const char *word);
/* The status at `key`. One that only a newer daemon knows reads as UNKNOWN. */
enum status view_status(const cJSON *object, const char *key);
/* "s" unless `count` is 1. */
const char *view_plural(double count);
/* The part of an RFC 3339 time that follows its date, or "". */
const char *view_time_of_day(const char *time);
/* Appends an item to a list, after `separator` unless the list is empty. */
void view_put_item(struct buf *list, const char *separator, const char *format, ...) PRINTF_LIKE(3);
/* Writes `row` as a JSON object whose first member is `run`: its own, or else the one given. */
void view_put_with_run(struct buf *out, const char *run, const cJSON *row);

/* Adds one cell for `value`, which may be NULL. */
typedef void view_cell(struct text_table *table, const cJSON *value);

view_cell view_text_cell;
view_cell view_health_cell; /* a status or a flag, in its colour */
view_cell view_flags_cell;  /* an array of flags, in the colour of the worst */
view_cell view_state_cell;  /* a run's state, as a warning if its sender has gone quiet */
view_cell view_pair_cell;   /* an object's `a` and `b` */
view_cell view_time_cell;   /* a wall time, to the second */

/* One column of a table whose rows are JSON objects. A list of them ends with {0}. */
struct view_column {
    const char *title;
    const char *key; /* the member to show; NULL for the row itself */
    view_cell *cell; /* NULL for a number, which is multiplied by `scale` */
    double scale;
    int decimals;
    const char *within; /* if set, `key` is a member of the row's object of this name */
};

/* Adds the columns to a table. Numbers are aligned right, and the rest left. */
void view_add_columns(struct text_table *table, const struct view_column *columns);
/* Adds a cell for each of those columns. */
void view_add_row(struct text_table *table, const struct view_column *columns, const cJSON *row);
/* Prints a whole table of the first `max_rows` children of `rows`. */
void view_print_table(int indent, const struct view_column *columns, const cJSON *rows,
                      int max_rows);
