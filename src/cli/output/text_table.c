#include "cli/output/text_table.h"

#include "base/minmax.h"

#include <assert.h>
#include <math.h>

#define COLUMN_SPACING 2
/* On a terminal, a longer cell does not push every row apart: its own goes on in the next line. */
#define MAX_COLUMN_WIDTH 60
/* From here on a number gets an exponent: a diverged world's can have hundreds of digits. */
#define MAX_PLAIN_NUMBER 1e12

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

static size_t column_count(const struct text_table *table) {
    return table->columns.size / sizeof(struct column);
}

static size_t cell_count(const struct text_table *table) {
    return table->cells.size / sizeof(struct cell);
}

static bool has_failed(const struct text_table *table) {
    return table->columns.failed || table->cells.failed || table->text.failed;
}

void text_table_column(struct text_table *table, enum align align, const char *title) {
    assert(has_failed(table) || cell_count(table) == column_count(table));
    struct column column = {.align = align};
    buf_put(&table->columns, &column, sizeof column);
    text_table_text(table, STYLE_BOLD, title);
}

void text_table_cell(struct text_table *table, enum style style, const char *format, ...) {
    struct cell cell = {.style = style, .text_at = table->text.size};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&table->text, format, arguments);
    va_end(arguments);
    buf_put_u8(&table->text, 0);
    if (has_failed(table)) {
        return;
    }
    assert(column_count(table) > 0);
    cell.width = print_width((const char *)table->text.data + cell.text_at);
    struct column *column =
        (struct column *)table->columns.data + cell_count(table) % column_count(table);
    if (cell.width <= MAX_COLUMN_WIDTH || !print_wraps()) {
        column->width = larger(column->width, cell.width);
    }
    buf_put(&table->cells, &cell, sizeof cell);
}

void text_table_text(struct text_table *table, enum style style, const char *text) {
    if (text) {
        text_table_cell(table, style, "%s", text);
    } else {
        text_table_cell(table, STYLE_DIM, "-");
    }
}

void text_table_number(struct text_table *table, enum style style, int decimals, double value) {
    if (isnan(value)) {
        text_table_text(table, style, NULL);
    } else if (fabs(value) < MAX_PLAIN_NUMBER) {
        text_table_cell(table, style, "%.*f", decimals, value);
    } else {
        text_table_cell(table, style, "%.3g", value);
    }
}

/* Padding is printed only once some text follows it, so that no line ends in a space. */
static void print_row(const struct text_table *table, const struct cell *cells) {
    const struct column *columns = (const struct column *)table->columns.data;
    size_t used = 0;
    size_t column_end = (size_t)table->indent;
    for (size_t i = 0; i < column_count(table); i++) {
        const char *text = (const char *)table->text.data + cells[i].text_at;
        size_t start = column_end;
        if (i > 0 && columns[i].align != ALIGN_SUFFIX) {
            start += COLUMN_SPACING;
        }
        column_end = start + columns[i].width;
        if (!*text) {
            continue;
        }
        if (columns[i].align == ALIGN_RIGHT) {
            start = column_end - smaller(cells[i].width, columns[i].width);
        }
        if (used > start) {
            print_newline();
            used = 0;
        }
        print_part(STYLE_PLAIN, "%*s", (int)(start - used), "");
        if (i + 1 < column_count(table)) {
            print_part(cells[i].style, "%s", text);
        } else {
            print_hanging(cells[i].style, start, text);
        }
        used = start + cells[i].width;
    }
    print_newline();
}

static void print_rows(const struct text_table *table) {
    const struct cell *cells = (const struct cell *)table->cells.data;
    size_t columns = column_count(table);
    size_t title_width = 0;
    for (size_t i = 0; i < columns; i++) {
        title_width += cells[i].width;
    }
    if (title_width > 0) {
        print_row(table, cells);
    }
    for (size_t at = columns; at < cell_count(table); at += columns) {
        assert(at + columns <= cell_count(table));
        print_row(table, cells + at);
    }
}

void text_table_print(struct text_table *table) {
    if (has_failed(table)) {
        print_note("out of memory for a table");
    } else {
        print_rows(table);
    }
    buf_free(&table->columns);
    buf_free(&table->cells);
    buf_free(&table->text);
}
