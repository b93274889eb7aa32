#include "base/minmax.h"
#include "cli/commands/commands.h"
#include "cli/commands/show_json.h"
#include "cli/net/endpoint.h"
#include "cli/net/worlds.h"
#include "cli/output/cause_view.h"
#include "cli/output/manual_view.h"
#include "cli/output/outcome_view.h"
#include "cli/output/run_view.h"
#include "cli/output/world_view.h"
#include "health/judge.h"

#include <inttypes.h>

/* The rows in the tables of worst pairs and latest failures. */
#define MAX_PAIRS 5
#define MAX_EPISODES 5

/* Whether any episode has ended besides those that stand for the run's worlds. */
static bool has_earlier_episodes(const cJSON *run, const cJSON *worlds) {
    double shown = 0;
    if (json_get(run, "closed_at")) {
        shown = json_get_number(run, "worlds") -
                json_get_number(json_get(run, "world_counts"), status_names[STATUS_UNKNOWN]);
    } else {
        for (const cJSON *world = worlds->child; world; world = world->next) {
            shown += json_get(world, "ended_at") != NULL;
        }
    }
    return json_get_number(run, "episodes") > shown;
}

static bool is_among(const cJSON *worlds, const cJSON *episode) {
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, worlds) {
        if (json_get_number(world, "world") == json_get_number(episode, "world")) {
            return json_get_number(world, "episode") == json_get_number(episode, "episode");
        }
    }
    return false;
}

/*
 * A worker that crashed or is still running may have failed without ending its episode. This puts
 * one such World of each of a few runs before the others in `failed`.
 */
static bool add_unended_failures(const struct subject *subject, cJSON *failed,
                                 struct error *error) {
    int runs_left = MAX_EPISODES;
    for (const cJSON *run = subject->runs->child; run && runs_left > 0; run = run->next) {
        if (json_get(run, "closed_at") || view_status(run, "status") != STATUS_INVALID) {
            continue;
        }
        runs_left--;
        const char *id = view_text(run, "id");
        http_run_path(subject->http, id, "/worlds?status=%s", status_names[STATUS_INVALID]);
        cJSON *worlds = http_get_list(subject->http, "worlds", MAX_EPISODES, error);
        if (!worlds) {
            return false;
        }
        cJSON *world = worlds->child;
        while (world && !json_get(world, "failure")) { /* it was reset, and only counts as failed */
            world = world->next;
        }
        if (world) {
            cJSON_AddStringToObject(world, "run", id);
            cJSON_InsertItemInArray(failed, 0, cJSON_DetachItemViaPointer(worlds, world));
        }
        cJSON_Delete(worlds);
    }
    return true;
}

static bool show_sample(const struct subject *subject, struct error *error) {
    cJSON *page = subject_first_episode(subject, error);
    if (!page) {
        return false;
    }
    const char *summary = json_get_string(json_get(page, "sample"), "summary");
    if (summary) {
        print_newline();
        print_wrapped("", "The totals count every episode, but lists show a sample: %s.", summary);
    }
    cJSON_Delete(page);
    return true;
}

static uint32_t seen_flags_of(const cJSON *object) {
    struct topics seen = {0};
    manual_view_gather(&seen, json_get(object, "seen_flags"), NULL);
    return seen.flags;
}

/* For a run, a group or a World. */
static void print_pointer(const cJSON *object) {
    struct topics topics = {.flags = seen_flags_of(object)};
    manual_view_gather(&topics, json_get(object, "findings"), "code");
    manual_view_print_pointer(topics);
}

/* For each flag that has advice but fails nothing, unless it is among those already `explained`. */
static bool show_doubts(const struct subject *subject, const cJSON *worlds, uint32_t explained,
                        struct error *error) {
    uint32_t with_advice = ~FLAGS_OF_FIRST_RELEASE | FLAG_BIT(FLAG_OVERFLOW);
    uint32_t left = seen_flags_of(subject->summary) & with_advice & ~explained;
    while (left) {
        enum flag flag = flags_lowest(left);
        subject_path(subject, "/episodes?order=newest");
        http_parameter(subject->http, "flag", flag_names[flag]);
        cJSON *latest = http_get_list(subject->http, "episodes", 1, error);
        if (!latest) {
            return false;
        }
        if (json_get(latest->child, "problem") && !is_among(worlds, latest->child)) {
            run_view_print_latest(subject->summary, latest->child, flag_names[flag]);
        }
        left &= ~(FLAG_BIT(flag) | seen_flags_of(latest->child));
        cJSON_Delete(latest);
    }
    return true;
}

/* An older daemon has no causes, so an error is passed over. */
static void show_unpaired_failures(const struct subject *subject) {
    struct error ignored;
    http_path(subject->http, "/v1/causes");
    http_parameter(subject->http, subject->group ? "group" : "run", subject->id);
    cJSON *causes = http_get_list(subject->http, "causes", MAX_PAIRS, &ignored);
    cause_view_print_unpaired(causes);
    cJSON_Delete(causes);
}

/* `worlds` are a run's, which have been printed with their remedies. They are NULL for a group. */
static bool show_episodes(const struct subject *subject, const cJSON *worlds, struct error *error) {
    subject_path(subject, "/episodes?order=newest");
    http_parameter(subject->http, "worst_status", status_names[STATUS_INVALID]);
    cJSON *failed = http_get_list(subject->http, "episodes", MAX_EPISODES, error);
    if (!failed) {
        return false;
    }
    if (subject->group && !add_unended_failures(subject, failed, error)) {
        cJSON_Delete(failed);
        return false;
    }
    subject_path(subject, "/pairs");
    cJSON *pairs = http_get_list(subject->http, "pairs", MAX_PAIRS, error);
    bool ok = pairs != NULL;
    if (ok) {
        run_view_print_episodes(subject->summary, failed, pairs);
        show_unpaired_failures(subject);
    }
    if (ok && failed->child && !is_among(worlds, failed->child)) {
        run_view_print_latest(subject->summary, failed->child, NULL);
    }
    if (ok) {
        ok = show_doubts(subject, worlds, seen_flags_of(failed->child), error);
    }
    cJSON_Delete(failed);
    cJSON_Delete(pairs);
    return ok;
}

/* A model that was only stepped has no policy to ask about, so it needs an outcome to get this. */
static bool show_outcomes(const struct subject *subject, bool is_training, struct error *error) {
    if (!subject_has_outcomes(subject)) {
        return true;
    }
    subject_path(subject, "/outcomes");
    cJSON *answer = http_get(subject->http, error);
    if (!answer) {
        return false;
    }
    if (is_training || cJSON_GetArraySize(json_get(answer, "outcomes")) > 0) {
        outcome_view_print_comparison(answer);
    }
    cJSON_Delete(answer);
    return true;
}

/* NULL without an episode, or if the daemon has pruned its incident. The rest is still shown. */
static cJSON *fetch_incident(const struct subject *subject, const cJSON *episode) {
    if (!episode) {
        return NULL;
    }
    const char *run = json_get_string(episode, "run");
    if (!run) {
        run = view_text(subject->runs->child, "id");
    }
    struct error ignored;
    http_run_path(subject->http, run, "/worlds/%.0f/incident?episode=%.0f",
                  json_get_number(episode, "world"), json_get_number(episode, "episode"));
    return http_get(subject->http, &ignored);
}

/* The last lines: where to go from here. */
static void show_commands(const struct subject *subject, const char *plural) {
    const cJSON *first = json_get(subject->summary, "first_failure");
    cJSON *incident = fetch_incident(subject, first);
    run_view_print_replay_command(incident);
    cJSON_Delete(incident);
    print_line(STYLE_DIM, "Dashboard: %s/#/%s/%s", http_url(subject->http), plural, subject->id);
}

/* Points a run's reader to the rest of its experiment. It is a hint, so an error is passed over. */
static void show_own_group(const struct subject *subject) {
    const char *id = json_get_string(subject->summary, "group");
    if (!id) {
        return;
    }
    struct error ignored;
    cJSON *group = http_get_group(subject->http, id, &ignored);
    if (json_get_number(group, "runs") > 1) {
        print_line(STYLE_PLAIN, "Its group of %.0f runs: simhealth show %s",
                   json_get_number(group, "runs"), id);
    }
    cJSON_Delete(group);
}

static void show_findings(const struct subject *subject) {
    const cJSON *finding = NULL;
    cJSON_ArrayForEach(finding, json_get(subject->summary, "findings")) {
        print_newline();
        print_part(STYLE_WARN, "Finding %s", view_text(finding, "code"));
        if (subject->group) {
            print_part(STYLE_WARN, ", in %.0f of %.0f runs", json_get_number(finding, "runs"),
                       json_get_number(subject->group, "runs"));
        }
        print_line(STYLE_WARN, ":");
        print_wrapped("  ", "%s", view_text(finding, "message"));
    }
}

static bool show_run(const struct subject *subject, bool all, struct error *error) {
    const cJSON *run = subject->summary;
    run_view_print_heading(run);
    cJSON *worlds = worlds_fetch(subject->http, run, all, error);
    if (!worlds) {
        return false;
    }
    double counts[STATUS_COUNT];
    run_view_counts(json_get(run, "world_counts"), counts);
    print_newline();
    worlds_view_print(worlds, counts, all);
    bool is_training = has_earlier_episodes(run, worlds);
    bool ok = true;
    if (is_training) {
        ok = show_episodes(subject, worlds, error);
    }
    cJSON_Delete(worlds);
    if (!ok || !show_sample(subject, error) || !show_outcomes(subject, is_training, error)) {
        return false;
    }
    show_findings(subject);
    print_pointer(run);
    print_newline();
    show_own_group(subject);
    show_commands(subject, "runs");
    return true;
}

static bool show_group(const struct subject *subject, bool all, struct error *error) {
    const cJSON *group = subject->summary;
    const cJSON *first = json_get(group, "first_failure");
    run_view_print_heading(group);
    print_newline();
    run_view_print_runs(subject->runs, all);
    if (!show_episodes(subject, NULL, error) || !show_sample(subject, error)) {
        return false;
    }
    bool is_training = json_get_number(group, "episodes") > json_get_number(group, "worlds");
    if (!show_outcomes(subject, is_training, error)) {
        return false;
    }
    show_findings(subject);
    print_pointer(group);
    print_newline();
    if (first) {
        print_line(STYLE_PLAIN, "First failure: simhealth show %s --world %.0f --episode %.0f",
                   view_text(first, "run"), json_get_number(first, "world"),
                   json_get_number(first, "episode"));
    } else {
        print_line(STYLE_PLAIN, "One run: simhealth show %s", view_text(group, "newest_run"));
    }
    print_line(STYLE_PLAIN, "Every episode: simhealth export %s", subject->id);
    show_commands(subject, "groups");
    return true;
}

static void print_world(const struct subject *subject, const cJSON *run, const cJSON *world) {
    run_view_print_heading(run);
    print_newline();
    world_view_print(world);
    cJSON *incident = NULL;
    if (json_get(world, "failure")) {
        incident = fetch_incident(subject, world);
    }
    run_view_print_incident(incident);
    print_pointer(world);
    print_newline();
    if (json_get_number(world, "frames") == 0 && json_get_number(world, "episode") > 0) {
        print_line(STYLE_PLAIN, "The episode before: simhealth show %s --world %.0f --episode %.0f",
                   view_text(run, "id"), json_get_number(world, "world"),
                   json_get_number(world, "episode") - 1);
    }
    run_view_print_replay_command(incident);
    print_line(STYLE_DIM, "Dashboard: %s/#/runs/%s/worlds/%.0f/episodes/%.0f",
               http_url(subject->http), view_text(run, "id"), json_get_number(world, "world"),
               json_get_number(world, "episode"));
    cJSON_Delete(incident);
}

/* Worlds and episodes are numbered within a run. A name has always meant its newest here. */
static bool show_world(const struct subject *subject, const struct args *args,
                       struct error *error) {
    const cJSON *run = subject->runs->child;
    if (subject->group) {
        print_note("this is the newest of the group's %d runs, %s; give another's id to see that",
                   cJSON_GetArraySize(subject->runs), view_text(run, "id"));
    }
    int64_t number = larger(args_integer(args, "world"), 0); /* 0 without --world */
    http_run_path(subject->http, view_text(run, "id"), "/worlds/%" PRId64, number);
    http_integer_parameter(subject->http, args, "episode");
    cJSON *world = http_get(subject->http, error);
    if (!world) {
        return false;
    }
    if (args_has(args, "json")) {
        print_json_tree(world);
    } else {
        print_world(subject, run, world);
    }
    cJSON_Delete(world);
    return true;
}

static bool show_subject(const struct subject *subject, const struct args *args,
                         struct error *error) {
    if (args_has(args, "world") || args_has(args, "episode")) {
        return show_world(subject, args, error);
    }
    if (args_has(args, "json")) {
        return show_json(subject, error);
    }
    if (subject->group) {
        return show_group(subject, args_has(args, "all"), error);
    }
    return show_run(subject, args_has(args, "all"), error);
}

static int show(struct http *http, const struct args *args) {
    struct error error;
    struct subject subject;
    bool ok = subject_find(&subject, http, args->operands[0], &error);
    if (ok) {
        ok = show_subject(&subject, args, &error);
    }
    subject_free(&subject);
    if (!ok) {
        return print_error(&error);
    }
    return EXIT_DONE;
}

static const struct option show_options[] = {
    {"world", OPTION_INTEGER, "W", .help = "show this world in full (of a group's newest run)",
     .max = JUDGE_MAX_WORLDS - 1},
    {"episode", OPTION_INTEGER, "E", .help = "show this episode of it (default: the current one)",
     .max = INT64_MAX},
    {"all", OPTION_FLAG, .help = "list every world, or a group's every run, not only the worst"},
    {0},
};

const struct command show_command = {
    .name = "show",
    .operands = {"RUN"},
    .summary = "show an experiment, a run, or one of its worlds",
    .description = "Shows the health of a run or a group: what went wrong and what to try, why a "
                   "fit leans, and whether flagged episodes do better than clean ones. RUN is a "
                   "run's or a group's id, or a name for its newest group.",
    .example = "simhealth show grasp\n"
               "simhealth show grasp --world 3 --episode 12",
    .options = {show_options, endpoint_options},
    .query = show,
};
