#include "daemon/net/listener.h"

#include "daemon/net/connection.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

/* So that a burst of new connections does not hold up the open ones. */
#define ACCEPTS_PER_TURN 64
/* Past max-connections, this many at a time are accepted to be refused. The rest must wait. */
#define MAX_SURPLUS 16
/* Each HTTP connection may hold its socket, the store's file and its write-ahead log. */
#define KEPT_DESCRIPTORS (3 * API_MAX_CONNECTIONS + 64 + MAX_SURPLUS)

/* Simulators must never take the descriptors that the store and HTTP need. */
static uint64_t find_capacity(uint64_t wanted) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return wanted;
    }
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    uint64_t descriptors = limit.rlim_cur;
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0) {
        descriptors = limit.rlim_max;
    }
    uint64_t room =
        descriptors / 2 > KEPT_DESCRIPTORS ? descriptors - KEPT_DESCRIPTORS : descriptors / 2;
    if (room >= wanted) {
        return wanted;
    }
    log_line(LOG_WARNING,
             "the limit of %" PRIu64 " open files leaves room for %" PRIu64
             " connections; raise it to reach max-connections",
             descriptors, room);
    return room;
}

static void pause_accepting(struct listener *listener) {
    listener->paused = true;
    uv_poll_stop(&listener->poll);
}

/* False if there is nothing more to do for now. */
static bool accept_one(struct listener *listener) {
    struct server *server = listener->server;
    assert(listener->surplus <= MAX_SURPLUS && listener->surplus <= server->counters.connections);
    bool surplus = server->counters.connections - listener->surplus >= listener->capacity;
    if (surplus && listener->surplus == MAX_SURPLUS) {
        pause_accepting(listener);
        return false;
    }
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    int fd = accept4(listener->fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        listener->failure_logged = false;
        connection_start(server, fd, &peer, surplus);
        return true;
    }
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        if (!listener->failure_logged) {
            log_line(LOG_WARNING, "new connections must wait: %s", strerror(errno));
        }
        listener->failure_logged = true;
        pause_accepting(listener);
    }
    return false;
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct listener *listener = poll->data;
    if (status < 0) {
        pause_accepting(listener);
        return;
    }
    for (int i = 0; i < ACCEPTS_PER_TURN && accept_one(listener); i++) {
    }
}

int listener_init(struct listener *listener, struct server *server, int fd) {
    *listener = (struct listener){.server = server, .fd = fd, .poll.data = listener};
    listener->capacity = find_capacity(server->config->max_connections);
    int status = uv_poll_init_socket(&server->loop, &listener->poll, fd);
    if (status != 0) {
        return status;
    }
    return uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

void listener_resume(struct listener *listener) {
    if (listener->paused) {
        listener->paused = false;
        uv_poll_start(&listener->poll, UV_READABLE, on_readable);
    }
}

void listener_close(struct listener *listener) {
    listener->paused = false;
    uv_close((uv_handle_t *)&listener->poll, NULL);
    close(listener->fd);
}
