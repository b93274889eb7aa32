#include "cli/commands/commands.h"
#include "cli/commands/run_filter.h"
#include "cli/net/endpoint.h"
#include "cli/output/view.h"

/* Warns of a run whose sender has gone quiet without closing it. */
static void state_cell(struct text_table *table, const cJSON *run) {
    bool lost = view_is(run, "state", "stale") || view_is(run, "state", "disconnected");
    text_table_text(table, lost ? STYLE_WARN : STYLE_PLAIN, view_text(run, "state"));
}

static const struct view_column columns[] = {
    {"RUN", "id", .cell = view_text_cell},
    {"NAME", "name", .cell = view_text_cell},
    {"OPENED (UTC)", "opened_at", .cell = view_time_cell},
    {"STATE", .cell = state_cell},
    {"WORLDS", "worlds", .scale = 1},
    {"STATUS", "status", .cell = view_health_cell},
    {"WORST", "worst_status", .cell = view_health_cell},
    {"SEEN", "seen_flags", .cell = view_flags_cell},
    {0},
};

static int list_runs(struct http *http, const struct args *args) {
    static const char *const filters[] = {"flag", "state", "since", "until", "search"};
    http_path(http, "/v1/runs");
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        http_parameter(http, filters[i], args_text(args, filters[i]));
    }
    http_parameter(http, "worst_status", args_text(args, "worst-status"));
    run_filter_parameters(http, args);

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
        print_json_list("runs", runs);
    } else if (runs->child) {
        view_print_table(0, columns, runs, cJSON_GetArraySize(runs));
    } else {
        print_line(STYLE_PLAIN, "No runs found.");
    }
    if (more) {
        print_note("these are the newest %d; --all lists every run", limit);
    }
    cJSON_Delete(runs);
    return EXIT_DONE;
}

static const struct option runs_options[] = {
    {"flag", OPTION_TEXT, "FLAG", .help = "only runs that have seen this flag, such as PEN_FAIL"},
    {"worst-status", OPTION_CHOICE, "UNKNOWN|OK|DEGRADED|INVALID",
     .help = "only runs whose worst episode reads so"},
    {"state", OPTION_CHOICE, "live|stale|disconnected|closed", .help = "only runs in this state"},
    {"since", OPTION_TEXT, "TIME", .help = "only runs opened from this date or RFC 3339 time on"},
    {"until", OPTION_TEXT, "TIME", .help = "only runs opened before it"},
    {"search", OPTION_TEXT, "TEXT",
     .help = "only runs with this in their id, name, engine or tags"},
    {"limit", OPTION_INTEGER, "N", .help = "list at most this many", .fallback = "100", .min = 1,
     .max = INT32_MAX},
    {"all", OPTION_FLAG, .help = "list them all"},
    {0},
};

const struct command runs_command = {
    .name = "runs",
    .summary = "list runs, newest first",
    .description = "Lists the daemon's runs, newest first. STATUS is the worst of a run's worlds "
                   "now; WORST and SEEN cover all its episodes.",
    .example = "simhealth runs --flag PEN_FAIL --since 2025-06-01",
    .options = {run_filter_options, runs_options, endpoint_options},
    .query = list_runs,
};
