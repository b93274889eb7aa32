#include "cli/output/cause_view.h"

#include "cli/output/view.h"

#include <limits.h>

static void example_cell(struct text_table *table, const cJSON *example) {
    if (!example) {
        text_table_text(table, STYLE_DIM, "not kept");
        return;
    }
    text_table_cell(table, STYLE_PLAIN, "%s --world %.0f --episode %.0f", view_text(example, "run"),
                    json_get_number(example, "world"), json_get_number(example, "episode"));
}

static void parts_cell(struct text_table *table, const cJSON *cause) {
    if (json_get(cause, "a")) {
        view_pair_cell(table, cause);
    } else {
        text_table_text(table, STYLE_DIM, "(no part)");
    }
}

void cause_view_print(const cJSON *causes) {
    static const struct view_column columns[] = {
        {"FLAG", "flag", .cell = view_health_cell},
        {"PARTS", .cell = parts_cell},
        {"FAILED", "failed_episodes", .scale = 1},
        {"EPISODES", "episodes", .scale = 1},
        {"RUNS", "runs", .scale = 1},
        {"FIRST (UTC)", "first_seen_at", .cell = view_time_cell},
        {"LAST", "last_seen_at", .cell = view_time_cell},
        {"EXAMPLE, FOR simhealth show", "example", .cell = example_cell},
        {0},
    };
    view_print_table(0, columns, causes, INT_MAX);
}

void cause_view_print_unpaired(const cJSON *causes) {
    static const struct view_column columns[] = {
        {"FAILURES BY CAUSE", "flag", .cell = view_health_cell},
        {"PARTS", .cell = parts_cell},
        {"FAILED", "failed_episodes", .scale = 1},
        {0},
    };
    int rows = 0;
    bool any_unpaired = false;
    const cJSON *cause = NULL;
    cJSON_ArrayForEach(cause, causes) {
        if (json_get_number(cause, "failed_episodes") > 0) {
            rows++;
            any_unpaired |= !json_get(cause, "b");
        }
    }
    if (any_unpaired) {
        print_newline();
        view_print_table(2, columns, causes, rows);
    }
}
