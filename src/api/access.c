/* Who may ask: the Host rule, tokens and cross-origin requests. */
#include "api/server.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>

static bool is_loopback_v4(struct in_addr address) {
    return ntohl(address.s_addr) >> 24 == 127;
}

static bool is_loopback_v6(const struct in6_addr *address) {
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == 127);
}

bool access_is_loopback(int socket) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {0};
    socklen_t size = sizeof address;
    if (getsockname(socket, &address.any, &size) != 0) {
        return true;
    }
    if (address.any.sa_family == AF_INET) {
        return is_loopback_v4(address.v4.sin_addr);
    }
    return is_loopback_v6(&address.v6.sin6_addr);
}

/* `list` is separated by commas or spaces, or NULL. Case and a final "/" are ignored. */
static bool list_has(const char *list, const char *item) {
    if (!list) {
        return false;
    }
    for (const char *at = list + strspn(list, ", "); *at; at += strspn(at, ", ")) {
        size_t size = strcspn(at, ", ");
        size_t without_slash = size - (at[size - 1] == '/');
        if (without_slash == strlen(item) && strncasecmp(at, item, without_slash) == 0) {
            return true;
        }
        at += size;
    }
    return false;
}

static bool is_loopback_name(const char *name) {
    struct in_addr v4;
    struct in6_addr v6;
    return list_has("localhost,localhost.", name) ||
           (inet_pton(AF_INET, name, &v4) == 1 && is_loopback_v4(v4)) ||
           (inet_pton(AF_INET6, name, &v6) == 1 && is_loopback_v6(&v6));
}

/* A web page could otherwise read a loopback daemon by pointing its own name at 127.0.0.1. */
bool access_check_host(const struct api *api, const char *host, struct error *error) {
    if (!api->loopback || !host) {
        return true;
    }
    bool bracketed = host[0] == '[';
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + bracketed, bracketed ? "]" : ":"),
             host + bracketed);
    if (is_loopback_name(name) || list_has(api->options.host_names, name)) {
        return true;
    }
    return error_set(error, ERROR_BAD_HOST,
                     "the daemon listens on loopback and does not answer to the Host \"%s\"", name);
}

bool access_check_role(const struct api *api, const char *authorization, enum role needed,
                       struct caller *out, struct error *error) {
    static const char scheme[] = "Bearer ";
    const char *token = NULL;
    if (authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0) {
        token = authorization + strlen(scheme);
        token += strspn(token, " ");
    }
    *out = tokens_identify(api->options.tokens, token);
    if (out->role >= needed) {
        return true;
    }
    if (out->role != ROLE_NONE) {
        return error_set(error, ERROR_FORBIDDEN,
                         "this needs a write token, and the token only reads");
    }
    if (token) {
        return error_set(error, ERROR_UNAUTHORIZED, "the token is not one of the daemon's");
    }
    return error_set(error, ERROR_UNAUTHORIZED,
                     "this needs a token, as `Authorization: Bearer TOKEN`");
}

bool access_allows_origin(const struct api *api, const char *origin) {
    const char *origins = api->options.cors_origins;
    return origin && (list_has(origins, "*") || list_has(origins, origin));
}
