/* A world's fits: each one's explanation, and its patches of contact. */
#include "cli/output/world_view.h"

#include "health/lean.h"

/* From the figures, since a 0.1.0 daemon gives no "explanation". */
static void put_lean(struct buf *out, const cJSON *fit) {
    struct lean lean = {
        .allowed_lean_rad = json_get_number(fit, "allowed_lean_rad"),
        .lean_ratio = json_get_number(fit, "lean_ratio"),
        .peak_lean_ratio = json_get_number(fit, "peak_lean_ratio"),
        .direction_rad = json_get_number(fit, "direction_rad"),
        .wall_penetration_m = json_get_number(fit, "wall_penetration_m"),
        .wall_ratio = json_get_number(fit, "wall_ratio"),
        .one_row_ratio = json_get_number(fit, "one_row_ratio"),
        .warn_ratio = json_get_number(fit, "warn_ratio"),
        .fail_ratio = json_get_number(fit, "fail_ratio"),
    };
    lean_put_words(out, &lean);
}

static void print_patches(const cJSON *fit) {
    static const struct view_column columns[] = {
        {"ROWS", "rows", .scale = 1},
        {"DEEPEST (µm)", "deepest_m", .scale = 1e6, .decimals = 1},
        {"MEAN (µm)", "mean_m", .scale = 1e6, .decimals = 1},
        {0},
    };
    const cJSON *patches = json_get(fit, "patches");
    if (cJSON_GetArraySize(patches) == 0) {
        return;
    }
    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_RIGHT, "PATCH");
    view_add_columns(&table, columns);
    int number = 0;
    const cJSON *patch = NULL;
    cJSON_ArrayForEach(patch, patches) {
        text_table_number(&table, STYLE_PLAIN, 0, ++number);
        view_add_row(&table, columns, patch);
    }
    text_table_print(&table);
}

void world_view_print_fits(const cJSON *world) {
    const cJSON *fit = NULL;
    cJSON_ArrayForEach(fit, json_get(world, "fits")) {
        struct buf words = {0};
        put_lean(&words, fit);
        print_newline();
        print_line(STYLE_BOLD, "Fit %s in world %.0f:", view_text(fit, "name"),
                   json_get_number(world, "world"));
        print_wrapped("  ", "%s", buf_text(&words));
        print_patches(fit);
        buf_free(&words);
    }
}
