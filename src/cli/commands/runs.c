/* The two lists, `runs` and `groups`, which take the same filters. */
#include "cli/commands/commands.h"
#include "cli/commands/run_filter.h"
#include "cli/net/endpoint.h"
#include "cli/output/run_view.h"
#include "cli/output/view.h"

static const struct view_column run_columns[] = {
    {"RUN", "id", .cell = view_text_cell},
    {"NAME", "name", .cell = view_text_cell},
    {"OPENED (UTC)", "opened_at", .cell = view_time_cell},
    {"STATE", "state", .cell = view_state_cell},
    {"WORLDS", "worlds", .scale = 1},
    {"STATUS", "status", .cell = view_health_cell},
    {"WORST", "worst_status", .cell = view_health_cell},
    {"SEEN", "seen_flags", .cell = view_flags_cell},
    {0},
};

static const struct view_column group_columns[] = {
    {"GROUP", "id", .cell = view_text_cell},
    {"NAME", "name", .cell = view_text_cell},
    {"OPENED (UTC)", "opened_at", .cell = view_time_cell},
    {"STATE", "state", .cell = view_state_cell},
    {"RUNS", "runs", .scale = 1},
    {"EPISODES", "episodes", .scale = 1},
    {"FAILED", "INVALID", .within = "episode_counts", .scale = 1},
    {"WORST", "worst_status", .cell = view_health_cell},
    {"SEEN", "seen_flags", .cell = view_flags_cell},
    {0},
};

static void print_table(const struct view_column *columns, const cJSON *rows) {
    const struct view_column *pins = run_view_pin_columns(rows);
    const struct view_column *damage = run_view_damage_columns(rows);
    struct text_table table = {0};
    view_add_columns(&table, columns);
    view_add_columns(&table, pins);
    view_add_columns(&table, damage);
    for (const cJSON *row = rows->child; row; row = row->next) {
        view_add_row(&table, columns, row);
        view_add_row(&table, pins, row);
        view_add_row(&table, damage, row);
    }
    text_table_print(&table);
}

/* Frees `rows`. */
static int print_list(const struct args *args, const char *plural,
                      const struct view_column *columns, cJSON *rows) {
    bool more = list_trim(args, rows);
    if (args_has(args, "json")) {
        print_json_list(plural, rows);
    } else if (rows->child) {
        print_table(columns, rows);
    } else {
        print_line(STYLE_PLAIN, "No %s found.", plural);
    }
    if (more) {
        print_note("these are the newest %d; --all lists them all", cJSON_GetArraySize(rows));
    }
    cJSON_Delete(rows);
    return EXIT_DONE;
}

static int list_runs(struct http *http, const struct args *args) {
    struct error error;
    list_filter_path(http, args, "runs");
    http_parameter(http, "group", args_text(args, "group"));
    cJSON *runs = http_get_list(http, "runs", list_rows_to_fetch(args), &error);
    if (!runs) {
        return print_error(&error);
    }
    return print_list(args, "runs", run_columns, runs);
}

/* For a daemon without groups. NULL if that is not why it refused them. */
static cJSON *fetch_runs_as_groups(struct http *http, const struct args *args,
                                   struct error *error) {
    list_filter_path(http, args, "runs");
    cJSON *runs = http_get_list(http, "runs", list_rows_to_fetch(args), error);
    if (!runs) {
        return NULL;
    }
    print_note("this daemon is too old to know groups, so each run is listed by itself");
    for (cJSON *run = runs->child; run; run = run->next) {
        cJSON_AddStringToObject(run, "group", view_text(run, "id"));
        cJSON_AddStringToObject(run, "newest_run", view_text(run, "id"));
        cJSON_AddNumberToObject(run, "runs", 1);
    }
    return runs;
}

static int list_groups(struct http *http, const struct args *args) {
    struct error error;
    list_filter_path(http, args, "groups");
    cJSON *groups = http_get_list(http, "groups", list_rows_to_fetch(args), &error);
    if (!groups && error.code == ERROR_REFUSED) {
        groups = fetch_runs_as_groups(http, args, &error);
    }
    if (!groups) {
        return print_error(&error);
    }
    return print_list(args, "groups", group_columns, groups);
}

const struct command runs_command = {
    .name = "runs",
    .summary = "list runs, newest first",
    .description = "Lists the daemon's runs, newest first. STATUS is the worst of a run's worlds "
                   "now; WORST and SEEN cover all its episodes.",
    .example = "simhealth runs --flag PEN_FAIL --since 2025-06-01",
    .options = {run_filter_options, group_filter_options, list_filter_options, list_size_options,
                endpoint_options},
    .query = list_runs,
};

const struct command groups_command = {
    .name = "groups",
    .summary = "list experiments, newest first",
    .description = "Lists the daemon's groups, newest first. A group is one experiment: the runs "
                   "that one launch opened under one name, in any of its processes.",
    .example = "simhealth groups --worst-status INVALID",
    .options = {run_filter_options, list_filter_options, list_size_options, endpoint_options},
    .query = list_groups,
};
