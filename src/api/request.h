/* From a request's method and target to a route and its checked parameters. No I/O. */
#pragma once

#include "api/tokens.h"
#include "store/query.h"

enum action {
    ACTION_ASK, /* the route's question, as JSON */
    ACTION_ATTACHMENT,
    ACTION_BACKUP,
    ACTION_DELETE,
    ACTION_HEALTH,
    ACTION_METRICS,
    ACTION_STREAM,
};

struct route {
    const char *method;
    const char *path;       /* with {run} and {world} for one segment each */
    const char *parameters; /* separated by spaces; "!" after one that is required */
    enum role role;
    enum action action;
    store_question *question;
};

struct request {
    const struct route *route;
    struct query query;
    char allowed_methods[32]; /* after ERROR_METHOD_NOT_ALLOWED */
};

/*
 * Decodes `target`, a path and query string as they were sent, in place; the query points into
 * it. Errors are ERROR_NOT_FOUND, ERROR_METHOD_NOT_ALLOWED and ERROR_BAD_PARAMETER. `route` is set
 * as soon as it is known, even after an error.
 */
bool request_parse(const char *method, char *target, struct request *out, struct error *error);
/* Sets one parameter from its decoded text, which may be changed and must outlive the query. */
bool request_set(struct query *query, const char *name, char *text, struct error *error);
