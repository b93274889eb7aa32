/* HOST:PORT as people write it. Nothing is looked up, and any thread may call this. */
#pragma once

#include "base/error.h"

/* Where a daemon takes frames, and where it answers queries, unless it is told otherwise. */
#define ADDRESS_DEFAULT_INGEST "127.0.0.1:7450"
#define ADDRESS_DEFAULT_HTTP "127.0.0.1:7451"

/* Ready for getaddrinfo. */
struct address {
    char host[256];
    char port[6];
};

/* Takes "name:7450", "10.0.0.1:7450" or "[::1]:7450". The error's code is ERROR_BAD_ADDRESS. */
bool address_parse(const char *text, struct address *out, struct error *error);
