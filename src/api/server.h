/* What the parts of the HTTP side share. Each connection has its own thread, and may block. */
#pragma once

#include "api/api.h"
#include "api/connections.h"
#include "api/request.h"

#include <microhttpd.h>
#include <pthread.h>

struct api {
    struct api_options options;
    bool loopback;
    struct MHD_Daemon *server;
    struct connections connections;

    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t committed;
    uint64_t commits;
    int streams;
    bool stopping;
};

/* Without a response, the connection is dropped. */
struct answer {
    unsigned status;
    struct MHD_Response *response;
};

/* A 200 that owns `response`, which may be NULL. */
struct answer answer_with(struct MHD_Response *response, const char *content_type);
/* A 200 that takes over the body's memory. */
struct answer answer_text(struct buf *body, const char *content_type);
/* The same for a JSON object, which it ends. */
struct answer answer_object(struct buf *body);
/* Its status follows from its code. */
struct answer answer_error(const struct error *error);
/* Both texts are copied. */
void answer_add_header(struct answer answer, const char *name, const char *value);

/* These three take a header's value, or NULL. This one refuses with ERROR_BAD_HOST. */
bool access_check_host(const struct api *api, const char *host, struct error *error);
/* Says who is asking, or refuses with ERROR_UNAUTHORIZED or ERROR_FORBIDDEN. */
bool access_check_role(const struct api *api, const char *authorization, enum role needed,
                       struct caller *out, struct error *error);
/* Whether a page from there may read the answer. */
bool access_allows_origin(const struct api *api, const char *origin);
/* True also if the address cannot be read, since that is the stricter case. */
bool access_is_loopback(int socket);

/* Answers with the JSON that the route's view writes. */
route_handler handle_view;
/* The routes that are not views: in handlers.c, but for the last two. */
route_handler handle_health, handle_daemon, handle_attachment, handle_clip, handle_backup;
route_handler handle_metrics, handle_stream;
/* In run_changes.c. */
route_handler handle_close, handle_delete, handle_pin, handle_unpin;
