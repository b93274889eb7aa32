/*
 * Requests to the daemon's HTTP API, on the main thread. Begin a path, add parameters, then fetch.
 * An error is ERROR_UNREACHABLE if no daemon answered or it is in trouble, and otherwise
 * ERROR_REFUSED, with the daemon's own message. JSON that comes back is the caller's, to free with
 * cJSON_Delete.
 */
#pragma once

#include "base/json.h"
#include "cli/args/args.h"

#define HTTP_NO_LIMIT UINT64_MAX

struct http;

/* Returns the exit status of `body`, whose `http` is set up from `args` and lasts for that call. */
int http_command(const struct args *args, int (*body)(struct http *http, const struct args *args));
/* The daemon's URL, with no slash at its end. */
const char *http_url(const struct http *http);
/* Appends it without any user name and password. */
void http_put_public_url(struct buf *out, const struct http *http);

/* Begins the path of the requests that follow. The text is not escaped. */
void http_path(struct http *http, const char *format, ...) PRINTF_LIKE(2);
/* Begins it as /v1/runs/RUN and then the formatted text. */
void http_run_path(struct http *http, const char *run, const char *format, ...) PRINTF_LIKE(3);
/* Begins it as /v1/groups/GROUP and then `part`. */
void http_group_path(struct http *http, const char *group, const char *part);
/* Adds a query parameter, unless `value` is NULL. */
void http_parameter(struct http *http, const char *key, const char *value);
/* Adds a whole-number option as the parameter of the same name, if it was given. */
void http_integer_parameter(struct http *http, const struct args *args, const char *name);
/* Adds a filter on a tag, given as KEY=VALUE. */
void http_tag_parameter(struct http *http, const char *pair);

/* Sends the request by that method, and gives the object that answers it. */
cJSON *http_request(struct http *http, const char *method, struct error *error);
/* The same for GET. */
cJSON *http_get(struct http *http, struct error *error);
/* Whether the latest request failed because there is no such thing. */
bool http_was_not_found(const struct http *http);
/* Whether it failed because what is stored cannot be read, so that asking again is of no use. */
bool http_met_damage(const struct http *http);
/* The Run with this id, or the newest with this name. */
cJSON *http_get_run(struct http *http, const char *run, struct error *error);
/* The same for a Group. */
cJSON *http_get_group(struct http *http, const char *group, struct error *error);
/* Prints the daemon's warning about this answer, if it has one. Lists do so themselves. */
void http_note_warning(const cJSON *answer);
/* The rows of a list, in an array, over as many pages as `limit` takes. */
cJSON *http_get_list(struct http *http, const char *plural, uint64_t limit, struct error *error);
/* Takes one row, which goes stale when it returns. It must make no request. */
typedef void http_visitor(void *context, const cJSON *row);
/* As http_get_list, but a row at a time. */
bool http_each(struct http *http, const char *plural, uint64_t limit, http_visitor *visit,
               void *context, struct error *error);

/* Takes a body piece by piece. */
typedef bool http_sink(void *context, const void *bytes, size_t size, struct error *error);
/* Waits for the body however long the daemon needs to make it, or until an interrupt. */
bool http_download(struct http *http, http_sink *sink, void *context, struct error *error);
/* The sink for a struct buf. */
bool http_to_buf(void *buf, const void *bytes, size_t size, struct error *error);
