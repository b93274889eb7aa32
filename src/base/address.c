#include "base/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool address_parse(const char *text, struct address *out, struct error *error) {
    const char *colon = strrchr(text, ':');
    const char *host = text;
    size_t host_size = colon ? (size_t)(colon - text) : 0;
    bool bracketed = host_size >= 2 && host[0] == '[' && host[host_size - 1] == ']';
    if (bracketed) {
        host++;
        host_size -= 2;
    }
    if (host_size == 0 || host_size >= sizeof out->host ||
        strcspn(host, bracketed ? "/ " : ":/ ") < host_size) {
        return error_set(error, ERROR_BAD_ADDRESS, "\"%.100s\" is not HOST:PORT, such as %s", text,
                         ADDRESS_DEFAULT_INGEST);
    }
    const char *port = colon + 1;
    size_t digits = strspn(port, "0123456789");
    if (digits == 0 || digits > 5 || port[digits] || strtol(port, NULL, 10) > 65535) {
        return error_set(error, ERROR_BAD_ADDRESS, "the port in \"%.100s\" must be 0 to 65535",
                         text);
    }
    snprintf(out->host, sizeof out->host, "%.*s", (int)host_size, host);
    memcpy(out->port, port, digits + 1);
    return true;
}
