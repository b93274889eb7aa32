/*
 * From a request's method and target to a route and its checked parameters. There is no I/O and no
 * shared state here, so any thread may call these.
 */
#pragma once

#include "api/routes.h"

struct request {
    const struct route *route;
    struct query query;
    struct caller caller; /* these three are set after parsing */
    const struct sockaddr *peer;
    int socket;
    char allowed_methods[32]; /* after ERROR_METHOD_NOT_ALLOWED */
};

/*
 * Decodes `target`, a path and query string as they were sent, in place; the query points into
 * it. Errors are ERROR_NOT_FOUND, ERROR_METHOD_NOT_ALLOWED and ERROR_BAD_PARAMETER. `route` is set
 * as soon as it is known, even after an error.
 */
bool request_parse(const char *method, char *target, struct request *out, struct error *error);
/* Sets a known parameter from its decoded text, which may be changed and must outlive the query. */
bool request_set(struct query *query, const char *name, char *text, struct error *error);
