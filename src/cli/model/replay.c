/* `simhealth replay`: fetches a failure's attachments from the daemon, and steps them again. */
#include "cli/commands/clip_file.h"
#include "cli/model/model_mains.h"
#include "cli/model/stored_failure.h"
#include "cli/output/manual_view.h"
#include "cli/output/world_view.h"

#include <math.h>

/* The length of the bar for the deepest step. */
#define BAR_COLUMNS 24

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
        bool as_expected = replay->recorded_by || step->depth_m == step->recorded_depth_m;
        text_table_number(&table, as_expected ? STYLE_PLAIN : STYLE_BAD, 4, 1e3 * step->depth_m);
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
    if (replay->recorded_by) {
        print_wrapped("", "This was recorded on another engine, %s, so the depths may differ.",
                      replay->recorded_by);
    }
    if (!replay->recurred) {
        print_line(STYLE_BAD, "%s did not recur. What was recorded:", flag);
    } else if (replay->identical) {
        print_line(STYLE_BOLD, "%s recurred, with every depth equal bit for bit:", flag);
    } else if (replay->recorded_by) {
        print_line(STYLE_BOLD, "%s recurred:", flag);
    } else {
        print_line(STYLE_WARN, "%s recurred, but not with the same depths:", flag);
    }
    print_wrapped("  ", "%s", view_text(incident, "problem"));
    struct topics topics = {0};
    topics_add(&topics, flag);
    manual_view_print_pointer(topics);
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
    } else if (folder && error.code == ERROR_WRONG_ENGINE) {
        status = clip_file_report_only(args, error.message);
    } else {
        status = print_error(&error);
    }
    if (folder) {
        print_note("to watch it in MuJoCo's viewer: python %s/view.py", folder);
    }
    replay_free(replay);
    return status;
}

int replay_main(const struct args *args, const struct loader *loader) {
    struct stored_failure failure = {0};
    struct error error;
    bool has_states = stored_failure_fetch(args, &failure, &error);
    struct error clip_error = {0};
    bool wants_clip = args_has(args, "out") && (failure.incident || args_has(args, "episode"));
    bool has_clip = wants_clip && clip_file_save(args, failure.incident, &clip_error);
    int status;
    if (clip_error.code == ERROR_BAD_FILE) {
        status = print_error(&clip_error);
    } else if (has_states) {
        if (wants_clip && !has_clip) {
            print_note("%s", clip_error.message);
        }
        status = play(loader, &failure.files, failure.incident, args);
    } else if (has_clip) {
        status = clip_file_report_only(args, error.message);
    } else {
        status = print_error(&error);
    }
    stored_failure_free(&failure);
    return status;
}
