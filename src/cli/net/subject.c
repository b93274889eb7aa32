#include "cli/net/subject.h"

#include "cli/net/http_transfer.h"

/* Takes over `run`. */
static bool take_run(struct subject *subject, cJSON *run, struct error *error) {
    subject->runs = cJSON_CreateArray();
    if (!cJSON_AddItemToArray(subject->runs, run)) {
        cJSON_Delete(run);
        return error_no_memory(error);
    }
    subject->summary = run;
    subject->id = json_get_string(run, "id");
    return true;
}

/* Takes over `group`. */
static bool take_group(struct subject *subject, cJSON *group, struct error *error) {
    subject->summary = subject->group = group;
    subject->id = json_get_string(group, "id");
    http_path(subject->http, "/v1/runs");
    http_parameter(subject->http, "group", subject->id);
    subject->runs = http_get_list(subject->http, "runs", HTTP_NO_LIMIT, error);
    if (!subject->runs) {
        return false;
    }
    const cJSON *newest = subject->runs->child;
    if (!newest) {
        return error_set(error, ERROR_REFUSED, "the group \"%s\" has no runs left", subject->id);
    }
    for (const cJSON *run = newest; run; run = run->next) {
        if (!json_get_string(run, "id")) {
            return http_not_a_daemon(subject->http, error);
        }
    }
    if (!newest->next) {
        cJSON_Delete(group);
        subject->group = NULL;
        subject->summary = newest;
        subject->id = json_get_string(newest, "id");
    }
    return true;
}

/* A fleet knows a run by more than one id. */
static bool was_found_by_id(const cJSON *run, const char *text) {
    const char *name = json_get_string(run, "name");
    return !name || strcmp(name, text) != 0 || strcmp(json_get_string(run, "id"), text) == 0;
}

bool subject_find(struct subject *subject, struct http *http, const char *id_or_name,
                  struct error *error) {
    *subject = (struct subject){.http = http};
    cJSON *run = http_get_run(http, id_or_name, error);
    if (run) {
        if (was_found_by_id(run, id_or_name) || !json_get(run, "group")) {
            return take_run(subject, run, error);
        }
        cJSON_Delete(run);
    } else if (error->code != ERROR_REFUSED) {
        return false;
    }
    struct error group_error;
    cJSON *group = http_get_group(http, id_or_name, &group_error);
    if (group) {
        return take_group(subject, group, error);
    }
    /* The first refusal stands, since a daemon without groups only refuses the route. */
    if (run || group_error.code != ERROR_REFUSED) {
        *error = group_error;
    }
    return false;
}

void subject_free(struct subject *subject) {
    cJSON_Delete(subject->runs);
    cJSON_Delete(subject->group);
}

void subject_path(const struct subject *subject, const char *part) {
    if (subject->group) {
        http_group_path(subject->http, subject->id, part);
    } else {
        http_run_path(subject->http, subject->id, "%s", part);
    }
}

cJSON *subject_first_episode(const struct subject *subject, struct error *error) {
    subject_path(subject, "/episodes?limit=1");
    return http_get(subject->http, error);
}

bool subject_has_outcomes(const struct subject *subject) {
    return json_get(subject->summary, "group") != NULL;
}
