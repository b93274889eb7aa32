#include "daemon/net/socket.h"

#include "base/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6) {
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    }
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* Clients that are given "localhost" all try IPv4, and only some try IPv6. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *found) {
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next) {
        if (entry->ai_family == AF_INET) {
            return entry;
        }
    }
    return found;
}

static int listen_at(const struct addrinfo *at, struct error *error) {
    int fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        if (bind(fd, at->ai_addr, at->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) {
            return fd;
        }
    }
    error_set(error, ERROR_CANNOT_LISTEN, "%s%s", strerror(errno),
              errno == EADDRINUSE ? " (is another simhealthd running?)" : "");
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

int socket_listen(const char *address, bool loopback_only, struct error *error) {
    struct address parsed;
    if (!address_parse(address, &parsed, error)) {
        return -1;
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(parsed.host, parsed.port, &hints, &found);
    if (status != 0) {
        error_set(error, ERROR_CANNOT_LISTEN, "%s", gai_strerror(status));
        return -1;
    }
    const struct addrinfo *chosen = prefer_ipv4(found);
    int fd = -1;
    if (loopback_only && !is_loopback(chosen->ai_addr)) {
        error_set(error, ERROR_NEEDS_TOKENS,
                  "an address other than loopback needs --tokens FILE, or --no-auth to let anyone "
                  "who can reach it read, write and delete runs");
    } else {
        fd = listen_at(chosen, error);
    }
    freeaddrinfo(found);
    return fd;
}

const char *socket_format(const struct sockaddr_storage *address, char name[SOCKET_NAME_SIZE]) {
    char host[64] = "?";
    char port[8] = "?";
    getnameinfo((const struct sockaddr *)address, sizeof *address, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(name, SOCKET_NAME_SIZE, address->ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
             port);
    return name;
}

const char *socket_name(int fd, char name[SOCKET_NAME_SIZE]) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    getsockname(fd, (struct sockaddr *)&address, &size);
    return socket_format(&address, name);
}
