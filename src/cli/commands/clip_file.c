#include "cli/commands/clip_file.h"

#include "base/file.h"
#include "cli/net/http_transfer.h"
#include "cli/net/incident.h"
#include "cli/output/print.h"
#include "cli/output/view.h"

#define FILE_NAME "incident.glb"

/* `episode` is an Incident or a World. */
static bool download(struct http *http, const cJSON *episode, const char *folder,
                     struct error *error) {
    const cJSON *clip = cJSON_GetArrayItem(json_get(episode, "clips"), 0);
    const char *path = view_text(clip, "url");
    if (path[0] != '/') {
        const char *why = "its sender attached none, or the daemon is too old to serve it";
        if (clip) {
            why = incident_why_not_stored(clip);
        }
        return error_set(error, ERROR_NO_REPLAY, "episode %.0f of world %.0f has no clip: %s",
                         json_get_number(episode, "episode"), json_get_number(episode, "world"),
                         why);
    }
    struct buf glb = {0};
    http_path(http, "%s", path);
    bool ok = http_download(http, http_to_buf, &glb, error) &&
              file_write_in(folder, FILE_NAME, glb.data, glb.size, error);
    buf_free(&glb);
    if (ok) {
        print_note("to see it in 3D, open %s/" FILE_NAME " in Blender or any glTF viewer", folder);
    }
    return ok;
}

static cJSON *fetch_episode(struct http *http, const struct args *args, struct error *error) {
    http_run_path(http, args->operands[0], "/worlds/%.0f",
                  args_has(args, "world") ? args_number(args, "world") : 0);
    http_integer_parameter(http, args, "episode");
    return http_get(http, error);
}

static bool save(struct http *http, const struct args *args, const cJSON *incident,
                 struct error *error) {
    if (incident) {
        return download(http, incident, args_text(args, "out"), error);
    }
    cJSON *episode = fetch_episode(http, args, error);
    bool ok = episode && download(http, episode, args_text(args, "out"), error);
    cJSON_Delete(episode);
    return ok;
}

bool clip_file_save(const struct args *args, const cJSON *incident, struct error *error) {
    struct http http = {0};
    bool ok = http_open(&http, args, error) && save(&http, args, incident, error);
    http_close(&http);
    return ok;
}

int clip_file_report_only(const struct args *args, const char *reason) {
    print_note("it was not stepped again: %s", reason);
    if (args_has(args, "json")) {
        struct buf out = {0};
        json_begin_object(&out, NULL);
        json_put_null(&out, "replay");
        json_put_string(&out, "reason", reason);
        json_end_object(&out);
        print_json(&out);
    }
    return EXIT_DONE;
}

static int save_only(struct http *http, const struct args *args) {
    struct error error;
    cJSON *incident = incident_fetch(http, args, &error);
    bool ok = (incident || args_has(args, "episode")) && save(http, args, incident, &error);
    cJSON_Delete(incident);
    if (!ok) {
        return print_error(&error);
    }
    return clip_file_report_only(args, "that needs MuJoCo");
}

int replay_without_engine(const struct args *args) {
    if (!args_has(args, "out")) {
        print_note("with --out DIR it writes the failure in 3D, which needs no MuJoCo");
        return EXIT_BAD_INPUT;
    }
    return http_command(args, save_only);
}
