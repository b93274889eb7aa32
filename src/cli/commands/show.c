#include "base/minmax.h"
#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/http.h"
#include "cli/output/run_view.h"
#include "cli/output/world_view.h"
#include "health/judge.h"

#include <assert.h>
#include <inttypes.h>

/* Of a larger run, the tables are made from only this many worlds, the worst statuses first. */
#define MAX_WORLDS_FETCHED 8192
/* The rows in the tables of worst pairs and latest failures. */
#define MAX_PAIRS 5
#define MAX_EPISODES 5

/* The run that is being shown, and where more of it can be fetched. */
struct shown_run {
    struct http *http;
    const struct args *args;
    cJSON *run;
    const char *id;
};

static void put_row(void *out, const cJSON *row) {
    json_put_tree(out, NULL, row);
}

static bool put_list(const struct shown_run *shown, struct buf *out, const char *plural,
                     struct error *error) {
    http_run_path(shown->http, shown->id, "/%s", plural);
    json_begin_array(out, plural);
    bool ok = http_each(shown->http, plural, HTTP_NO_LIMIT, put_row, out, error);
    json_end_array(out);
    return ok;
}

/* `worlds` holds the Worlds themselves, as it does for check and run. */
static bool show_run_json(const struct shown_run *shown, struct error *error) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    for (const cJSON *member = shown->run->child; member; member = member->next) {
        if (strcmp(member->string, "worlds") != 0) {
            json_put_tree(&out, member->string, member);
        }
    }
    if (!put_list(shown, &out, "worlds", error) || !put_list(shown, &out, "pairs", error)) {
        buf_free(&out);
        return false;
    }
    json_end_object(&out);
    print_json(&out);
    return true;
}

static cJSON *fetch_worlds(const struct shown_run *shown, bool all, struct error *error) {
    if (all || json_get_number(shown->run, "worlds") <= MAX_WORLDS_FETCHED) {
        http_run_path(shown->http, shown->id, "/worlds");
        return http_get_list(shown->http, "worlds", HTTP_NO_LIMIT, error);
    }
    cJSON *worlds = NULL;
    int room = MAX_WORLDS_FETCHED;
    for (int status = STATUS_COUNT - 1; status >= 0 && room > 0; status--) {
        http_run_path(shown->http, shown->id, "/worlds?status=%s", status_names[status]);
        cJSON *more = http_get_list(shown->http, "worlds", (uint64_t)room, error);
        if (!more) {
            cJSON_Delete(worlds);
            return NULL;
        }
        while (worlds && worlds->child) {
            cJSON_AddItemToArray(more, cJSON_DetachItemFromArray(worlds, 0));
        }
        cJSON_Delete(worlds);
        worlds = more;
        room = MAX_WORLDS_FETCHED - cJSON_GetArraySize(worlds);
    }
    return worlds;
}

static bool show_worlds(const struct shown_run *shown, struct error *error) {
    bool all = args_has(shown->args, "all");
    cJSON *worlds = fetch_worlds(shown, all, error);
    if (!worlds) {
        return false;
    }
    double counts[STATUS_COUNT];
    run_view_counts(json_get(shown->run, "world_counts"), counts);
    print_newline();
    worlds_view_print(worlds, counts, all);
    cJSON_Delete(worlds);
    return true;
}

/* Whether any episode ended by a reset. If none did, a list of episodes would repeat the worlds. */
static bool has_earlier_episodes(const cJSON *run) {
    double ended_by_close = 0;
    if (json_get(run, "closed_at")) {
        ended_by_close =
            json_get_number(run, "worlds") -
            json_get_number(json_get(run, "world_counts"), status_names[STATUS_UNKNOWN]);
    }
    return json_get_number(run, "episodes") > ended_by_close;
}

static bool show_episodes(const struct shown_run *shown, struct error *error) {
    http_run_path(shown->http, shown->id, "/episodes?worst_status=%s&order=newest",
                  status_names[STATUS_INVALID]);
    cJSON *failed = http_get_list(shown->http, "episodes", MAX_EPISODES, error);
    if (!failed) {
        return false;
    }
    http_run_path(shown->http, shown->id, "/pairs");
    cJSON *pairs = http_get_list(shown->http, "pairs", MAX_PAIRS, error);
    bool ok = pairs != NULL;
    if (ok) {
        run_view_print_episodes(shown->run, failed, pairs);
    }
    cJSON_Delete(failed);
    cJSON_Delete(pairs);
    return ok;
}

/* NULL without an episode, or if the daemon has pruned its incident. The rest is still shown. */
static cJSON *fetch_incident(const struct shown_run *shown, const cJSON *episode) {
    if (!episode) {
        return NULL;
    }
    struct error ignored;
    http_run_path(shown->http, shown->id, "/worlds/%.0f/incident?episode=%.0f",
                  json_get_number(episode, "world"), json_get_number(episode, "episode"));
    return http_get(shown->http, &ignored);
}

static bool show_run(const struct shown_run *shown, struct error *error) {
    run_view_print_heading(shown->run);
    if (!show_worlds(shown, error)) {
        return false;
    }
    if (has_earlier_episodes(shown->run) && !show_episodes(shown, error)) {
        return false;
    }
    cJSON *incident = fetch_incident(shown, json_get(shown->run, "first_failure"));
    print_newline();
    run_view_print_replay_command(incident);
    print_line(STYLE_DIM, "Dashboard: %s/#/runs/%s", http_url(shown->http), shown->id);
    cJSON_Delete(incident);
    return true;
}

static void print_world(const struct shown_run *shown, const cJSON *world) {
    run_view_print_heading(shown->run);
    print_newline();
    world_view_print(world);
    cJSON *incident = NULL;
    if (json_get(world, "failure")) {
        incident = fetch_incident(shown, world);
    }
    run_view_print_incident(incident);
    print_newline();
    run_view_print_replay_command(incident);
    print_line(STYLE_DIM, "Dashboard: %s/#/runs/%s/worlds/%.0f/episodes/%.0f",
               http_url(shown->http), shown->id, json_get_number(world, "world"),
               json_get_number(world, "episode"));
    cJSON_Delete(incident);
}

static bool show_world(const struct shown_run *shown, struct error *error) {
    int64_t number = larger(args_integer(shown->args, "world"), 0); /* 0 without --world */
    http_run_path(shown->http, shown->id, "/worlds/%" PRId64, number);
    http_integer_parameter(shown->http, shown->args, "episode");
    cJSON *world = http_get(shown->http, error);
    if (!world) {
        return false;
    }
    if (args_has(shown->args, "json")) {
        print_json_tree(world);
    } else {
        print_world(shown, world);
    }
    cJSON_Delete(world);
    return true;
}

static int show(struct http *http, const struct args *args) {
    struct error error;
    struct shown_run shown = {http, args, http_get_run(http, args->operands[0], &error), NULL};
    if (!shown.run) {
        return print_error(&error);
    }
    shown.id = json_get_string(shown.run, "id");
    assert(shown.id); /* http_get_run has checked it */
    bool ok = false;
    if (args_has(args, "world") || args_has(args, "episode")) {
        ok = show_world(&shown, &error);
    } else if (args_has(args, "json")) {
        ok = show_run_json(&shown, &error);
    } else {
        ok = show_run(&shown, &error);
    }
    cJSON_Delete(shown.run);
    if (!ok) {
        return print_error(&error);
    }
    return EXIT_DONE;
}

static const struct option show_options[] = {
    {"world", OPTION_INTEGER, "W", .help = "show this world in full", .max = JUDGE_MAX_WORLDS - 1},
    {"episode", OPTION_INTEGER, "E", .help = "show this episode of it (default: the current one)",
     .max = INT64_MAX},
    {"all", OPTION_FLAG, .help = "list every world, not only the worst"},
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
    .query = show,
};
