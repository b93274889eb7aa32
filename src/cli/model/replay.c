/* `simhealth replay`: fetches a failure's attachments from the daemon, and steps them again. */
#include "cli/model/model_mains.h"
#include "cli/net/http_transfer.h"
#include "cli/net/subject.h"
#include "cli/output/world_view.h"
#include "simulation/playback.h"

#include <math.h>

/* The length of the bar for the deepest step. */
#define BAR_COLUMNS 24

static bool has_attachments(const cJSON *incident) {
    return cJSON_GetArraySize(json_get(incident, "attachments")) > 0;
}

static cJSON *fetch_asked_for(struct http *http, const cJSON *run, const struct args *args,
                              struct error *error) {
    /* World 0, if the first failure has been pruned. */
    double world = fmax(0, json_get_number(json_get(run, "first_failure"), "world"));
    if (args_has(args, "world")) {
        world = args_number(args, "world");
    }
    http_run_path(http, view_text(run, "id"), "/worlds/%.0f/incident", world);
    http_integer_parameter(http, args, "episode");
    return http_get(http, error);
}

/* Takes an incident that has no attachments, or NULL, from a run that has not kept every failure.
 */
static cJSON *fetch_instead(struct http *http, const cJSON *page, cJSON *incident,
                            const struct args *args, struct error *error) {
    const cJSON *latest = cJSON_GetArrayItem(json_get(page, "episodes"), 0);
    const char *sample = view_text(json_get(page, "sample"), "summary");
    if (latest && !args_has(args, "episode")) {
        cJSON_Delete(incident);
        http_run_path(http, view_text(latest, "run"), "/worlds/%.0f/incident?episode=%.0f",
                      json_get_number(latest, "world"), json_get_number(latest, "episode"));
        return http_get(http, error);
    }
    if (!incident && (args_has(args, "episode") || args_has(args, "world"))) {
        return NULL;
    }
    cJSON_Delete(incident);
    error_set(error, ERROR_NO_REPLAY, "no replay of that failure is stored: %s", sample);
    return NULL;
}

static cJSON *fetch_of_run(struct http *http, const cJSON *run, const struct args *args,
                           struct error *error) {
    cJSON *incident = fetch_asked_for(http, run, args, error);
    if (has_attachments(incident)) {
        return incident;
    }
    struct error ignored;
    http_run_path(http, view_text(run, "id"),
                  "/episodes?worst_status=INVALID&order=newest&limit=1");
    http_integer_parameter(http, args, "world");
    cJSON *page = http_get(http, &ignored);
    if (json_get(page, "sample")) {
        incident = fetch_instead(http, page, incident, args, error);
    }
    cJSON_Delete(page);
    return incident;
}

/* Of a group, it looks in the newest run that has failed. */
static cJSON *fetch_incident(struct http *http, const struct args *args, struct error *error) {
    struct subject subject;
    if (!subject_find(&subject, http, args->operands[0], error)) {
        subject_free(&subject);
        return NULL;
    }
    const cJSON *run = subject.runs->child;
    while (run && view_status(run, "worst_status") != STATUS_INVALID) {
        run = run->next;
    }
    cJSON *incident = NULL;
    if (run) {
        incident = fetch_of_run(http, run, args, error);
    } else {
        error_set(error, ERROR_NO_REPLAY, "no world of %s %s has failed, so it has no replay",
                  subject.group ? "group" : "run", subject.id);
    }
    subject_free(&subject);
    return incident;
}

static bool fetch_attachment(struct http *http, const cJSON *incident, const char *name,
                             struct buf *out, struct error *error) {
    const char *why = "its sender attached none; the MuJoCo adapters do";
    const cJSON *attachment = NULL;
    cJSON_ArrayForEach(attachment, json_get(incident, "attachments")) {
        if (strcmp(view_text(attachment, "name"), name) != 0) {
            continue;
        }
        const char *path = view_text(attachment, "url");
        if (path[0] == '/') {
            http_path(http, "%s", path);
            return http_download(http, http_to_buf, out, error);
        }
        why = "it did not arrive whole";
        if (strcmp(view_text(attachment, "state"), "over_quota") == 0) {
            why = "the run had used up its quota for attachments";
        }
    }
    return error_set(error, ERROR_NO_REPLAY, "episode %.0f of world %.0f has no replay: %s",
                     json_get_number(incident, "episode"), json_get_number(incident, "world"), why);
}

/* Fetches what else the two attachments need, and makes them stand alone. */
static bool make_whole(struct http *http, const cJSON *incident, struct buf *model,
                       struct buf *states, struct error *error) {
    struct buf bulk = {0};
    bool ok = true;
    const cJSON *attachment = NULL;
    cJSON_ArrayForEach(attachment, json_get(incident, "attachments")) {
        if (strcmp(view_text(attachment, "name"), REPLAY_BULK_NAME) == 0) {
            ok = fetch_attachment(http, incident, REPLAY_BULK_NAME, &bulk, error);
        }
    }
    if (ok) {
        ok = replay_make_whole(model, states, &bulk, error);
    }
    buf_free(&bulk);
    return ok;
}

static void add_flags(struct text_table *table, uint32_t flags) {
    struct buf names = {0};
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        if (flags & FLAG_BIT(flag)) {
            buf_printf(&names, "%s%s", names.size ? " " : "", flag_names[flag]);
        }
    }
    text_table_text(table, print_health_style(status_names[flags_status(flags)]), buf_text(&names));
    buf_free(&names);
}

static void print_steps(const struct replay *replay) {
    static const char bar[BAR_COLUMNS + 1] = "########################";
    double deepest_m = 0;
    for (size_t i = 0; i < replay->step_count; i++) {
        deepest_m = fmax(deepest_m, replay->steps[i].depth_m); /* skips NaN */
    }
    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_RIGHT, "TIME (s)");
    text_table_column(&table, ALIGN_RIGHT, "RECORDED (mm)");
    text_table_column(&table, ALIGN_RIGHT, "REPLAYED (mm)");
    text_table_column(&table, ALIGN_LEFT, "");
    text_table_column(&table, ALIGN_LEFT, "FLAGS");
    for (size_t i = 0; i < replay->step_count; i++) {
        const struct replay_step *step = &replay->steps[i];
        double share = smaller(1, fmax(0, step->depth_m / deepest_m)); /* NaN becomes 0 */
        text_table_number(&table, STYLE_PLAIN, 5, step->t_s);
        text_table_number(&table, STYLE_PLAIN, 4, 1e3 * step->recorded_depth_m);
        text_table_number(&table, step->depth_m == step->recorded_depth_m ? STYLE_PLAIN : STYLE_BAD,
                          4, 1e3 * step->depth_m);
        text_table_cell(&table, STYLE_DIM, "%.*s", (int)lround(share * BAR_COLUMNS), bar);
        add_flags(&table, step->flags);
    }
    text_table_print(&table);
}

static void report_text(const struct replay *replay, const cJSON *incident) {
    print_line(STYLE_BOLD, "Run %s, world %.0f, episode %.0f: the last %zu step%s, on %s",
               view_text(incident, "run"), json_get_number(incident, "world"),
               json_get_number(incident, "episode"), replay->step_count,
               view_plural((double)replay->step_count), replay->engine);
    print_steps(replay);
    print_newline();
    const char *flag = view_text(json_get(incident, "failure"), "flag");
    if (!replay->recurred) {
        print_line(STYLE_BAD, "%s did not recur. What was recorded:", flag);
    } else if (replay->identical) {
        print_line(STYLE_BOLD, "%s recurred, with every depth equal bit for bit:", flag);
    } else {
        print_line(STYLE_WARN, "%s recurred, but not with the same depths:", flag);
    }
    print_wrapped("  ", "%s", view_text(incident, "problem"));
}

static bool report_json(const struct replay *replay, struct error *error) {
    cJSON *world = json_parse(replay->world_json, strlen(replay->world_json), error);
    if (!world) {
        return false;
    }
    struct buf out = {0};
    json_begin_object(&out, NULL);
    for (const cJSON *member = world->child; member; member = member->next) {
        json_put_tree(&out, member->string, member);
    }
    json_begin_object(&out, "replay");
    replay_put_json(&out, replay);
    json_end_object(&out);
    json_end_object(&out);
    print_json(&out);
    cJSON_Delete(world);
    return true;
}

static int report(const struct replay *replay, const cJSON *incident, const struct args *args) {
    struct error error;
    if (!args_has(args, "json")) {
        report_text(replay, incident);
    } else if (!report_json(replay, &error)) {
        return print_error(&error);
    }
    return replay->recurred ? EXIT_DONE : EXIT_UNHEALTHY;
}

/* The folder is written first: if this MuJoCo release cannot replay it, another one can. */
static int play(const struct loader *loader, const struct playback_files *files,
                const cJSON *incident, const struct args *args) {
    struct error error;
    const char *folder = args_text(args, "out");
    if (folder && !playback_write_folder(files, folder, &error)) {
        return print_error(&error);
    }
    struct replay *replay = playback_run(loader, files, &error);
    int status;
    if (replay) {
        status = report(replay, incident, args);
    } else {
        status = print_error(&error);
    }
    if (folder) {
        print_note("to watch it in MuJoCo's viewer: python %s/view.py", folder);
    }
    replay_free(replay);
    return status;
}

static int fetch_and_play(struct http *http, const struct args *args, const struct loader *loader) {
    struct error error;
    struct playback_files files = {0};
    cJSON *incident = fetch_incident(http, args, &error);
    int status;
    if (!incident || !fetch_attachment(http, incident, REPLAY_STATES_NAME, &files.states, &error) ||
        !fetch_attachment(http, incident, REPLAY_MODEL_NAME, &files.model, &error) ||
        !make_whole(http, incident, &files.model, &files.states, &error)) {
        status = print_error(&error);
    } else {
        status = play(loader, &files, incident, args);
    }
    buf_free(&files.states);
    buf_free(&files.model);
    cJSON_Delete(incident);
    return status;
}

int replay_main(const struct args *args, const struct loader *loader) {
    struct http http = {0};
    struct error error;
    int status;
    if (http_open(&http, args, &error)) {
        status = fetch_and_play(&http, args, loader);
    } else {
        status = print_error(&error);
    }
    http_close(&http);
    return status;
}
