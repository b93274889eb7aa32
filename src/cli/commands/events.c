/*
 * --follow polls the log from the last id that it printed. Unlike an open event stream, that
 * survives a restart of the daemon and passes through any proxy.
 */
#include "base/minmax.h"
#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/notifier.h"
#include "cli/output/view.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define POLL_MS 250
/* Wide enough for the name of any flag or type of event. */
#define TYPE_COLUMNS 16

struct log {
    struct http *http;
    const struct args *args;
    struct notifier *notifier; /* or NULL */
    double last_id;
    size_t run_columns; /* the widest id so far */
};

static void begin_path(const struct log *log, const char *order) {
    http_path(log->http, "/v1/events?order=%s", order);
    http_parameter(log->http, "run", args_text(log->args, "run"));
}

/* Ends the row of a run's own event. */
static void print_who(const struct log *log, const cJSON *event) {
    const char *by = json_get_string(event, "by");
    const char *note = json_get_string(event, "note");
    if (by) {
        int padding = (int)(log->run_columns - strlen(view_text(event, "run")));
        print_part(STYLE_PLAIN, "%*s  by %s", padding, "", by);
    }
    if (note) {
        print_part(STYLE_PLAIN, ": %s", note);
    }
    print_newline();
}

static void print_row(const struct log *log, const cJSON *event) {
    const char *at = view_text(event, "at");
    const char *run = view_text(event, "run");
    const char *flag = json_get_string(event, "flag");
    print_part(STYLE_PLAIN, "%.10s %.12s  ", at, view_time_of_day(at));
    if (flag) {
        print_part(print_health_style(flag), "%-*s", TYPE_COLUMNS, flag);
        print_line(STYLE_PLAIN, "  %-*s  world %.0f, episode %.0f, at %.6g s",
                   (int)log->run_columns, run, json_get_number(event, "world"),
                   json_get_number(event, "episode"), json_get_number(event, "t_s"));
    } else {
        print_part(STYLE_PLAIN, "%-*s  %s", TYPE_COLUMNS, view_text(event, "type"), run);
        print_who(log, event);
    }
}

static void widen_run_column(struct log *log, const cJSON *event) {
    log->run_columns = larger(log->run_columns, strlen(view_text(event, "run")));
}

static void print_event(struct log *log, const cJSON *event) {
    log->last_id = json_get_number(event, "id");
    if (args_has(log->args, "json")) {
        print_json_tree(event);
    } else {
        widen_run_column(log, event);
        print_row(log, event);
    }
}

/* The latest events, oldest first. */
static cJSON *fetch_latest(const struct log *log, uint64_t limit, struct error *error) {
    begin_path(log, "newest");
    cJSON *events = http_get_list(log->http, "events", limit, error);
    if (!events) {
        return NULL;
    }
    for (cJSON *newest = events->child; newest && newest->next;) {
        cJSON_InsertItemInArray(events, 0, cJSON_DetachItemViaPointer(events, newest->next));
    }
    return events;
}

static void print_latest(struct log *log, const cJSON *events) {
    bool json = args_has(log->args, "json");
    bool follow = args_has(log->args, "follow");
    if (json && !follow) {
        print_json_list("events", events);
        return;
    }
    if (!events->child && !follow) {
        print_line(STYLE_PLAIN, "No events found.");
    } else if (!json) {
        print_line(STYLE_BOLD, "%-23s  %-*s  RUN", "TIME (UTC)", TYPE_COLUMNS, "EVENT");
    }
    const cJSON *event = NULL;
    cJSON_ArrayForEach(event, events) {
        widen_run_column(log, event);
    }
    cJSON_ArrayForEach(event, events) {
        print_event(log, event);
    }
}

static bool print_new_events(struct log *log, struct error *error) {
    char cursor[32];
    snprintf(cursor, sizeof cursor, "%.0f", log->last_id);
    begin_path(log, "oldest");
    http_parameter(log->http, "cursor", cursor);
    http_parameter(log->http, "limit", "1000");
    cJSON *page = http_get(log->http, error);
    if (!page) {
        return false;
    }
    const cJSON *event = NULL;
    bool ok = true;
    cJSON_ArrayForEach(event, json_get(page, "events")) {
        if (log->notifier && !notifier_take(log->notifier, event, error)) {
            ok = false;
            break;
        }
        print_event(log, event);
    }
    cJSON_Delete(page);
    if (ok && log->notifier) {
        ok = notifier_move_cursor(log->notifier, log->last_id, error);
    }
    return ok;
}

/* The daemon may come back with a restored or empty store, whose ids are lower than ours. */
static bool rejoin(struct log *log, struct error *error) {
    cJSON *latest = fetch_latest(log, 1, error);
    if (!latest) {
        return false;
    }
    /* An empty log gives NaN, which fmax turns into 0. */
    log->last_id = fmin(log->last_id, fmax(0, json_get_number(latest->child, "id")));
    cJSON_Delete(latest);
    return true;
}

/* Sleeps, but ends the program as soon as the reader of its pipe, such as head, has gone. */
static void pause_for_events(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, POLL_MS) > 0) {
        raise(SIGPIPE);
    }
}

static int follow(struct log *log) {
    struct error error;
    bool connected = true;
    while (fflush(stdout) == 0) {
        double before = log->last_id;
        bool was_connected = connected;
        if (connected) {
            connected = print_new_events(log, &error);
        } else {
            connected = rejoin(log, &error);
        }
        if (connected && !was_connected) {
            print_note("the daemon is back");
        }
        if (!connected && error.code != ERROR_UNREACHABLE) {
            return print_error(&error);
        }
        if (!connected && was_connected) {
            print_note("%s; trying again", error.message);
        }
        if (log->last_id == before) {
            pause_for_events();
        }
    }
    return EXIT_BAD_INPUT; /* print_end says why the output failed */
}

/* Goes on from where an earlier start stopped, or else from the oldest of the latest events. */
static int follow_and_post(struct log *log, const cJSON *latest) {
    struct error error;
    log->notifier = notifier_open(log->http, log->args, &error);
    if (!log->notifier) {
        return print_error(&error);
    }
    log->last_id = notifier_cursor(log->notifier);
    if (isnan(log->last_id)) {
        log->last_id = fmax(0, json_get_number(latest->child, "id") - 1);
    }
    int status;
    if (rejoin(log, &error) && notifier_move_cursor(log->notifier, log->last_id, &error)) {
        print_latest(log, &(cJSON){0});
        status = follow(log);
    } else {
        status = print_error(&error);
    }
    notifier_close(log->notifier);
    return status;
}

static int list_events(struct http *http, const struct args *args) {
    struct log log = {.http = http, .args = args};
    struct error error;
    if (args_has(args, "post") && !args_has(args, "follow")) {
        error_set(&error, ERROR_BAD_USAGE, "--post needs --follow");
        return print_error(&error);
    }
    if (args_has(args, "cursor-file") && !args_has(args, "post")) {
        error_set(&error, ERROR_BAD_USAGE, "--cursor-file needs --post");
        return print_error(&error);
    }
    uint64_t limit = args_has(args, "all") ? HTTP_NO_LIMIT : (uint64_t)args_integer(args, "limit");
    cJSON *events = fetch_latest(&log, limit, &error);
    if (!events) {
        return print_error(&error);
    }
    int status = EXIT_DONE;
    if (args_has(args, "post")) {
        status = follow_and_post(&log, events);
    } else {
        print_latest(&log, events);
        if (args_has(args, "follow")) {
            status = follow(&log);
        }
    }
    cJSON_Delete(events);
    return status;
}

static const struct option events_options[] = {
    {"follow", OPTION_FLAG, .help = "go on printing new events; with --json, one object a line"},
    {"run", OPTION_TEXT, "RUN", .help = "only this run's events"},
    {"limit", OPTION_INTEGER, "N", .help = "begin with the latest N", .fallback = "100", .min = 1,
     .max = INT32_MAX},
    {"all", OPTION_FLAG, .help = "begin with the whole log"},
    {"post", OPTION_TEXT, "URL",
     .help = "post each run's first failure of each kind to this Slack webhook"},
    {"cursor-file", OPTION_PATH, "FILE",
     .help = "where --post remembers its place, instead of under ~/.local/state"},
    {0},
};

const struct command events_command = {
    .name = "events",
    .summary = "print the event log, or follow it",
    .description = "Prints the latest events, oldest first: runs opening and closing, and each "
                   "flag when an episode first sees it. Following goes on across a restart of the "
                   "daemon, with no event missed or repeated.",
    .example = "simhealth events --follow",
    .options = {events_options, endpoint_options},
    .query = list_events,
};
