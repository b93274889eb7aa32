/* The lists: `runs` and `groups`, which take the same filters, and a fleet's `hosts`. */
#include "cli/commands/commands.h"
#include "cli/commands/run_filter.h"
#include "cli/net/endpoint.h"
#include "cli/output/run_view.h"
#include "cli/output/view.h"

#include <limits.h>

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
    const struct view_column *const parts[] = {columns, run_view_host_columns(rows),
                                               run_view_pin_columns(rows),
                                               run_view_damage_columns(rows)};
    struct text_table table = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        view_add_columns(&table, parts[i]);
    }
    for (const cJSON *row = rows->child; row; row = row->next) {
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            view_add_row(&table, parts[i], row);
        }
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

static void host_state_cell(struct text_table *table, const cJSON *host) {
    enum style style = view_is(host, "state", "shipping") ? STYLE_PLAIN : STYLE_WARN;
    text_table_text(table, style, view_text(host, "state"));
}

static const struct view_column host_columns[] = {
    {"HOST", "name", .cell = view_text_cell},
    {"STATE", .cell = host_state_cell},
    {"LAST HEARD (UTC)", "heard_at", .cell = view_time_cell},
    {"LAG (s)", "lag_s", .scale = 1, .decimals = 1},
    {"CLOCK (s)", "clock_ahead_s", .scale = 1, .decimals = 1},
    {"LOST EPISODES", "episodes", .within = "lost", .scale = 1},
    {"VERSION", "version", .cell = view_text_cell},
    {0},
};

static int list_hosts(struct http *http, const struct args *args) {
    struct error error;
    http_path(http, "/v1/hosts");
    cJSON *hosts = http_get_list(http, "hosts", HTTP_NO_LIMIT, &error);
    if (!hosts) {
        return print_error(&error);
    }
    if (args_has(args, "json")) {
        print_json_list("hosts", hosts);
    } else if (hosts->child) {
        view_print_table(0, host_columns, hosts, INT_MAX);
    } else {
        print_line(STYLE_PLAIN,
                   "No hosts found. Only a fleet's view, simhealthd --fleet, has any.");
    }
    for (const cJSON *host = hosts->child; host; host = host->next) {
        const cJSON *conflict = json_get(host, "conflict");
        if (conflict) {
            print_note("a store that shipped as %s was refused at %s: %s", view_text(host, "name"),
                       view_text(conflict, "at"), view_text(conflict, "message"));
        }
    }
    cJSON_Delete(hosts);
    return EXIT_DONE;
}

const struct command hosts_command = {
    .name = "hosts",
    .summary = "list the hosts of a fleet",
    .description = "Lists the daemons that ship to a fleet, as of their last heartbeats. LAG is "
                   "how far the fleet is behind a host, CLOCK how far that host's is ahead of the "
                   "database's, and LOST EPISODES how many it removed before they were shipped.",
    .example = "simhealth hosts --url http://fleet.example:7451",
    .options = {endpoint_options},
    .query = list_hosts,
};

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
