#include "daemon/server.h"

#include "daemon/net/connection.h"

#include <assert.h>
#include <malloc.h>
#include <stdlib.h>

/* How often the time-outs are checked. */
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

/* Ends the connection if its token is gone, or may no longer write. */
static void recheck_token(struct connection *connection) {
    enum role before = connection->caller.role;
    connection->caller = tokens_recheck(connection->server->tokens, &connection->caller);
    if (connection->caller.role < before) {
        struct error error;
        error_set(&error, connection->caller.role ? ERROR_FORBIDDEN : ERROR_UNAUTHORIZED,
                  connection->caller.role ? "the token may no longer write"
                                          : "the token is no longer one of this daemon's");
        connection_refuse(connection, &error);
        connection_update(connection);
    }
}

bool server_reload_tokens(const struct config *config, struct tokens *tokens, struct api *api) {
    struct error error;
    if (!tokens) {
        log_line(LOG_INFO, "ignored SIGHUP: there is no tokens file to read again");
        return false;
    }
    if (!tokens_reload(tokens, &error)) {
        log_line(LOG_ERROR, "cannot reload the tokens, so the old ones stay: %s", error.message);
        return false;
    }
    /* Event streams check their own tokens when they wake. */
    api_notify(api);
    log_line(LOG_INFO, "reloaded tokens file=%s", config->tokens);
    return true;
}

static void reload_tokens(struct server *server) {
    if (!server_reload_tokens(server->config, server->tokens, server->api)) {
        return;
    }
    struct connection *next = NULL;
    for (struct connection *each = LIST_FIRST(&server->connections); each; each = next) {
        next = LIST_NEXT(each, in_server);
        recheck_token(each);
    }
}

static void on_signal(uv_signal_t *handle, int number) {
    struct server *server = handle->data;
    if (server->stopping) {
        return;
    }
    if (number == SIGHUP) {
        reload_tokens(server);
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

/* Returns a libuv status. */
static int watch_signal(struct server *server, uv_signal_t *handle, int number) {
    handle->data = server;
    int status = uv_signal_init(&server->loop, handle);
    if (status != 0) {
        return status;
    }
    return uv_signal_start(handle, on_signal, number);
}

/* Returns a libuv status. */
static int init_handles(struct server *server, int ingest_socket) {
    server->sweep.data = server;
    uv_timer_init(&server->loop, &server->sweep);
    uv_timer_start(&server->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    turns_init(&server->turns, &server->loop);
    server->read_buffer = malloc(CONNECTION_BUFFER_BYTES);
    if (!server->read_buffer) {
        return UV_ENOMEM;
    }
    int status = committer_init(&server->committer, server);
    if (status == 0) {
        status = closer_init(&server->closer, server);
    }
    if (status == 0) {
        status = workers_start(&server->workers, &server->loop);
    }
    if (status == 0) {
        status = watch_signal(server, &server->signals[0], SIGINT);
    }
    if (status == 0) {
        status = watch_signal(server, &server->signals[1], SIGTERM);
    }
    if (status == 0) {
        status = watch_signal(server, &server->signals[2], SIGHUP);
    }
    if (status == 0) {
        status = listener_init(&server->listener, server, ingest_socket);
    }
    return status;
}

void server_hold_hangups(bool hold) {
    sigset_t hangup;
    sigemptyset(&hangup);
    sigaddset(&hangup, SIGHUP);
    pthread_sigmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &hangup, NULL);
}

bool server_init(struct server *server, const struct config *config, struct tokens *tokens,
                 int ingest_socket, struct error *error) {
    *server = (struct server){.config = config, .tokens = tokens};
    int status = uv_loop_init(&server->loop);
    if (status == 0) {
        status = init_handles(server, ingest_socket);
        if (status == 0) {
            return true;
        }
        server_close(server);
    }
    return error_set(error, ERROR_CANNOT_START, "cannot start the loop: %s", uv_strerror(status));
}

bool server_run(struct server *server, struct store *store, struct api *api, struct error *error) {
    server->store = store;
    server->api = api;
    if (!closer_start(&server->closer, error)) {
        return false;
    }
    server_hold_hangups(false);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    server_hold_hangups(true);
    assert(server->stopping && LIST_EMPTY(&server->connections));
    assert(server->counters.connections == 0 && server->counters.memory_bytes == 0);
    bool all_durable = server->run_count == 0;
    committer_stop(&server->committer);
    live_free_all(server);
    closer_stop(&server->closer);
    if (!all_durable) {
        return error_set(error, ERROR_STORE_UNAVAILABLE,
                         "stopped without storing what was not yet acknowledged");
    }
    return true;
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
    closer_free(&server->closer);
    free(server->read_buffer);
}
