/* The sender's socket: waiting on it, and making a new one without ever holding up a close. */
#include "client/run.h"

#include "base/clock.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_MS 5000
/* A daemon whose host has vanished is given up on after about this long, and dialled again. */
#define DEAD_PEER_S 30

void sender_wake(const simhealth_run *run) {
    eventfd_write(run->sender.wake_fd, 1);
}

int sender_poll(const simhealth_run *run, int fd, short events, int timeout_ms) {
    struct pollfd fds[] = {{.fd = fd, .events = events},
                           {.fd = run->sender.wake_fd, .events = POLLIN}};
    eventfd_t wakes = 0;
    if (poll(fds, COUNT_OF(fds), timeout_ms) > 0 && fds[1].revents) {
        eventfd_read(run->sender.wake_fd, &wakes);
    }
    return fds[0].revents;
}

static bool is_stopping(simhealth_run *run) {
    run_lock(run);
    bool stopping = run->sender.stopping;
    run_unlock(run);
    return stopping;
}

/* Returns 0 or an errno. */
static int finish_connecting(simhealth_run *run, int fd) {
    int64_t deadline_ns = clock_monotonic_ns() + CONNECT_TIMEOUT_MS * INT64_C(1000000);
    while (!is_stopping(run) && clock_monotonic_ns() < deadline_ns) {
        if (sender_poll(run, fd, POLLOUT, CONNECT_TIMEOUT_MS / 10)) {
            int cause = 0;
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
            return cause;
        }
    }
    return ETIMEDOUT;
}

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

static int connect_to(simhealth_run *run, const struct addrinfo *address, struct error *error) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) != 0 ? errno : 0;
    cause = cause == EINPROGRESS ? finish_connecting(run, fd) : cause;
    if (cause) {
        if (fd >= 0) {
            close(fd);
        }
        error_set(error, ERROR_UNREACHABLE, "%s", strerror(cause));
        return -1;
    }
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, DEAD_PEER_S / 2);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, DEAD_PEER_S / 6);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, DEAD_PEER_S * 1000);
    return fd;
}

int sender_dial(simhealth_run *run, struct error *error) {
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int cause = getaddrinfo(run->sender.address.host, run->sender.address.port, &wanted, &found);
    run_lock(run);
    run->sender.resolving = false;
    pthread_cond_broadcast(&run->progress);
    run_unlock(run);
    if (cause) {
        error_set(error, ERROR_UNREACHABLE, "%s", gai_strerror(cause));
        return -1;
    }
    int fd = -1;
    error_set(error, ERROR_UNREACHABLE, "the run was closed");
    for (const struct addrinfo *at = found; at && fd < 0 && !is_stopping(run); at = at->ai_next) {
        fd = connect_to(run, at, error);
    }
    freeaddrinfo(found);
    return fd;
}
