#include "cli/net/incident.h"

#include "cli/net/subject.h"
#include "cli/output/view.h"

#include <math.h>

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
cJSON *incident_fetch(struct http *http, const struct args *args, struct error *error) {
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

const char *incident_why_not_stored(const cJSON *attachment) {
    if (strcmp(view_text(attachment, "state"), "over_quota") == 0) {
        return "the run had used up its quota for attachments";
    }
    return "it did not arrive whole";
}
