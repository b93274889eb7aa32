/*
 * What a command's operand stands for: a run, given its id, or else a group, given its id or its
 * name. A group of one is just its run, as is any name to a daemon that has no groups. For the main
 * thread; errors are those of http.h.
 */
#pragma once

#include "cli/net/http.h"

/* It owns its JSON and borrows `http`. */
struct subject {
    struct http *http;
    cJSON *runs;          /* an array of one Run or more, newest first */
    cJSON *group;         /* NULL for a run */
    const cJSON *summary; /* the Group, or else the Run: they share most members */
    const char *id;       /* the summary's */
};

/* Call subject_free either way. */
bool subject_find(struct subject *subject, struct http *http, const char *id_or_name,
                  struct error *error);
void subject_free(struct subject *subject);

/* Begins a request for something that both runs and groups have, such as "/episodes". */
void subject_path(const struct subject *subject, const char *part);
/* An episode page of one row, whose "sample" says what is kept. The caller frees it. */
cJSON *subject_first_episode(const struct subject *subject, struct error *error);
/* False for a daemon of release 0.1.0, which has neither groups nor outcomes. */
bool subject_has_outcomes(const struct subject *subject);
