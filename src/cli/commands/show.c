#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/http.h"
#include "cli/output/run_view.h"
#include "cli/output/world_view.h"
#include "health/judge.h"

#include <inttypes.h>

/* Of a larger run, the tables are made from only this many worlds, the worst statuses first. */
#define MAX_WORLDS_FETCHED 8192
#define MAX_PAIRS 5
#define MAX_EPISODES 5

struct view {
    struct http *http;
    const struct args *args;
    cJSON *run;
    const char *id;
};

static void put_row(void *out, const cJSON *row) {
    json_put_tree(out, NULL, row);
}

static bool put_list(const struct view *view, struct buf *out, const char *plural,
                     struct error *error) {
    http_run_path(view->http, view->id, "/%s", plural);
    json_begin_array(out, plural);
    bool ok = http_each(view->http, plural, HTTP_NO_LIMIT, put_row, out, error);
    json_end_array(out);
    return ok;
}

/* `worlds` holds the Worlds themselves, as it does for check and run. */
static bool show_run_json(const struct view *view, struct error *error) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    for (const cJSON *member = view->run->child; member; member = member->next) {
        if (strcmp(member->string, "worlds") != 0) {
            json_put_tree(&out, member->string, member);
        }
    }
    bool ok = put_list(view, &out, "worlds", error) && put_list(view, &out, "pairs", error);
    json_end_object(&out);
    if (ok) {
        print_json(&out);
    }
    buf_free(&out);
    return ok;
}

static cJSON *fetch_worst_worlds(const struct view *view, struct error *error) {
    cJSON *worlds = NULL;
    int room = MAX_WORLDS_FETCHED;
    for (int status = STATUS_COUNT - 1; status >= 0 && room > 0; status--) {
        http_run_path(view->http, view->id, "/worlds?status=%s", status_names[status]);
        cJSON *more = http_get_list(view->http, "worlds", (uint64_t)room, error);
        while (more && worlds && worlds->child) {
            cJSON_AddItemToArray(more, cJSON_DetachItemFromArray(worlds, 0));
        }
        cJSON_Delete(worlds);
        worlds = more;
        room = worlds ? MAX_WORLDS_FETCHED - cJSON_GetArraySize(worlds) : 0;
    }
    return worlds;
}

static bool show_worlds(const struct view *view, struct error *error) {
    bool all = args_has(view->args, "all");
    http_run_path(view->http, view->id, "/worlds");
    cJSON *worlds = all || json_get_number(view->run, "worlds") <= MAX_WORLDS_FETCHED
                        ? http_get_list(view->http, "worlds", HTTP_NO_LIMIT, error)
                        : fetch_worst_worlds(view, error);
    if (!worlds) {
        return false;
    }
    double counts[STATUS_COUNT];
    run_view_counts(json_get(view->run, "world_counts"), counts);
    print_newline();
    worlds_view_print(worlds, counts, all);
    cJSON_Delete(worlds);
    return true;
}

/* Until a world has been reset, the worlds say all that there is to say. */
static bool has_earlier_episodes(const cJSON *run) {
    double ended_by_close = 0;
    if (json_get(run, "closed_at")) {
        ended_by_close = json_get_number(run, "worlds") -
                         json_get_number(json_get(run, "world_counts"), "UNKNOWN");
    }
    return json_get_number(run, "episodes") > ended_by_close;
}

static bool show_history(const struct view *view, struct error *error) {
    http_run_path(view->http, view->id, "/episodes?worst_status=INVALID&order=newest");
    cJSON *failed = http_get_list(view->http, "episodes", MAX_EPISODES, error);
    http_run_path(view->http, view->id, "/pairs");
    cJSON *pairs = failed ? http_get_list(view->http, "pairs", MAX_PAIRS, error) : NULL;
    bool ok = pairs != NULL;
    if (ok) {
        run_view_print_history(view->run, failed, pairs);
    }
    cJSON_Delete(failed);
    cJSON_Delete(pairs);
    return ok;
}

/* NULL if the daemon no longer has it, which leaves the rest worth showing. */
static cJSON *fetch_incident(const struct view *view, const cJSON *episode) {
    struct error ignored;
    http_run_path(view->http, view->id, "/worlds/%.0f/incident?episode=%.0f",
                  json_get_number(episode, "world"), json_get_number(episode, "episode"));
    return http_get(view->http, &ignored);
}

static bool show_run(const struct view *view, struct error *error) {
    run_view_print_heading(view->run);
    if (!show_worlds(view, error) ||
        (has_earlier_episodes(view->run) && !show_history(view, error))) {
        return false;
    }
    const cJSON *failure = json_get(view->run, "first_failure");
    cJSON *incident = failure ? fetch_incident(view, failure) : NULL;
    print_newline();
    run_view_print_replay_command(incident);
    print_line(STYLE_DIM, "Dashboard: %s/#/runs/%s", http_url(view->http), view->id);
    cJSON_Delete(incident);
    return true;
}

static void print_world(const struct view *view, const cJSON *world) {
    run_view_print_heading(view->run);
    print_newline();
    world_view_print(world);
    cJSON *incident = json_get(world, "failure") ? fetch_incident(view, world) : NULL;
    run_view_print_incident(incident);
    print_newline();
    run_view_print_replay_command(incident);
    print_line(STYLE_DIM, "Dashboard: %s/#/runs/%s/worlds/%.0f/episodes/%.0f", http_url(view->http),
               view->id, json_get_number(world, "world"), json_get_number(world, "episode"));
    cJSON_Delete(incident);
}

static bool show_world(const struct view *view, struct error *error) {
    int64_t number = args_has(view->args, "world") ? args_integer(view->args, "world") : 0;
    http_run_path(view->http, view->id, "/worlds/%" PRId64, number);
    http_integer_parameter(view->http, view->args, "episode");
    cJSON *world = http_get(view->http, error);
    if (!world) {
        return false;
    }
    if (args_has(view->args, "json")) {
        print_json_tree(world);
    } else {
        print_world(view, world);
    }
    cJSON_Delete(world);
    return true;
}

static int show(struct http *http, const struct args *args) {
    struct error error;
    struct view view = {http, args, http_get_run(http, args->operands[0], &error), NULL};
    if (!view.run) {
        return print_error(&error);
    }
    view.id = json_get_string(view.run, "id");
    bool ok = false;
    if (args_has(args, "world") || args_has(args, "episode")) {
        ok = show_world(&view, &error);
    } else {
        ok = args_has(args, "json") ? show_run_json(&view, &error) : show_run(&view, &error);
    }
    cJSON_Delete(view.run);
    return ok ? EXIT_DONE : print_error(&error);
}

static int run_show(const struct args *args) {
    return http_command(args, show);
}

static const struct option show_options[] = {
    {.name = "world",
     .kind = OPTION_INTEGER,
     .value = "W",
     .help = "show this world in full",
     .max = JUDGE_MAX_WORLDS - 1},
    {.name = "episode",
     .kind = OPTION_INTEGER,
     .value = "E",
     .help = "show this episode of it (default: the current one)",
     .max = INT64_MAX},
    {.name = "all", .kind = OPTION_FLAG, .help = "list every world, not only the worst"},
    {0},
};

const struct command show_command = {
    .name = "show",
    .operands = {"RUN"},
    .summary = "show a run, or one of its worlds",
    .description = "Shows a run's health: its worst worlds, what went wrong and what to try, and "
                   "why a fit leans. RUN is an id, or a name for its newest run.",
    .example = "simhealth show grasp\n"
               "simhealth show grasp --world 3 --episode 12",
    .options = {show_options, endpoint_options},
    .run = run_show,
};
