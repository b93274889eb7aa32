/* What the parts of the HTTP side share. Each connection has its own thread, and may block. */
#pragma once

#include "api/api.h"
#include "api/request.h"

#include <microhttpd.h>
#include <pthread.h>

struct api {
    struct api_options options;
    bool loopback;
    struct MHD_Daemon *server;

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

/* Each is a 200, and takes what it is given. */
struct answer answer_with(struct MHD_Response *response, const char *content_type);
struct answer answer_text(struct buf *body, const char *content_type);
/* Its status follows from its code. */
struct answer answer_error(const struct error *error);
void answer_add_header(struct answer answer, const char *name, const char *value);

/* These refuse with ERROR_BAD_HOST, and with ERROR_UNAUTHORIZED or ERROR_FORBIDDEN. */
bool access_check_host(const struct api *api, const char *host, struct error *error);
bool access_check_role(const struct api *api, const char *authorization, enum role needed,
                       struct error *error);
bool access_allows_origin(const struct api *api, const char *origin);
bool access_is_loopback(int socket);

struct answer handle_request(struct api *api, const struct request *request);
struct answer handle_metrics(struct api *api);
struct answer handle_stream(struct api *api, const struct query *query);
