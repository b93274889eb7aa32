/* libmicrohttpd's side: starting, stopping, and the way of a request to its handler. */
#include "api/server.h"

#include "base/condition.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A peer that sends or reads nothing for this long is dropped. */
#define IDLE_TIMEOUT_S 30
/* Every connection has a thread, so the default of 8 MiB would add up. */
#define THREAD_STACK_BYTES (512U << 10)

#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "              \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

struct exchange {
    bool headers_seen;
    char target[]; /* as it was sent: once decoded, a "/" in a run's name would split the path */
};

static int socket_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static struct http_connection *record_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **record,
                          enum MHD_ConnectionNotificationCode what) {
    struct api *api = context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *record = connections_add(&api->connections, socket_of(connection));
    } else {
        connections_remove(&api->connections, *record);
        *record = NULL;
    }
}

static void *begin_exchange(void *api, const char *target, struct MHD_Connection *connection) {
    (void)api;
    (void)connection;
    if (!target) {
        target = "";
    }
    size_t size = strlen(target) + 1;
    struct exchange *exchange = calloc(1, sizeof *exchange + size);
    if (exchange) {
        memcpy(exchange->target, target, size);
    }
    return exchange;
}

static void end_exchange(void *api, struct MHD_Connection *connection, void **exchange,
                         enum MHD_RequestTerminationCode how) {
    (void)how;
    connections_wait_anew(&((struct api *)api)->connections, record_of(connection));
    free(*exchange);
    *exchange = NULL;
}

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static struct answer answer_bytes(const void *bytes, size_t size, const char *content_type) {
    return answer_with(MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_PERSISTENT),
                       content_type);
}

/* Other origins may only read. */
static struct answer answer_preflight(void) {
    struct answer answer = answer_bytes("", 0, "text/plain");
    answer.status = MHD_HTTP_NO_CONTENT;
    answer_add_header(answer, "Access-Control-Allow-Methods", "GET");
    answer_add_header(answer, "Access-Control-Allow-Headers", "Authorization, Last-Event-ID");
    answer_add_header(answer, "Access-Control-Max-Age", "600");
    return answer;
}

static bool read_last_event_id(struct MHD_Connection *connection, struct request *request,
                               struct error *error) {
    assert(request->route);
    const char *id = header(connection, "Last-Event-ID");
    if (request->route->handler != handle_stream || !id || !*id) {
        return true;
    }
    char text[32];
    snprintf(text, sizeof text, "%s", id);
    if (!request_set(&request->query, "cursor", text, error)) {
        return error_context(error, "Last-Event-ID");
    }
    return true;
}

/* The two probes are quick, and never wait their turn. */
static bool admit(struct api *api, struct MHD_Connection *connection, const struct route *route,
                  struct error *error) {
    if (route->handler == handle_health || route->handler == handle_metrics) {
        connections_wait_anew(&api->connections, record_of(connection));
        return true;
    }
    return connections_begin_work(&api->connections, record_of(connection), error);
}

static struct answer route(struct api *api, struct MHD_Connection *connection, const char *method,
                           char *target) {
    struct request request;
    struct error error;
    bool ok = request_parse(method, target, &request, &error);
    /* Without the right token, that is the error, whatever is wrong with the parameters. */
    const char *authorization = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (request.route &&
        !access_check_role(api, authorization, request.route->role, &request.caller, &error)) {
        return answer_error(&error);
    }
    if (ok && read_last_event_id(connection, &request, &error) &&
        admit(api, connection, request.route, &error)) {
        request.socket = socket_of(connection);
        request.peer =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
        return request.route->handler(api, &request);
    }
    struct answer answer = answer_error(&error);
    if (answer.status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        answer_add_header(answer, MHD_HTTP_HEADER_ALLOW, request.allowed_methods);
    }
    return answer;
}

static struct answer respond(struct api *api, struct MHD_Connection *connection, const char *method,
                             const char *path, char *target) {
    struct error error;
    if (!access_check_host(api, header(connection, MHD_HTTP_HEADER_HOST), &error)) {
        return answer_error(&error);
    }
    if (strcmp(method, "OPTIONS") == 0 && access_allows_origin(api, header(connection, "Origin"))) {
        return answer_preflight();
    }
    bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    for (size_t i = 0; reads && i < api->options.file_count; i++) {
        const struct api_file *file = &api->options.files[i];
        if (strcmp(file->path, path) == 0) {
            return answer_bytes(file->bytes, file->size, file->content_type);
        }
    }
    return route(api, connection, reads ? "GET" : method, target);
}

static void add_common_headers(struct api *api, struct MHD_Connection *connection,
                               struct answer answer) {
    answer_add_header(answer, "Cache-Control", "no-store");
    answer_add_header(answer, "Content-Security-Policy", CONTENT_POLICY);
    answer_add_header(answer, "X-Content-Type-Options", "nosniff");
    answer_add_header(answer, "Referrer-Policy", "no-referrer");
    const char *origin = header(connection, "Origin");
    if (access_allows_origin(api, origin)) {
        answer_add_header(answer, "Access-Control-Allow-Origin", origin);
        answer_add_header(answer, "Vary", "Origin");
    }
}

static enum MHD_Result on_request(void *api, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **context) {
    (void)version;
    (void)body;
    struct exchange *exchange = *context;
    if (!exchange) {
        return MHD_NO;
    }
    /* Answering before the request has ended would close the connection. Any body is ignored. */
    if (!exchange->headers_seen || *body_size) {
        exchange->headers_seen = true;
        *body_size = 0;
        return MHD_YES;
    }
    struct answer answer = respond(api, connection, method, path, exchange->target);
    if (!answer.response) {
        return MHD_NO;
    }
    add_common_headers(api, connection, answer);
    enum MHD_Result result = MHD_queue_response(connection, answer.status, answer.response);
    MHD_destroy_response(answer.response);
    return result;
}

struct api *api_start(const struct api_options *options, struct error *error) {
    struct api *api = calloc(1, sizeof *api);
    if (!api) {
        close(options->socket);
        error_no_memory(error);
        return NULL;
    }
    api->options = *options;
    api->loopback = access_is_loopback(options->socket);
    condition_init(&api->committed);
    pthread_mutex_init(&api->mutex, NULL);
    connections_init(&api->connections, &api->options);
    /* clang-format off */
    api->server = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        on_request, api,
        MHD_OPTION_LISTEN_SOCKET, options->socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MOST_OPEN,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, api,
        MHD_OPTION_URI_LOG_CALLBACK, begin_exchange, api,
        MHD_OPTION_NOTIFY_COMPLETED, end_exchange, api,
        MHD_OPTION_END);
    /* clang-format on */
    if (!api->server) {
        error_set(error, ERROR_NO_MEMORY, "cannot start the HTTP server: %s", strerror(errno));
        api_stop(api);
        return NULL;
    }
    return api;
}

void api_notify(struct api *api) {
    pthread_mutex_lock(&api->mutex);
    api->commits++;
    pthread_cond_broadcast(&api->committed);
    pthread_mutex_unlock(&api->mutex);
}

void api_stop(struct api *api) {
    if (!api) {
        return;
    }
    pthread_mutex_lock(&api->mutex);
    api->stopping = true;
    pthread_cond_broadcast(&api->committed);
    pthread_mutex_unlock(&api->mutex);
    api->options.store->ops->refuse_requests(api->options.store);
    MHD_stop_daemon(api->server);
    assert(api->streams == 0);
    connections_destroy(&api->connections);
    pthread_cond_destroy(&api->committed);
    pthread_mutex_destroy(&api->mutex);
    free(api);
}
