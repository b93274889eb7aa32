#include "cli/output/view.h"

#include "base/minmax.h"

#include <assert.h>

const char *view_text(const cJSON *object, const char *key) {
    const char *text = json_get_string(object, key);
    return text ? text : "-";
}

bool view_is(const cJSON *object, const char *key, const char *word) {
    return strcmp(view_text(object, key), word) == 0;
}

enum status view_status(const cJSON *object, const char *key) {
    enum status status;
    if (!status_parse(view_text(object, key), &status)) {
        return STATUS_UNKNOWN;
    }
    return status;
}

const char *view_plural(double count) {
    return count == 1 ? "" : "s";
}

const char *view_time_of_day(const char *time) {
    return time + strnlen(time, strlen("2025-06-01T"));
}

void view_put_item(struct buf *list, const char *separator, const char *format, ...) {
    if (list->size) {
        buf_puts(list, separator);
    }
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(list, format, arguments);
    va_end(arguments);
}

void view_put_with_run(struct buf *out, const char *run, const cJSON *row) {
    const char *own = json_get_string(row, "run");
    json_begin_object(out, NULL);
    json_put_string(out, "run", own ? own : run);
    for (const cJSON *member = row->child; member; member = member->next) {
        if (member->string && strcmp(member->string, "run") != 0) {
            json_put_tree(out, member->string, member);
        }
    }
    json_end_object(out);
}

void view_text_cell(struct text_table *table, const cJSON *value) {
    text_table_text(table, STYLE_PLAIN, cJSON_GetStringValue(value));
}

void view_health_cell(struct text_table *table, const cJSON *value) {
    const char *name = cJSON_GetStringValue(value);
    text_table_text(table, print_health_style(name), name);
}

void view_flags_cell(struct text_table *table, const cJSON *value) {
    struct buf names = {0};
    enum style worst = STYLE_PLAIN;
    const cJSON *flag = NULL;
    cJSON_ArrayForEach(flag, value) {
        if (cJSON_IsString(flag)) {
            worst = larger(worst, print_health_style(flag->valuestring));
            view_put_item(&names, " ", "%s", flag->valuestring);
        }
    }
    text_table_text(table, worst, names.size ? buf_text(&names) : NULL);
    buf_free(&names);
}

void view_state_cell(struct text_table *table, const cJSON *value) {
    const char *state = cJSON_IsString(value) ? value->valuestring : "-";
    bool lost = strcmp(state, "stale") == 0 || strcmp(state, "disconnected") == 0;
    text_table_text(table, lost ? STYLE_WARN : STYLE_PLAIN, state);
}

void view_pair_cell(struct text_table *table, const cJSON *value) {
    const char *a = json_get_string(value, "a");
    const char *b = json_get_string(value, "b");
    if (a && b) {
        text_table_cell(table, STYLE_PLAIN, "%s / %s", a, b);
    } else {
        text_table_text(table, STYLE_PLAIN, a ? a : b);
    }
}

void view_time_cell(struct text_table *table, const cJSON *value) {
    const char *time = cJSON_IsString(value) ? value->valuestring : "-";
    text_table_cell(table, STYLE_PLAIN, "%.10s %.8s", time, view_time_of_day(time));
}

void view_add_columns(struct text_table *table, const struct view_column *columns) {
    for (; columns->title; columns++) {
        assert(columns->cell || columns->scale > 0);
        text_table_column(table, columns->cell ? ALIGN_LEFT : ALIGN_RIGHT, columns->title);
    }
}

void view_add_row(struct text_table *table, const struct view_column *columns, const cJSON *row) {
    for (const struct view_column *column = columns; column->title; column++) {
        const cJSON *value = row;
        if (column->within) {
            value = json_get(value, column->within);
        }
        if (column->key) {
            value = json_get(value, column->key);
        }
        if (column->cell) {
            column->cell(table, value);
        } else {
            text_table_number(table, STYLE_PLAIN, column->decimals,
                              column->scale * cJSON_GetNumberValue(value));
        }
    }
}

void view_print_table(int indent, const struct view_column *columns, const cJSON *rows,
                      int max_rows) {
    struct text_table table = {.indent = indent};
    view_add_columns(&table, columns);
    for (const cJSON *row = rows->child; row && max_rows > 0; row = row->next, max_rows--) {
        view_add_row(&table, columns, row);
    }
    text_table_print(&table);
}
