#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/http.h"
#include "cli/output/csv.h"
#include "cli/output/print.h"
#include "health/judge.h"

#include <math.h>

/* A column is an episode's member, or a member of the object `within` it, titled WITHIN_KEY. */
static const struct {
    const char *within;
    const char *key;
} columns[] = {
    {NULL, "id"},
    {NULL, "world"},
    {NULL, "episode"},
    {NULL, "ended_at"},
    {NULL, "ended_by"},
    {NULL, "t_s"},
    {NULL, "frames"},
    {NULL, "status"},
    {NULL, "worst_status"},
    {NULL, "seen_flags"},
    {NULL, "peak_penetration_m"},
    {"peak", "a"},
    {"peak", "b"},
    {"peak", "t_s"},
    {"failure", "flag"},
    {"failure", "rule"},
    {"failure", "a"},
    {"failure", "b"},
    {"failure", "t_s"},
    {"failure", "depth_m"},
    {"failure", "limit_m"},
    {NULL, "problem"},
};

/* Each is the largest over the episode's fits. */
static const char *const fit_columns[] = {"peak_lean_ratio", "peak_wall_penetration_m"};

static void add_title(struct buf *row, const char *within, const char *key) {
    struct buf title = {0};
    if (within) {
        buf_printf(&title, "%s_", within);
    }
    buf_puts(&title, key ? key : "");
    csv_text(row, buf_text(&title));
    buf_free(&title);
}

static void print_csv_titles(const cJSON *run) {
    struct buf row = {0};
    csv_text(&row, "run");
    csv_text(&row, "name");
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        add_title(&row, columns[i].within, columns[i].key);
    }
    for (size_t i = 0; i < COUNT_OF(fit_columns); i++) {
        csv_text(&row, fit_columns[i]);
    }
    const cJSON *tag = NULL;
    cJSON_ArrayForEach(tag, json_get(run, "tags")) {
        add_title(&row, "tag", tag->string);
    }
    csv_print(&row);
}

static void print_csv_row(void *run, const cJSON *episode) {
    struct buf row = {0};
    csv_value(&row, json_get(run, "id"));
    csv_value(&row, json_get(run, "name"));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const cJSON *object = columns[i].within ? json_get(episode, columns[i].within) : episode;
        csv_value(&row, json_get(object, columns[i].key));
    }
    const cJSON *item = NULL;
    for (size_t i = 0; i < COUNT_OF(fit_columns); i++) {
        double largest = NAN; /* fmax skips it, and a fit without the member */
        cJSON_ArrayForEach(item, json_get(episode, "fits")) {
            largest = fmax(largest, json_get_number(item, fit_columns[i]));
        }
        csv_number(&row, largest);
    }
    cJSON_ArrayForEach(item, json_get(run, "tags")) {
        csv_value(&row, item);
    }
    csv_print(&row);
}

static void print_json_line(void *run, const cJSON *episode) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "run", json_get_string(run, "id"));
    for (const cJSON *member = episode->child; member; member = member->next) {
        json_put_tree(&out, member->string, member);
    }
    json_end_object(&out);
    print_json(&out);
}

static int export_episodes(struct http *http, const struct args *args) {
    struct error error;
    cJSON *run = http_get_run(http, args->operands[0], &error);
    if (!run) {
        return print_error(&error);
    }
    http_run_path(http, json_get_string(run, "id"), "/episodes");
    http_integer_parameter(http, args, "world");
    http_parameter(http, "flag", args_text(args, "flag"));
    http_visitor *print_row = print_json_line;
    if (args_is(args, "format", "csv") && !args_has(args, "json")) {
        print_csv_titles(run);
        print_row = print_csv_row;
    }
    bool ok = http_each(http, "episodes", HTTP_NO_LIMIT, print_row, run, &error);
    if (ok && !json_get(run, "closed_at")) {
        print_note("the run is not closed, so episodes that have not ended are left out");
    }
    cJSON_Delete(run);
    if (!ok) {
        return print_error(&error);
    }
    return EXIT_DONE;
}

static const struct option export_options[] = {
    {"format", OPTION_CHOICE, "csv|jsonl",
     .help = "a flat row, or a whole episode in JSON, on each line; --json means jsonl",
     .fallback = "csv"},
    {"world", OPTION_INTEGER, "W", .help = "only this world's episodes",
     .max = JUDGE_MAX_WORLDS - 1},
    {"flag", OPTION_TEXT, "FLAG", .help = "only those that saw this flag"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .operands = {"RUN"},
    .summary = "print a run's episodes as CSV or JSON lines",
    .description = "Prints a run's ended episodes, oldest first. In CSV, text that a spreadsheet "
                   "would take for a formula is led by an apostrophe.",
    .example = "simhealth export grasp > grasp.csv\n"
               "simhealth export grasp --json --flag TUNNEL",
    .options = {export_options, endpoint_options},
    .query = export_episodes,
};
