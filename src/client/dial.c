#include "client/dial.h"

#include "base/clock.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static bool is_cancelled(const struct dial_control *control) {
    return control && control->is_cancelled(control->context);
}

/* Without a `control`, a signal ends the wait as a timeout does. */
static bool wait_until_writable(int fd, int timeout_ms, const struct dial_control *control) {
    if (!control) {
        return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, timeout_ms) > 0;
    }
    int64_t deadline_ms = clock_monotonic_ns() / NS_PER_MS + timeout_ms;
    while (timeout_ms > 0 && !is_cancelled(control)) {
        if (control->wait(control->context, fd, timeout_ms)) {
            return true;
        }
        timeout_ms = (int)(deadline_ms - clock_monotonic_ns() / NS_PER_MS);
    }
    return false;
}

/* Returns 0 or an errno. */
static int connect_within(int fd, const struct addrinfo *address, int timeout_ms,
                          const struct dial_control *control) {
    if (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) {
        return errno;
    }
    int cause = ETIMEDOUT;
    if (wait_until_writable(fd, timeout_ms, control)) {
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    return cause;
}

int dial_tcp(const struct address *address, int timeout_ms, const struct dial_control *control,
             struct error *error) {
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int cause = getaddrinfo(address->host, address->port, &wanted, &found);
    if (control) {
        control->lookup_ended(control->context);
    }
    if (cause) {
        error_set(error, ERROR_UNREACHABLE, "%s", gai_strerror(cause));
        return -1;
    }
    cause = ECANCELED;
    for (const struct addrinfo *at = found; at && !is_cancelled(control); at = at->ai_next) {
        int fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (fd < 0) {
            cause = errno;
            continue;
        }
        cause = connect_within(fd, at, timeout_ms, control);
        if (!cause) {
            freeaddrinfo(found);
            return fd;
        }
        close(fd);
    }
    freeaddrinfo(found);
    error_set(error, ERROR_UNREACHABLE, "%s", strerror(cause));
    return -1;
}
