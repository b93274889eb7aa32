/* A world's fits in words: how far each peg leans in its bore, and what lets it. */
#include "cli/output/world_view.h"

#include <math.h>

/* A smaller share of the lean than this would be printed as 0%. */
#define MIN_SHARE 0.005

static double degrees(double radians) {
    return radians * 180 / M_PI;
}

/* The ratios are multiples of the allowed lean, so their differences give angles. */
static void put_lean_cause(struct buf *out, const cJSON *fit) {
    double allowed_deg = degrees(json_get_number(fit, "allowed_lean_rad"));
    double one_row_ratio = json_get_number(fit, "one_row_ratio");
    double excess_deg = allowed_deg * (json_get_number(fit, "lean_ratio") - 1);
    double wall_deg = allowed_deg * (json_get_number(fit, "wall_ratio") - 1);
    double splitting_deg = wall_deg - allowed_deg * (one_row_ratio - 1);
    /* fmax turns an absent penetration, NaN, into 0. */
    double wall_um = 1e6 * fmax(0, json_get_number(fit, "wall_penetration_m"));
    if (excess_deg <= 0) {
        buf_printf(out, " Wall penetration is %.1f µm.", wall_um);
        return;
    }
    buf_printf(out, " That is %.3f° too far. Wall penetration, %.1f µm at its deepest,", excess_deg,
               wall_um);
    if (isnan(wall_deg)) {
        buf_puts(out, " cannot be turned into a lean without two opposing patches of contact.");
        return;
    }
    buf_printf(out, " accounts for %.3f° (%.0f%%).", wall_deg, 100 * wall_deg / excess_deg);
    if (splitting_deg > MIN_SHARE * wall_deg) {
        buf_printf(out,
                   " If one row carried each patch, %.3f° of that (%.0f%%) would go, leaving a "
                   "ratio of %.3f, but only in an engine that splits a patch's stiffness among its "
                   "rows. MuJoCo does not.",
                   splitting_deg, 100 * splitting_deg / wall_deg, one_row_ratio);
    } else {
        buf_puts(out, " None of that would go if one row carried each patch.");
    }
}

static void put_lean(struct buf *out, const cJSON *fit) {
    double ratio = json_get_number(fit, "lean_ratio");
    double peak = json_get_number(fit, "peak_lean_ratio");
    double allowed_deg = degrees(json_get_number(fit, "allowed_lean_rad"));
    double direction_deg = degrees(json_get_number(fit, "direction_rad"));
    if (isnan(ratio) && isnan(peak)) {
        buf_puts(out, "The peg was never seated.");
    } else if (isnan(ratio)) {
        buf_puts(out, "The peg is not seated now.");
    } else {
        buf_printf(out, "The peg leans %.3f°", ratio * allowed_deg);
        if (!isnan(direction_deg)) {
            buf_printf(out, " toward %ld°", (lround(direction_deg) % 360 + 360) % 360);
        }
        buf_printf(out, ", %.3f times the %.3f° that its bore allows.", ratio, allowed_deg);
        put_lean_cause(out, fit);
    }
    if (!isnan(peak)) {
        buf_printf(out, " The ratio peaked at %.3f; it warns past %g and fails past %g.", peak,
                   json_get_number(fit, "warn_ratio"), json_get_number(fit, "fail_ratio"));
    }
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
