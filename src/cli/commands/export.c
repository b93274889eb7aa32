#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/subject.h"
#include "cli/output/episodes_csv.h"
#include "cli/output/view.h"
#include "health/judge.h"

static void print_json_line(void *subject, const cJSON *episode) {
    struct buf out = {0};
    view_put_with_run(&out, ((const struct subject *)subject)->id, episode);
    print_json(&out);
}

static bool print_csv(const struct subject *subject, struct error *error) {
    struct episodes_csv *csv = episodes_csv_open(subject->runs, error);
    if (!csv) {
        return false;
    }
    bool ok = http_each(subject->http, "episodes", HTTP_NO_LIMIT, episodes_csv_add, csv, error);
    if (ok) {
        ok = episodes_csv_print(csv, error);
    }
    episodes_csv_free(csv);
    return ok;
}

static void begin_path(const struct subject *subject, const struct args *args) {
    subject_path(subject, "/episodes");
    http_integer_parameter(subject->http, args, "world");
    http_parameter(subject->http, "flag", args_text(args, "flag"));
}

/* It asks afterwards, since a live run may have been thinned while it was read. */
static bool note_what_is_missing(const struct subject *subject, const struct args *args,
                                 struct error *error) {
    begin_path(subject, args);
    http_parameter(subject->http, "limit", "1");
    cJSON *page = http_get(subject->http, error);
    if (!page) {
        return false;
    }
    const char *sample = json_get_string(json_get(page, "sample"), "summary");
    bool is_empty = cJSON_GetArraySize(json_get(page, "episodes")) == 0;
    if (sample) {
        print_note("%s: %s", is_empty ? "none of these episodes is kept" : "this is a sample",
                   sample);
    } else if (is_empty) {
        print_note("there is no such ended episode to export");
    }
    cJSON_Delete(page);
    return true;
}

static bool print_episodes(struct subject *subject, const struct args *args, struct error *error) {
    struct http *http = subject->http;
    begin_path(subject, args);
    if (args_is(args, "format", "csv") && !args_has(args, "json")) {
        return print_csv(subject, error);
    }
    return http_each(http, "episodes", HTTP_NO_LIMIT, print_json_line, subject, error);
}

static int export_episodes(struct http *http, const struct args *args) {
    struct error error;
    struct subject subject;
    bool ok = subject_find(&subject, http, args->operands[0], &error);
    if (ok) {
        ok = print_episodes(&subject, args, &error);
    }
    if (ok) {
        ok = note_what_is_missing(&subject, args, &error);
    }
    if (ok && !json_get(subject.summary, "closed_at")) {
        print_note("the %s is not closed, so episodes that have not ended are left out",
                   subject.group ? "group" : "run");
    }
    subject_free(&subject);
    if (!ok) {
        return print_error(&error);
    }
    return EXIT_DONE;
}

static const struct option export_options[] = {
    {"format", OPTION_CHOICE, "csv|jsonl",
     .help = "a flat row, or a whole episode in JSON, on each line; --json means jsonl",
     .fallback = "csv"},
    {"world", OPTION_INTEGER, "W", .help = "only this world's episodes, in each run",
     .max = JUDGE_MAX_WORLDS - 1},
    {"flag", OPTION_TEXT, "FLAG", .help = "only those that saw this flag"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .operands = {"RUN"},
    .summary = "print episodes as CSV or JSON lines",
    .description = "Prints the ended episodes of a run or a group, oldest first, with their "
                   "outcomes. A name stands for its newest group. In CSV, text that a spreadsheet "
                   "would take for a formula is led by an apostrophe. If the daemon kept only a "
                   "sample, a note on standard error says of how many.",
    .example = "simhealth export grasp > grasp.csv\n"
               "simhealth export grasp --json --flag TUNNEL",
    .options = {export_options, endpoint_options},
    .query = export_episodes,
};
