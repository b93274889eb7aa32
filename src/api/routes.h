/* The table of routes: for each, what it takes, who may ask, and what answers. It never changes. */
#pragma once

#include "api/tokens.h"
#include "api/views/view.h"

struct api;
struct answer;
struct request;

/* Runs on the connection's own thread, and may block. */
typedef struct answer route_handler(struct api *api, const struct request *request);

struct route {
    const char *method;
    const char *path;       /* with {run}, {group} and {world} for one segment each */
    const char *parameters; /* separated by spaces; "!" after one that is required */
    enum role role;
    route_handler *handler;
    view_writer *view; /* for handle_view */
};

/* The last has a NULL method. */
extern const struct route routes[];
