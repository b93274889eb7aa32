#include "cli/net/ingest_link.h"

#include "cli/net/endpoint.h"
#include "client/dial.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* The most that one read takes from the socket. */
#define READ_BYTES 65536

static bool fail_to_reach(const struct ingest_link *link, const char *cause, struct error *error) {
    return error_set(error, ERROR_UNREACHABLE, "cannot reach the daemon at %s: %s", link->server,
                     cause);
}

bool ingest_link_connect(struct ingest_link *link, const char *server, struct error *error) {
    assert(link->socket < 0);
    struct address address;
    link->server = server;
    if (!address_parse(server, &address, error)) {
        return false;
    }
    link->socket = dial_tcp(&address, ENDPOINT_CONNECT_S * 1000, NULL, error);
    if (link->socket < 0) {
        return fail_to_reach(link, error->message, error);
    }
    return true;
}

void ingest_link_close(struct ingest_link *link) {
    if (link->socket >= 0) {
        close(link->socket);
    }
    buf_free(&link->out);
    buf_free(&link->in);
}

static bool is_temporary(int cause) {
    return cause == EAGAIN || cause == EINTR;
}

/* A write that fails is not reported: the daemon's reason may still be there to read. */
static void write_some(struct ingest_link *link) {
    ssize_t size = send(link->socket, link->out.data, link->out.size, MSG_NOSIGNAL);
    if (size >= 0) {
        buf_drop_front(&link->out, (size_t)size);
    } else if (!is_temporary(errno)) {
        link->out.size = 0;
    }
}

static void read_some(struct ingest_link *link) {
    if (!buf_reserve(&link->in, READ_BYTES)) {
        return;
    }
    ssize_t size = recv(link->socket, link->in.data + link->in.size, READ_BYTES, 0);
    if (size > 0) {
        link->in.size += (size_t)size;
    } else if (size == 0 || !is_temporary(errno)) {
        link->ended = true;
    }
}

bool ingest_link_exchange(struct ingest_link *link, int other, bool *other_ready,
                          struct error *error) {
    assert(link->socket >= 0);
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
