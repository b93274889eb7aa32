#include "cli/output/table.h"

#include <math.h>

#define COLUMN_GAP 2
/* One very long cell overflows its own row, and does not push every other row apart. */
#define MAX_COLUMN_WIDTH 60

struct column {
    enum align align;
    size_t width;
};

/* The titles are the first row of cells. */
struct cell {
    enum style style;
    size_t text_at;
    size_t width;
};

static size_t column_count(const struct grid *grid) {
    return grid->columns.size / sizeof(struct column);
}

static size_t cell_count(const struct grid *grid) {
    return grid->cells.size / sizeof(struct cell);
}

static bool has_failed(const struct grid *grid) {
    return grid->columns.failed || grid->cells.failed || grid->text.failed;
}

void grid_column(struct grid *grid, enum align align, const char *title) {
    struct column column = {.align = align};
    buf_put(&grid->columns, &column, sizeof column);
    grid_text(grid, STYLE_BOLD, title);
}

void grid_cell(struct grid *grid, enum style style, const char *format, ...) {
    struct cell cell = {.style = style, .text_at = grid->text.size};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&grid->text, format, arguments);
    va_end(arguments);
    buf_put_u8(&grid->text, 0);
    if (has_failed(grid)) {
        return;
    }
    cell.width = print_width((const char *)grid->text.data + cell.text_at);
    struct column *column =
        (struct column *)grid->columns.data + cell_count(grid) % column_count(grid);
    if (cell.width > column->width && cell.width <= MAX_COLUMN_WIDTH) {
        column->width = cell.width;
    }
    buf_put(&grid->cells, &cell, sizeof cell);
}

void grid_text(struct grid *grid, enum style style, const char *text) {
    grid_cell(grid, text ? style : STYLE_DIM, "%s", text ? text : "-");
}

void grid_number(struct grid *grid, enum style style, int decimals, double value) {
    if (isnan(value)) {
        grid_text(grid, style, NULL);
    } else if (fabs(value) < 1e12) {
        grid_cell(grid, style, "%.*f", decimals, value);
    } else {
        grid_cell(grid, style, "%.3g", value);
    }
}

/* Spaces are owed until some text follows them, so that no line ends in one. */
static void print_row(const struct grid *grid, const struct cell *cells) {
    const struct column *columns = (const struct column *)grid->columns.data;
    size_t used = 0;
    size_t owed = (size_t)grid->indent;
    for (size_t i = 0; i < column_count(grid); i++) {
        const char *text = (const char *)grid->text.data + cells[i].text_at;
        size_t spare = columns[i].width > cells[i].width ? columns[i].width - cells[i].width : 0;
        owed += i > 0 && columns[i].align != ALIGN_SUFFIX ? COLUMN_GAP : 0;
        owed += columns[i].align == ALIGN_RIGHT ? spare : 0;
        if (*text) {
            print_part(STYLE_PLAIN, "%*s", (int)owed, "");
            if (i + 1 < column_count(grid)) {
                print_part(cells[i].style, "%s", text);
            } else {
                print_hanging(cells[i].style, used + owed, text);
            }
            used += owed + cells[i].width;
            owed = 0;
        }
        owed += columns[i].align == ALIGN_RIGHT ? 0 : spare;
    }
    print_newline();
}

void grid_print(struct grid *grid) {
    size_t columns = column_count(grid);
    if (has_failed(grid)) {
        print_note("out of memory for a table");
    } else if (columns > 0) {
        const struct cell *cells = (const struct cell *)grid->cells.data;
        size_t title_width = 0;
        for (size_t i = 0; i < columns; i++) {
            title_width += cells[i].width;
        }
        for (size_t at = title_width ? 0 : columns; at + columns <= cell_count(grid);
             at += columns) {
            print_row(grid, cells + at);
        }
    }
    buf_free(&grid->columns);
    buf_free(&grid->cells);
    buf_free(&grid->text);
}
