#include "daemon/server.h"

#include "daemon/connection.h"

#include <malloc.h>
#include <stdlib.h>

#define SWEEP_MS 500
#define STOPPING_SWEEP_MS 20
/* How long senders get to read their last replies. The last commit is always waited for. */
#define STOP_GRACE_MS 2000

static void on_sweep(uv_timer_t *timer) {
    struct server *server = timer->data;
    struct connection *next = NULL;
    for (struct connection *each = LIST_FIRST(&server->connections); each; each = next) {
        next = LIST_NEXT(each, in_server);
        connection_sweep(each);
    }
    listener_resume(&server->listener);
    if (server->has_freed_runs) {
        server->has_freed_runs = false;
        malloc_trim(0);
    }
    server_check_stopped(server);
}

static void on_signal(uv_signal_t *handle, int number) {
    struct server *server = handle->data;
    if (server->stopping) {
        return;
    }
    log_line(LOG_INFO, "stopping signal=%s", number == SIGINT ? "SIGINT" : "SIGTERM");
    server->stopping = true;
    server->stop_by_ms = uv_now(&server->loop) + STOP_GRACE_MS;
    listener_close(&server->listener);
    struct error error;
    error_set(&error, ERROR_SHUTTING_DOWN, "the daemon is stopping");
    struct connection *next = NULL;
    for (struct connection *each = LIST_FIRST(&server->connections); each; each = next) {
        next = LIST_NEXT(each, in_server);
        connection_refuse(each, &error);
        connection_update(each);
    }
    uv_timer_start(&server->sweep, on_sweep, STOPPING_SWEEP_MS, STOPPING_SWEEP_MS);
    server_check_stopped(server);
}

void server_check_stopped(struct server *server) {
    if (server->stopping && LIST_EMPTY(&server->connections) &&
        (server->run_count == 0 || server->committer.has_given_up)) {
        uv_stop(&server->loop);
    }
}

static int init_handles(struct server *server, int ingest_socket) {
    static const int numbers[] = {SIGINT, SIGTERM};
    int status = committer_init(&server->committer, server);
    status = status ? status : workers_start(&server->workers, &server->loop);
    for (size_t i = 0; i < COUNT_OF(numbers) && status == 0; i++) {
        server->signals[i].data = server;
        status = uv_signal_init(&server->loop, &server->signals[i]);
        status = status ? status : uv_signal_start(&server->signals[i], on_signal, numbers[i]);
    }
    server->sweep.data = server;
    uv_timer_init(&server->loop, &server->sweep);
    uv_timer_start(&server->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    return status ? status : listener_init(&server->listener, server, ingest_socket);
}

bool server_init(struct server *server, const struct config *config, const struct tokens *tokens,
                 int ingest_socket, struct error *error) {
    *server = (struct server){.config = config, .tokens = tokens};
    int status = uv_loop_init(&server->loop);
    if (status == 0) {
        server->read_buffer = malloc(CONNECTION_BUFFER_BYTES);
        status = server->read_buffer ? init_handles(server, ingest_socket) : UV_ENOMEM;
        if (status == 0) {
            return true;
        }
        server_close(server);
    }
    return error_set(error, ERROR_CANNOT_START, "cannot start the loop: %s", uv_strerror(status));
}

bool server_run(struct server *server, struct store *store, struct api *api) {
    server->store = store;
    server->api = api;
    uv_run(&server->loop, UV_RUN_DEFAULT);
    bool all_durable = server->run_count == 0;
    committer_stop(&server->committer);
    live_free_all(server);
    return all_durable;
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

void server_close(struct server *server) {
    workers_stop(&server->workers);
    uv_walk(&server->loop, close_handle, NULL);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
    free(server->read_buffer);
}
