#include "cli/output/world_view.h"

#include <math.h>

#define MAX_CLOCK_ROWS 8

const char *view_text(const cJSON *object, const char *key) {
    const char *text = json_get_string(object, key);
    return text ? text : "-";
}

const char *view_plural(double count) {
    return count == 1 ? "" : "s";
}

void view_status_cell(struct grid *grid, const char *status) {
    grid_text(grid, print_health_style(status), status);
}

void view_flags_cell(struct grid *grid, const cJSON *flags) {
    struct buf names = {0};
    enum style worst = STYLE_PLAIN;
    const cJSON *flag = NULL;
    cJSON_ArrayForEach(flag, flags) {
        if (cJSON_IsString(flag)) {
            enum style style = print_health_style(flag->valuestring);
            worst = style > worst ? style : worst;
            buf_printf(&names, "%s%s", names.size ? " " : "", flag->valuestring);
        }
    }
    grid_text(grid, worst, names.size ? buf_text(&names) : NULL);
    buf_free(&names);
}

void view_pair_cell(struct grid *grid, const cJSON *object) {
    const char *a = json_get_string(object, "a");
    const char *b = json_get_string(object, "b");
    if (a && b) {
        grid_cell(grid, STYLE_PLAIN, "%s / %s", a, b);
    } else {
        grid_text(grid, STYLE_PLAIN, a ? a : b);
    }
}

void view_time_cell(struct grid *grid, const cJSON *object, const char *key) {
    const char *time = view_text(object, key);
    grid_cell(grid, STYLE_PLAIN, "%.10s %.8s", time, strlen(time) > 10 ? time + 11 : "");
}

static void print_summary(const cJSON *world) {
    const char *status = view_text(world, "status");
    double frames = json_get_number(world, "frames");
    print_part(STYLE_BOLD, "World %.0f, episode %.0f: ", json_get_number(world, "world"),
               json_get_number(world, "episode"));
    print_part(print_health_style(status), "%s", status);
    if (!(frames > 0)) {
        print_line(STYLE_PLAIN, ", with no frame yet");
        return;
    }
    print_line(STYLE_PLAIN, "%s at %.6g s, after %.0f frame%s",
               cJSON_IsTrue(json_get(world, "frozen")) ? ", frozen" : "",
               json_get_number(world, "t_s"), frames, view_plural(frames));
    const cJSON *peak = json_get(world, "peak");
    if (peak) {
        print_wrapped("  ", "Depth is %.3f mm; its peak was %.3f mm, %s in %s at %.6g s.",
                      1e3 * json_get_number(world, "max_penetration_m"),
                      1e3 * json_get_number(world, "peak_penetration_m"), view_text(peak, "a"),
                      view_text(peak, "b"), json_get_number(peak, "t_s"));
    } else {
        print_wrapped("  ", "No contact had any depth.");
    }
}

static void print_seen(const cJSON *seen) {
    if (cJSON_GetArraySize(seen) == 0) {
        return;
    }
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "SEEN");
    grid_column(&grid, ALIGN_RIGHT, "FIRST (s)");
    grid_column(&grid, ALIGN_RIGHT, "LAST (s)");
    grid_column(&grid, ALIGN_RIGHT, "CHECKS");
    grid_column(&grid, ALIGN_RIGHT, "DEPTH (mm)");
    grid_column(&grid, ALIGN_LEFT, "PAIR");
    const cJSON *flag = NULL;
    cJSON_ArrayForEach(flag, seen) {
        view_status_cell(&grid, flag->string);
        grid_number(&grid, STYLE_PLAIN, 4, json_get_number(flag, "first_t_s"));
        grid_number(&grid, STYLE_PLAIN, 4, json_get_number(flag, "last_t_s"));
        grid_number(&grid, STYLE_PLAIN, 0, json_get_number(flag, "checks"));
        grid_number(&grid, STYLE_PLAIN, 3, 1e3 * json_get_number(flag, "depth_m"));
        view_pair_cell(&grid, flag);
    }
    print_newline();
    grid_print(&grid);
    cJSON_ArrayForEach(flag, seen) {
        if (flag->string && json_get_string(flag, "detail")) {
            print_wrapped("  ", "%s: %s", flag->string, json_get_string(flag, "detail"));
        }
    }
}

static void print_clocks(const cJSON *clocks) {
    int count = cJSON_GetArraySize(clocks);
    if (count == 0) {
        return;
    }
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "PAST ITS LIMIT");
    grid_column(&grid, ALIGN_RIGHT, "FOR (s)");
    grid_column(&grid, ALIGN_RIGHT, "DEPTH (mm)");
    grid_column(&grid, ALIGN_RIGHT, "LIMIT (mm)");
    for (int i = 0; i < count && i < MAX_CLOCK_ROWS; i++) {
        const cJSON *clock = cJSON_GetArrayItem(clocks, i);
        view_pair_cell(&grid, clock);
        grid_number(&grid, STYLE_PLAIN, 4, json_get_number(clock, "elapsed_s"));
        grid_number(&grid, STYLE_PLAIN, 3, 1e3 * json_get_number(clock, "depth_m"));
        grid_number(&grid, STYLE_PLAIN, 3, 1e3 * json_get_number(clock, "limit_m"));
    }
    print_newline();
    grid_print(&grid);
    if (count > MAX_CLOCK_ROWS) {
        print_line(STYLE_DIM, "  and %d more", count - MAX_CLOCK_ROWS);
    }
}

void world_view_print_remedy(const cJSON *world) {
    print_wrapped("  ", "%s", view_text(world, "problem"));
    const cJSON *advice = json_get(world, "advice");
    if (cJSON_GetArraySize(advice) > 0) {
        print_line(STYLE_BOLD, "  What to try:");
    }
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, advice) {
        print_wrapped("  - ", "%s", view_text(item, "message"));
    }
    const cJSON *override = json_get(world, "accepting_override");
    if (override) {
        struct buf text = {0};
        json_put_tree(&text, NULL, override);
        print_line(STYLE_BOLD, "  If this pair overlaps by design, add this to the policy:");
        print_line(STYLE_PLAIN, "    {\"overrides\":[%s]}", buf_text(&text));
        print_wrapped("    ", "It allows the depth seen so far. This pair may go on to sink "
                              "deeper, and other pairs may still fail.");
        buf_free(&text);
    }
}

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
    if (splitting_deg > wall_deg / 200) {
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
    if (isnan(ratio)) {
        buf_puts(out, isnan(peak) ? "The peg was never seated." : "The peg is not seated now.");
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
    const cJSON *patches = json_get(fit, "patches");
    if (cJSON_GetArraySize(patches) == 0) {
        return;
    }
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_RIGHT, "PATCH");
    grid_column(&grid, ALIGN_RIGHT, "ROWS");
    grid_column(&grid, ALIGN_RIGHT, "DEEPEST (µm)");
    grid_column(&grid, ALIGN_RIGHT, "MEAN (µm)");
    int number = 0;
    const cJSON *patch = NULL;
    cJSON_ArrayForEach(patch, patches) {
        grid_number(&grid, STYLE_PLAIN, 0, ++number);
        grid_number(&grid, STYLE_PLAIN, 0, json_get_number(patch, "rows"));
        grid_number(&grid, STYLE_PLAIN, 1, 1e6 * json_get_number(patch, "deepest_m"));
        grid_number(&grid, STYLE_PLAIN, 1, 1e6 * json_get_number(patch, "mean_m"));
    }
    grid_print(&grid);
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

void world_view_print(const cJSON *world) {
    print_summary(world);
    print_seen(json_get(world, "seen"));
    print_clocks(json_get(world, "clocks"));
    world_view_print_fits(world);
    const cJSON *failure = json_get(world, "failure");
    if (failure) {
        print_newline();
        print_line(STYLE_BAD, "Failed with %s (%s) at %.6g s:", view_text(failure, "flag"),
                   view_text(failure, "rule"), json_get_number(failure, "t_s"));
        world_view_print_remedy(world);
    }
}
