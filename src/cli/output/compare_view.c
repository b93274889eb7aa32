#include "cli/commands/compare.h"

#include "cli/output/csv.h"
#include "cli/output/world_view.h"

#include <math.h>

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

/* --metric has been checked against the same names. */
static const struct scale *scale_of(const struct comparison *comparison) {
    size_t i = 0;
    while (i + 1 < COUNT_OF(scales) && strcmp(scales[i].metric, comparison->metric) != 0) {
        i++;
    }
    return &scales[i];
}

static bool cell_is(const cJSON *cell, const char *key) {
    return cJSON_IsTrue(json_get(cell, key));
}

/* One form of the table: what it does with each piece of text, row by row. */
struct layout {
    void *context;
    void (*title)(void *context, const char *text, bool is_first);
    void (*label)(void *context, const char *text);
    void (*value)(void *context, const char *text, const cJSON *cell); /* `cell` may be NULL */
};

static void lay_out_value(const struct comparison *comparison, const struct layout *layout,
                          const cJSON *cell) {
    const struct scale *scale = scale_of(comparison);
    struct buf text = {0};
    if (cell) {
        buf_printf(&text, "%.*f / %.*f", scale->decimals,
                   scale->factor * json_get_number(cell, "worst"), scale->decimals,
                   scale->factor * json_get_number(cell, "mean"));
    }
    layout->value(layout->context, cell ? buf_text(&text) : "-", cell);
    buf_free(&text);
}

static void lay_out(const struct comparison *comparison, const struct layout *layout) {
    const cJSON *cols = json_get(comparison->answer, "cols");
    const cJSON *first_col = cols ? cols->child : NULL;
    layout->title(layout->context, comparison->row_key, true);
    if (!comparison->col_key) {
        layout->title(layout->context, "worst / mean", false);
    }
    for (const cJSON *col = first_col; col && col->valuestring; col = col->next) {
        layout->title(layout->context, col->valuestring, false);
    }
    for (const cJSON *row = compare_first_row(comparison); row; row = compare_next_row(row)) {
        layout->label(layout->context, view_text(row, "row"));
        if (!comparison->col_key) {
            lay_out_value(comparison, layout, row);
        }
        for (const cJSON *col = first_col; col && col->valuestring; col = col->next) {
            lay_out_value(comparison, layout, compare_cell_in_row(row, col->valuestring));
        }
    }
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

static void put_baseline_legend(struct buf *out, const struct comparison *comparison) {
    if (comparison->baseline) {
        buf_printf(out, "%s worse than %s by more than %g%s",
                   comparison->regressions ? "!" : "No cell is", comparison->baseline,
                   scale_of(comparison)->factor * comparison->tolerance,
                   scale_of(comparison)->unit);
    }
}

static void print_legends(const struct comparison *comparison, void (*print)(const char *text)) {
    void (*const legends[])(struct buf *, const struct comparison *) = {put_limit_legend,
                                                                        put_baseline_legend};
    for (size_t i = 0; i < COUNT_OF(legends); i++) {
        struct buf text = {0};
        legends[i](&text, comparison);
        if (text.size) {
            print(buf_text(&text));
        }
        buf_free(&text);
    }
}

/* ---- A terminal's table: each value is followed by a column for its marks ---- */

static void table_title(void *grid, const char *text, bool is_first) {
    grid_column(grid, is_first ? ALIGN_LEFT : ALIGN_RIGHT, text);
    if (!is_first) {
        grid_column(grid, ALIGN_SUFFIX, "");
    }
}

static void table_label(void *grid, const char *text) {
    grid_text(grid, STYLE_PLAIN, text);
}

static void table_value(void *grid, const char *text, const cJSON *cell) {
    bool past = cell_is(cell, "past_limit");
    bool regressed = cell_is(cell, "regressed");
    enum style style = regressed ? STYLE_BAD : past ? STYLE_WARN : STYLE_PLAIN;
    grid_text(grid, style, text);
    grid_cell(grid, style, "%s%s%s", past || regressed ? " " : "", past ? "*" : "",
              regressed ? "!" : "");
}

static void table_legend(const char *text) {
    print_line(STYLE_PLAIN, "%s", text);
}

void compare_print_table(const struct comparison *comparison) {
    struct buf caption = {0};
    put_caption(&caption, comparison);
    print_wrapped("", "%s", buf_text(&caption));
    buf_free(&caption);

    struct grid grid = {0};
    lay_out(comparison, &(struct layout){&grid, table_title, table_label, table_value});
    grid_print(&grid);
    print_legends(comparison, table_legend);
}

/* ---- Markdown ---- */

struct markdown {
    int value_columns;
    bool has_rule;
};

static void markdown_text(const char *text) {
    struct buf escaped = {0};
    for (; *text; text++) {
        buf_printf(&escaped, "%s%c", strchr("\\`*_[]<>|&~$", *text) ? "\\" : "", *text);
    }
    print_part(STYLE_PLAIN, "%s", buf_text(&escaped));
    buf_free(&escaped);
}

static void markdown_title(void *context, const char *text, bool is_first) {
    struct markdown *markdown = context;
    markdown->value_columns += !is_first;
    print_part(STYLE_PLAIN, is_first ? "| " : " ");
    markdown_text(text);
    print_part(STYLE_PLAIN, " |");
}

static void markdown_label(void *context, const char *text) {
    struct markdown *markdown = context;
    if (!markdown->has_rule) {
        print_newline();
        print_part(STYLE_PLAIN, "| --- |");
        for (int i = 0; i < markdown->value_columns; i++) {
            print_part(STYLE_PLAIN, " ---: |");
        }
        markdown->has_rule = true;
    }
    print_newline();
    markdown_title(context, text, true);
}

static void markdown_value(void *context, const char *text, const cJSON *cell) {
    bool past = cell_is(cell, "past_limit");
    bool regressed = cell_is(cell, "regressed");
    (void)context;
    if (past || regressed) {
        print_part(STYLE_PLAIN, " **%s** %s%s |", text, past ? "\\*" : "", regressed ? "!" : "");
    } else {
        print_part(STYLE_PLAIN, " %s |", text);
    }
}

static void markdown_paragraph(const char *text) {
    print_newline();
    markdown_text(text);
    print_newline();
}

void compare_print_markdown(const struct comparison *comparison) {
    struct markdown markdown = {0};
    lay_out(comparison,
            &(struct layout){&markdown, markdown_title, markdown_label, markdown_value});
    print_newline();

    struct buf caption = {0};
    put_caption(&caption, comparison);
    markdown_paragraph(buf_text(&caption));
    buf_free(&caption);
    print_legends(comparison, markdown_paragraph);
}

/* ---- CSV: a row for each cell, in the metric's own unit ---- */

void compare_print_csv(const struct comparison *comparison) {
    static const char *const keys[] = {"runs",  "worlds",     "worst",    "mean",
                                       "limit", "past_limit", "baseline", "regressed"};
    size_t key_count = COUNT_OF(keys) - (comparison->baseline ? 0 : 2);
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
