/*
 * A table with aligned columns on standard output, for the main thread. It copies its text, which
 * is escaped as in print.h. If memory runs out, a note is printed in the table's place.
 */
#pragma once

#include "cli/output/print.h"

/* Starts as {0}; set `indent` if you like. Add the columns, then the cells row by row. */
struct text_table {
    int indent;
    struct buf columns;
    struct buf cells;
    struct buf text;
};

enum align {
    ALIGN_LEFT,
    ALIGN_RIGHT,
    ALIGN_SUFFIX, /* left, and straight after the column before it */
};

/* Put the unit in the title. If every title is "", no heading is printed. */
void text_table_column(struct text_table *table, enum align align, const char *title);
/* Adds the next cell. After a row's last column, that begins a new row. */
void text_table_cell(struct text_table *table, enum style style, const char *format, ...)
    PRINTF_LIKE(3);
/* "-" for NULL. */
void text_table_text(struct text_table *table, enum style style, const char *text);
/* With a fixed count of decimals; "-" for NaN. */
void text_table_number(struct text_table *table, enum style style, int decimals, double value);
/* Prints the table and frees it. */
void text_table_print(struct text_table *table);
