#include "cli/output/world_view.h"

#include "cli/output/outcome_view.h"

#include <limits.h>

/* A world that has fallen apart can have hundreds of pairs past their limit. */
#define MAX_CLOCK_ROWS 8

void world_view_print_worst(enum status worst, enum status latest, double warned_checks,
                            double checks) {
    print_part(print_health_style(status_names[worst]), "%s", status_names[worst]);
    if (worst == STATUS_DEGRADED && warned_checks > 0) {
        print_part(STYLE_PLAIN, " in %.0f of %.0f check%s (%.3g%%)", warned_checks, checks,
                   view_plural(checks), 100 * warned_checks / checks);
    }
    if (latest != worst) {
        print_part(STYLE_PLAIN, ", now ");
        print_part(print_health_style(status_names[latest]), "%s", status_names[latest]);
    }
}

static void print_summary(const cJSON *world) {
    double frames = json_get_number(world, "frames");
    print_part(STYLE_BOLD, "World %.0f, episode %.0f: ", json_get_number(world, "world"),
               json_get_number(world, "episode"));
    world_view_print_worst(view_status(world, "worst_status"), view_status(world, "status"),
                           json_get_number(world, "warned_checks"), frames);
    if (!(frames > 0)) {
        print_line(STYLE_PLAIN, ", with no frame yet");
        return;
    }
    if (cJSON_IsTrue(json_get(world, "frozen"))) {
        print_part(STYLE_PLAIN, ", frozen");
    } else if (view_is(world, "status", "DEGRADED") && json_get(world, "warned_checks")) {
        print_part(STYLE_PLAIN, ", and still so");
    }
    print_line(STYLE_PLAIN, " at %.6g s, after %.0f frame%s", json_get_number(world, "t_s"), frames,
               view_plural(frames));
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

/* `seen` is an object whose keys are the flags' names. */
static void flag_name_cell(struct text_table *table, const cJSON *flag) {
    text_table_text(table, print_health_style(flag->string), flag->string);
}

static void print_seen(const cJSON *seen) {
    static const struct view_column columns[] = {
        {"SEEN", .cell = flag_name_cell},
        {"FIRST (s)", "first_t_s", .scale = 1, .decimals = 4},
        {"LAST (s)", "last_t_s", .scale = 1, .decimals = 4},
        {"CHECKS", "checks", .scale = 1},
        {"DEPTH (mm)", "depth_m", .scale = 1e3, .decimals = 3},
        {"PAIR", .cell = view_pair_cell},
        {0},
    };
    if (cJSON_GetArraySize(seen) == 0) {
        return;
    }
    print_newline();
    view_print_table(2, columns, seen, INT_MAX);
    const cJSON *flag = NULL;
    cJSON_ArrayForEach(flag, seen) {
        /* A measure's detail is part of the problem, which follows. */
        if (flag->string && json_get_string(flag, "detail") && !json_get(flag, "measure")) {
            print_wrapped("  ", "%s: %s", flag->string, json_get_string(flag, "detail"));
        }
    }
}

static void print_clocks(const cJSON *clocks) {
    static const struct view_column columns[] = {
        {"PAST ITS LIMIT", .cell = view_pair_cell},
        {"FOR (s)", "elapsed_s", .scale = 1, .decimals = 4},
        {"DEPTH (mm)", "depth_m", .scale = 1e3, .decimals = 3},
        {"LIMIT (mm)", "limit_m", .scale = 1e3, .decimals = 3},
        {0},
    };
    int count = cJSON_GetArraySize(clocks);
    if (count == 0) {
        return;
    }
    print_newline();
    view_print_table(2, columns, clocks, MAX_CLOCK_ROWS);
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

void world_view_print(const cJSON *world) {
    print_summary(world);
    outcome_view_print(json_get(world, "outcome"));
    print_seen(json_get(world, "seen"));
    print_clocks(json_get(world, "clocks"));
    world_view_print_fits(world);
    const cJSON *failure = json_get(world, "failure");
    if (failure) {
        print_newline();
        print_line(STYLE_BAD, "Failed with %s (%s) at %.6g s:", view_text(failure, "flag"),
                   view_text(failure, "rule"), json_get_number(failure, "t_s"));
        world_view_print_remedy(world);
    } else if (json_get(world, "problem")) {
        print_newline();
        print_line(STYLE_WARN, "It did not fail, but its physics is in doubt:");
        world_view_print_remedy(world);
    }
}
