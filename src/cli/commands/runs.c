#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/http.h"
#include "cli/output/world_view.h"

static void add_row(struct grid *grid, const cJSON *run) {
    const char *state = view_text(run, "state");
    bool lost = strcmp(state, "stale") == 0 || strcmp(state, "disconnected") == 0;
    grid_text(grid, STYLE_PLAIN, json_get_string(run, "id"));
    grid_text(grid, STYLE_PLAIN, json_get_string(run, "name"));
    view_time_cell(grid, run, "opened_at");
    grid_text(grid, lost ? STYLE_WARN : STYLE_PLAIN, state);
    grid_number(grid, STYLE_PLAIN, 0, json_get_number(run, "worlds"));
    view_status_cell(grid, json_get_string(run, "status"));
    view_status_cell(grid, json_get_string(run, "worst_status"));
    view_flags_cell(grid, json_get(run, "seen_flags"));
}

static void print_table(const cJSON *runs) {
    struct grid grid = {0};
    grid_column(&grid, ALIGN_LEFT, "RUN");
    grid_column(&grid, ALIGN_LEFT, "NAME");
    grid_column(&grid, ALIGN_LEFT, "OPENED (UTC)");
    grid_column(&grid, ALIGN_LEFT, "STATE");
    grid_column(&grid, ALIGN_RIGHT, "WORLDS");
    grid_column(&grid, ALIGN_LEFT, "STATUS");
    grid_column(&grid, ALIGN_LEFT, "WORST");
    grid_column(&grid, ALIGN_LEFT, "SEEN");
    const cJSON *run = NULL;
    cJSON_ArrayForEach(run, runs) {
        add_row(&grid, run);
    }
    grid_print(&grid);
}

static int list_runs(struct http *http, const struct args *args) {
    static const char *const filters[] = {"flag", "state", "since", "until", "search"};
    http_path(http, "/v1/runs");
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        http_parameter(http, filters[i], args_text(args, filters[i]));
    }
    http_parameter(http, "worst_status", args_text(args, "worst-status"));
    http_filter_parameters(http, args);

    /* One run past the limit shows whether there are more. */
    int limit = (int)args_integer(args, "limit");
    bool all = args_has(args, "all");
    struct error error;
    cJSON *runs = http_get_list(http, "runs", all ? HTTP_NO_LIMIT : (uint64_t)limit + 1, &error);
    if (!runs) {
        return print_error(&error);
    }
    bool more = !all && cJSON_GetArraySize(runs) > limit;
    if (more) {
        cJSON_DeleteItemFromArray(runs, limit);
    }
    if (args_has(args, "json")) {
        struct buf out = {0};
        json_begin_object(&out, NULL);
        json_put_tree(&out, "runs", runs);
        json_end_object(&out);
        print_json(&out);
    } else if (runs->child) {
        print_table(runs);
    } else {
        print_line(STYLE_PLAIN, "No runs found.");
    }
    if (more) {
        print_note("these are the newest %d; --all lists every run", limit);
    }
    cJSON_Delete(runs);
    return EXIT_DONE;
}

static int run_runs(const struct args *args) {
    return http_command(args, list_runs);
}

static const struct option runs_options[] = {
    {.name = "flag",
     .kind = OPTION_TEXT,
     .value = "FLAG",
     .help = "only runs that have seen this flag, such as PEN_FAIL"},
    {.name = "worst-status",
     .kind = OPTION_CHOICE,
     .value = "UNKNOWN|OK|DEGRADED|INVALID",
     .help = "only runs whose worst episode reads so"},
    {.name = "state",
     .kind = OPTION_CHOICE,
     .value = "live|stale|disconnected|closed",
     .help = "only runs in this state"},
    {.name = "since",
     .kind = OPTION_TEXT,
     .value = "TIME",
     .help = "only runs opened from this date or RFC 3339 time on"},
    {.name = "until", .kind = OPTION_TEXT, .value = "TIME", .help = "only runs opened before it"},
    {.name = "search",
     .kind = OPTION_TEXT,
     .value = "TEXT",
     .help = "only runs with this in their id, name, engine or tags"},
    {.name = "limit",
     .kind = OPTION_INTEGER,
     .value = "N",
     .help = "list at most this many",
     .fallback = "100",
     .min = 1,
     .max = INT32_MAX},
    {.name = "all", .kind = OPTION_FLAG, .help = "list them all"},
    {0},
};

const struct command runs_command = {
    .name = "runs",
    .summary = "list runs, newest first",
    .description = "Lists the daemon's runs, newest first. STATUS is the worst of a run's worlds "
                   "now; WORST and SEEN cover all its episodes.",
    .example = "simhealth runs --flag PEN_FAIL --since 2025-06-01",
    .options = {http_filter_options, runs_options, endpoint_options},
    .run = run_runs,
};
