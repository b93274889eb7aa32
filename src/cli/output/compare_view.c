#include "cli/output/compare_view.h"

#include "cli/output/csv.h"
#include "cli/output/view.h"

#include <assert.h>
#include <math.h>

/* How a metric is shown to people. */
struct scale {
    const char *metric;
    const char *title;
    const char *unit; /* as it follows a number */
    double factor;
    int decimals;
};

static const struct scale scales[] = {
    {"lean_ratio", "Peak lean ratio", "", 1, 3},
    {"wall_penetration_m", "Peak wall penetration (µm)", " µm", 1e6, 1},
    {"penetration_m", "Peak penetration (mm)", " mm", 1e3, 3},
    {"invalid_share", "Failed episodes (%)", "%", 100, 1},
};

static const struct scale *scale_of(const struct comparison *comparison) {
    size_t i = 0;
    while (strcmp(scales[i].metric, comparison->metric) != 0) {
        i++;
        assert(i < COUNT_OF(scales));
    }
    return &scales[i];
}

cJSON *compare_first_row(const struct comparison *comparison) {
    return cJSON_GetArrayItem(json_get(comparison->answer, "cells"), 0);
}

static bool is_in_row(const cJSON *cell, const cJSON *row) {
    return cell && view_is(cell, "row", view_text(row, "row"));
}

static const cJSON *next_row(const cJSON *row) {
    const cJSON *cell = row;
    while (is_in_row(cell, row)) {
        cell = cell->next;
    }
    return cell;
}

const cJSON *compare_cell_in_row(const cJSON *row, const char *col) {
    for (const cJSON *cell = row; is_in_row(cell, row); cell = cell->next) {
        if (!col || view_is(cell, "col", col)) {
            return cell;
        }
    }
    return NULL;
}

/* Of the columns that hold values. */
static int column_count(const struct comparison *comparison) {
    if (!comparison->col_key) {
        return 1;
    }
    return cJSON_GetArraySize(json_get(comparison->answer, "cols"));
}

/* NULL in a comparison without columns. */
static const char *column_label(const struct comparison *comparison, int column) {
    return cJSON_GetStringValue(cJSON_GetArrayItem(json_get(comparison->answer, "cols"), column));
}

static const char *column_title(const struct comparison *comparison, int column) {
    const char *label = column_label(comparison, column);
    return label ? label : "worst / mean";
}

static bool cell_is(const cJSON *cell, const char *key) {
    return cJSON_IsTrue(json_get(cell, key));
}

/* What marks a cell, by whether it is past its limit and then by whether it regressed. */
static const struct mark {
    enum style style;
    const char *text;
    const char *markdown;
} marks[2][2] = {
    {{STYLE_PLAIN, "", NULL}, {STYLE_BAD, " !", "!"}},
    {{STYLE_WARN, " *", "\\*"}, {STYLE_BAD, " *!", "\\*!"}},
};

/* Replaces `text` with the value at a row and a column, and returns its mark. */
static struct mark read_cell(const struct comparison *comparison, const cJSON *row, int column,
                             struct buf *text) {
    const struct scale *scale = scale_of(comparison);
    const cJSON *cell = compare_cell_in_row(row, column_label(comparison, column));
    buf_clear(text);
    if (cell) {
        buf_printf(text, "%.*f / %.*f", scale->decimals,
                   scale->factor * json_get_number(cell, "worst"), scale->decimals,
                   scale->factor * json_get_number(cell, "mean"));
    } else {
        buf_puts(text, "-");
    }
    struct mark mark = marks[cell_is(cell, "past_limit")][cell_is(cell, "regressed")];
    double failed = json_get_number(cell, "failed_worlds");
    if (failed > 0) {
        buf_printf(text, " (%.0f failed)", failed);
        mark.style = STYLE_BAD;
    }
    return mark;
}

static void put_caption(struct buf *out, const struct comparison *comparison) {
    buf_printf(out, "%s, worst / mean over worlds, by %s", scale_of(comparison)->title,
               comparison->row_key);
    if (comparison->col_key) {
        buf_printf(out, " (rows) and %s (columns)", comparison->col_key);
    }
}

/* Leaves `out` empty if no cell is past its limit. */
static void put_limit_legend(struct buf *out, const struct comparison *comparison) {
    double lowest = INFINITY;
    double highest = -INFINITY;
    const cJSON *cell = NULL;
    cJSON_ArrayForEach(cell, json_get(comparison->answer, "cells")) {
        if (cell_is(cell, "past_limit")) {
            /* These skip a cell without a limit, which reads as NaN. */
            lowest = fmin(lowest, json_get_number(cell, "limit"));
            highest = fmax(highest, json_get_number(cell, "limit"));
        }
    }
    if (lowest == highest) {
        buf_printf(out, "* past the limit of %g%s", scale_of(comparison)->factor * lowest,
                   scale_of(comparison)->unit);
    } else if (lowest < highest) {
        buf_puts(out, "* past its policy's limit");
    }
}

static void print_legends(const struct comparison *comparison, void (*print)(const char *text)) {
    const struct scale *scale = scale_of(comparison);
    struct buf text = {0};
    put_limit_legend(&text, comparison);
    if (text.size) {
        print(buf_text(&text));
    }
    if (comparison->baseline) {
        buf_clear(&text);
        buf_printf(&text, "%s worse than %s by more than %g%s",
                   comparison->regressions ? "!" : "No cell is", comparison->baseline,
                   scale->factor * comparison->tolerance, scale->unit);
        print(buf_text(&text));
    }
    buf_free(&text);
}

static void plain_line(const char *text) {
    print_line(STYLE_PLAIN, "%s", text);
}

void compare_print_table(const struct comparison *comparison) {
    struct buf text = {0};
    put_caption(&text, comparison);
    print_wrapped("", "%s", buf_text(&text));

    int columns = column_count(comparison);
    struct text_table table = {0};
    text_table_column(&table, ALIGN_LEFT, comparison->row_key);
    for (int i = 0; i < columns; i++) {
        text_table_column(&table, ALIGN_RIGHT, column_title(comparison, i));
        text_table_column(&table, ALIGN_SUFFIX, ""); /* for the marks */
    }
    for (const cJSON *row = compare_first_row(comparison); row; row = next_row(row)) {
        text_table_text(&table, STYLE_PLAIN, view_text(row, "row"));
        for (int i = 0; i < columns; i++) {
            struct mark mark = read_cell(comparison, row, i, &text);
            text_table_text(&table, mark.style, buf_text(&text));
            text_table_text(&table, mark.style, mark.text);
        }
    }
    text_table_print(&table);
    buf_free(&text);
    print_legends(comparison, plain_line);
}

static void markdown_text(const char *before, const char *text, const char *after) {
    struct buf escaped = {0};
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~$", *text)) {
            buf_puts(&escaped, "\\");
        }
        buf_put(&escaped, text, 1);
    }
    print_part(STYLE_PLAIN, "%s%s%s", before, buf_text(&escaped), after);
    buf_free(&escaped);
}

static void markdown_paragraph(const char *text) {
    print_newline();
    markdown_text("", text, "");
    print_newline();
}

void compare_print_markdown(const struct comparison *comparison) {
    int columns = column_count(comparison);
    markdown_text("| ", comparison->row_key, " |");
    for (int i = 0; i < columns; i++) {
        markdown_text(" ", column_title(comparison, i), " |");
    }
    print_newline();
    print_part(STYLE_PLAIN, "| --- |");
    for (int i = 0; i < columns; i++) {
        print_part(STYLE_PLAIN, " ---: |");
    }
    print_newline();

    struct buf text = {0};
    for (const cJSON *row = compare_first_row(comparison); row; row = next_row(row)) {
        markdown_text("| ", view_text(row, "row"), " |");
        for (int i = 0; i < columns; i++) {
            const char *mark = read_cell(comparison, row, i, &text).markdown;
            if (mark) {
                print_part(STYLE_PLAIN, " **%s** %s |", buf_text(&text), mark);
            } else {
                print_part(STYLE_PLAIN, " %s |", buf_text(&text));
            }
        }
        print_newline();
    }
    buf_clear(&text);
    put_caption(&text, comparison);
    markdown_paragraph(buf_text(&text));
    buf_free(&text);
    print_legends(comparison, markdown_paragraph);
}

void compare_print_csv(const struct comparison *comparison) {
    static const char *const keys[] = {"runs",  "worlds",     "worst",    "mean",
                                       "limit", "past_limit", "baseline", "regressed"};
    size_t key_count = COUNT_OF(keys);
    if (!comparison->baseline) {
        key_count -= 2; /* the last two come with a baseline */
    }
    struct buf row = {0};
    csv_text(&row, comparison->row_key);
    if (comparison->col_key) {
        csv_text(&row, comparison->col_key);
    }
    for (size_t i = 0; i < key_count; i++) {
        csv_text(&row, keys[i]);
    }
    csv_print(&row);

    const cJSON *cell = NULL;
    cJSON_ArrayForEach(cell, json_get(comparison->answer, "cells")) {
        csv_value(&row, json_get(cell, "row"));
        if (comparison->col_key) {
            csv_value(&row, json_get(cell, "col"));
        }
        for (size_t i = 0; i < key_count; i++) {
            csv_value(&row, json_get(cell, keys[i]));
        }
        csv_print(&row);
    }
}
