#include "cli/net/ingest_link.h"

#include "base/address.h"
#include "cli/net/endpoint.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_BYTES 65536

/* Returns 0, or the cause. */
static int connect_to(int descriptor, const struct addrinfo *address) {
    if (connect(descriptor, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) {
        return errno;
    }
    struct pollfd wait = {.fd = descriptor, .events = POLLOUT};
    int cause = ETIMEDOUT;
    socklen_t size = sizeof cause;
    if (poll(&wait, 1, ENDPOINT_CONNECT_S * 1000) > 0) {
        getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &cause, &size);
    }
    return cause;
}

static bool fail_to_reach(const struct link *link, const char *cause, struct error *error) {
    return error_set(error, ERROR_UNREACHABLE, "cannot reach the daemon at %s: %s", link->server,
                     cause);
}

bool link_connect(struct link *link, const char *server, struct error *error) {
    struct address address;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    link->server = server;
    if (!address_parse(server, &address, error)) {
        return false;
    }
    int cause = getaddrinfo(address.host, address.port, &hints, &found);
    if (cause) {
        return fail_to_reach(link, gai_strerror(cause), error);
    }
    for (const struct addrinfo *at = found; at && link->socket < 0; at = at->ai_next) {
        int descriptor = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        cause = descriptor < 0 ? errno : connect_to(descriptor, at);
        if (!cause) {
            link->socket = descriptor;
        } else if (descriptor >= 0) {
            close(descriptor);
        }
    }
    freeaddrinfo(found);
    return link->socket >= 0 || fail_to_reach(link, strerror(cause), error);
}

void link_close(struct link *link) {
    if (link->socket >= 0) {
        close(link->socket);
    }
    buf_free(&link->out);
    buf_free(&link->in);
}

static bool is_passing(int cause) {
    return cause == EAGAIN || cause == EINTR;
}

/* A write that fails is not reported: the daemon's reason may still be there to read. */
static void write_some(struct link *link) {
    ssize_t size = send(link->socket, link->out.data, link->out.size, MSG_NOSIGNAL);
    if (size >= 0 || !is_passing(errno)) {
        buf_drop_front(&link->out, size >= 0 ? (size_t)size : link->out.size);
    }
}

static void read_some(struct link *link) {
    if (buf_reserve(&link->in, READ_BYTES)) {
        ssize_t size = recv(link->socket, link->in.data + link->in.size, READ_BYTES, 0);
        link->in.size += size > 0 ? (size_t)size : 0;
        link->ended = size == 0 || (size < 0 && !is_passing(errno));
    }
}

bool link_exchange(struct link *link, int other, bool *other_ready, struct error *error) {
    if (link->ended) {
        return error_set(error, ERROR_UNREACHABLE, "lost the connection to the daemon at %s",
                         link->server);
    }
    if (link->out.failed || link->in.failed) {
        return error_no_memory(error);
    }
    struct pollfd waits[] = {
        {.fd = link->socket, .events = link->out.size ? POLLIN | POLLOUT : POLLIN},
        {.fd = other, .events = POLLIN},
    };
    if (poll(waits, COUNT_OF(waits), other < 0 ? ENDPOINT_SILENCE_S * 1000 : -1) == 0) {
        return fail_to_reach(link, "it has stopped answering", error);
    }
    if (waits[0].revents & POLLOUT) {
        write_some(link);
    }
    if (waits[0].revents & ~POLLOUT) {
        read_some(link);
    }
    *other_ready = waits[1].revents != 0;
    return true;
}
