#include "cli/model/stored_failure.h"

#include "cli/net/http_transfer.h"
#include "cli/net/incident.h"
#include "cli/output/view.h"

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
        why = incident_why_not_stored(attachment);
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

static bool fetch_with(struct http *http, const struct args *args, struct stored_failure *out,
                       struct error *error) {
    struct playback_files *files = &out->files;
    out->incident = incident_fetch(http, args, error);
    if (!out->incident ||
        !fetch_attachment(http, out->incident, REPLAY_STATES_NAME, &files->states, error) ||
        !fetch_attachment(http, out->incident, REPLAY_MODEL_NAME, &files->model, error)) {
        return false;
    }
    return make_whole(http, out->incident, &files->model, &files->states, error);
}

bool stored_failure_fetch(const struct args *args, struct stored_failure *out,
                          struct error *error) {
    struct http http = {0};
    bool ok = http_open(&http, args, error);
    if (ok) {
        ok = fetch_with(&http, args, out, error);
    }
    http_close(&http);
    return ok;
}

void stored_failure_free(struct stored_failure *failure) {
    buf_free(&failure->files.states);
    buf_free(&failure->files.model);
    cJSON_Delete(failure->incident);
}
