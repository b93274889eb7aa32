/* The commands that change runs: pin, unpin, close and delete. Each run takes one request. */
#include "cli/commands/commands.h"
#include "cli/commands/run_filter.h"
#include "cli/net/endpoint.h"
#include "cli/net/subject.h"
#include "cli/output/view.h"

struct change {
    const char *method;
    const char *path; /* after the run's */
    const char *key;  /* of the run's id in the answer */
    const char *done; /* leads the line that reports it */
};

static const struct change pinning = {"PUT", "/pin", "pinned", "Pinned"};
static const struct change unpinning = {"DELETE", "/pin", "unpinned", "Unpinned"};
static const struct change closing = {"PUT", "/close", "closed", "Closed"};
static const struct change deleting = {"DELETE", "", "deleted", "Deleted"};

static bool is_dry_run(const struct args *args, const struct change *change) {
    return (change == &closing || change == &deleting) && args_has(args, "dry-run");
}

/* The daemon's answer, or NULL. */
static cJSON *change_run(struct http *http, const struct args *args, const struct change *change,
                         const char *run, struct error *error) {
    bool dry_run = is_dry_run(args, change);
    http_run_path(http, run, "%s", change->path);
    http_parameter(http, "dry_run", dry_run ? "true" : NULL);
    http_parameter(http, "note", change == &pinning ? args_text(args, "note") : NULL);
    cJSON *answer = http_request(http, change->method, error);
    if (!answer || args_has(args, "json")) {
        return answer;
    }
    const char *id = view_text(answer, change->key);
    if (dry_run) {
        print_line(STYLE_PLAIN, "Would %s run %s", args->command->name, id);
    } else {
        print_line(STYLE_PLAIN, "%s run %s", change->done, id);
    }
    return answer;
}

/* A run that a filter matches is passed over if it is safe from the change, or has had it. */
static bool is_passed_over(const struct change *change, const cJSON *run) {
    if (change == &deleting && cJSON_IsTrue(json_get(run, "pinned"))) {
        print_note("keeping run %s, which is pinned", view_text(run, "id"));
        return true;
    }
    return change == &closing && view_is(run, "state", "closed");
}

/* An id that the user gave goes as it is, so that a fleet can refuse one that two runs share. */
static const char *id_to_change(const struct args *args, const cJSON *run) {
    const char *given = args->operands[0];
    if (given && !view_is(run, "name", given) && !view_is(run, "group", given)) {
        return given;
    }
    if (given && view_is(run, "id", given)) {
        return given;
    }
    return view_text(run, json_get(run, "full_id") ? "full_id" : "id");
}

/* A refusal does not stop the other runs' changes, but it shows in the exit status. */
static int change_each(struct http *http, const struct args *args, const struct change *change,
                       const cJSON *runs) {
    int status = EXIT_DONE;
    size_t changed = 0;
    struct buf ids = {0};
    json_begin_object(&ids, NULL);
    json_begin_array(&ids, change->key);
    for (const cJSON *run = runs->child; run && status != EXIT_UNREACHABLE; run = run->next) {
        if (is_passed_over(change, run)) {
            continue;
        }
        struct error error;
        cJSON *answer = change_run(http, args, change, id_to_change(args, run), &error);
        if (answer) {
            json_put_string(&ids, NULL, view_text(answer, change->key));
            changed++;
        } else {
            status = print_error(&error);
        }
        cJSON_Delete(answer);
    }
    json_end_array(&ids);
    if (is_dry_run(args, change)) {
        json_put_bool(&ids, "dry_run", true);
    }
    json_end_object(&ids);
    if (args_has(args, "json")) {
        print_json(&ids);
    } else if (changed == 0 && status == EXIT_DONE) {
        print_line(STYLE_PLAIN, "No runs to %s.", args->command->name);
    }
    buf_free(&ids);
    return status;
}

/* Sets `*any` if one of these is given. The daemon would take an empty one as "every run". */
static bool find_filters(const struct args *args, const struct option *options, bool *any,
                         struct error *error) {
    for (const struct option *option = options; option->name; option++) {
        const char *text = args_text(args, option->name);
        if (text && !text[strspn(text, " ")]) {
            return error_set(error, ERROR_BAD_USAGE, "--%s is empty", option->name);
        }
        *any |= text != NULL;
    }
    return true;
}

static bool check_choice(const struct args *args, struct error *error) {
    const struct option *const tables[] = {run_filter_options, group_filter_options,
                                           list_filter_options};
    bool filtered = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!find_filters(args, tables[i], &filtered, error)) {
            return false;
        }
    }
    const char *name = args->command->name;
    if (filtered && args->operands[0]) {
        return error_set(error, ERROR_BAD_USAGE, "%s takes RUN or filters, not both", name);
    }
    if (!filtered && !args->operands[0]) {
        return error_set(error, ERROR_BAD_USAGE,
                         "%s needs RUN or a filter; see 'simhealth %s --help'", name, name);
    }
    return true;
}

static int change_named(struct http *http, const struct args *args, const struct change *change) {
    struct error error;
    cJSON *answer = change_run(http, args, change, args->operands[0], &error);
    if (!answer) {
        return print_error(&error);
    }
    if (args_has(args, "json")) {
        print_json_tree(answer);
    }
    cJSON_Delete(answer);
    return EXIT_DONE;
}

static void keep_what_decides(void *runs, const cJSON *run) {
    cJSON *kept = cJSON_CreateObject();
    cJSON_AddStringToObject(kept, "id", view_text(run, "id"));
    if (json_get_string(run, "full_id")) {
        cJSON_AddStringToObject(kept, "full_id", view_text(run, "full_id"));
    }
    cJSON_AddStringToObject(kept, "state", view_text(run, "state"));
    cJSON_AddBoolToObject(kept, "pinned", cJSON_IsTrue(json_get(run, "pinned")));
    cJSON_AddItemToArray(runs, kept);
}

static int change_chosen(struct http *http, const struct args *args, const struct change *change) {
    struct error error;
    if (!check_choice(args, &error)) {
        return print_error(&error);
    }
    if (args->operands[0]) {
        return change_named(http, args, change);
    }
    list_filter_path(http, args, "runs");
    http_parameter(http, "group", args_text(args, "group"));
    cJSON *runs = cJSON_CreateArray();
    int status;
    if (!runs) {
        error_no_memory(&error);
        status = print_error(&error);
    } else if (http_each(http, "runs", HTTP_NO_LIMIT, keep_what_decides, runs, &error)) {
        status = change_each(http, args, change, runs);
    } else {
        status = print_error(&error);
    }
    cJSON_Delete(runs);
    return status;
}

/* A name stands for the whole experiment here, as it does for `show`. */
static int change_subject(struct http *http, const struct args *args, const struct change *change) {
    struct subject subject;
    struct error error;
    int status;
    if (subject_find(&subject, http, args->operands[0], &error)) {
        status = change_each(http, args, change, subject.runs);
    } else {
        status = print_error(&error);
    }
    subject_free(&subject);
    return status;
}

static int pin(struct http *http, const struct args *args) {
    return change_subject(http, args, &pinning);
}

static int unpin(struct http *http, const struct args *args) {
    return change_subject(http, args, &unpinning);
}

static int close_runs(struct http *http, const struct args *args) {
    return change_chosen(http, args, &closing);
}

static int delete_runs(struct http *http, const struct args *args) {
    return change_chosen(http, args, &deleting);
}

static const struct option pin_options[] = {
    {"note", OPTION_TEXT, "TEXT", .help = "why it is kept, shown wherever the run is"},
    {0},
};

static const struct option dry_run_options[] = {
    {"dry-run", OPTION_FLAG, .help = "only say what would be done"},
    {0},
};

const struct command pin_command = {
    .name = "pin",
    .operands = {"RUN"},
    .summary = "keep a run from retention and deletes",
    .description = "Pins a run, so that neither retention nor a delete removes any of it. A name "
                   "stands for every run of its newest group. Pinning again replaces the note, "
                   "if one is given.",
    .example = "simhealth pin grasp-7 --note 'figure 3 of the paper'",
    .options = {pin_options, endpoint_options},
    .query = pin,
};

const struct command unpin_command = {
    .name = "unpin",
    .operands = {"RUN"},
    .summary = "remove a run's pin and note",
    .description = "Removes a run's pin and its note, so that retention applies to it again. A "
                   "name stands for every run of its newest group.",
    .example = "simhealth unpin grasp-7",
    .options = {endpoint_options},
    .query = unpin,
};

const struct command close_command = {
    .name = "close",
    .operands = {"[RUN]"},
    .summary = "end a run whose sender has gone",
    .description = "Closes a run that is stale or disconnected, or each such run that the filters "
                   "match, so that its open episodes enter history. A name stands for its newest "
                   "run only. A live run is refused. If the sender comes back, the run and those "
                   "episodes go on.",
    .example = "simhealth close grasp-7\nsimhealth close --state stale",
    .options = {dry_run_options, run_filter_options, group_filter_options, list_filter_options,
                endpoint_options},
    .query = close_runs,
};

const struct command delete_command = {
    .name = "delete",
    .operands = {"[RUN]"},
    .summary = "delete runs and all their history",
    .description = "Deletes a run, or each run that the filters match, with its episodes, events "
                   "and replays, for good. A name stands for its newest run only. A run that is "
                   "still connected is refused. So is a pinned one, which filters pass over.",
    .example = "simhealth delete grasp-7\n"
               "simhealth delete --worst-status OK --until 2025-06-01 --dry-run",
    .options = {dry_run_options, run_filter_options, group_filter_options, list_filter_options,
                endpoint_options},
    .query = delete_runs,
};
