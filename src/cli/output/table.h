/* An aligned table on standard output. Cells are escaped as in print.h. */
#pragma once

#include "cli/output/print.h"

/* Starts as {0}; set `indent` if you like. Add the columns, then the cells row by row. */
struct grid {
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
void grid_column(struct grid *grid, enum align align, const char *title);
void grid_cell(struct grid *grid, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* "-" for NULL. */
void grid_text(struct grid *grid, enum style style, const char *text);
/* With a fixed count of decimals; "-" for NaN. */
void grid_number(struct grid *grid, enum style style, int decimals, double value);
/* Prints the table and frees it. */
void grid_print(struct grid *grid);
