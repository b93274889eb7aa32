/* Where the daemon is, and the token for it: from the options, the environment or the defaults. */
#pragma once

#include "cli/args/args.h"

#define ENDPOINT_MAX_TOKEN_BYTES 1024
/* How long a daemon may take to accept a connection, and then to show any sign of life. */
#define ENDPOINT_CONNECT_S 5
#define ENDPOINT_SILENCE_S 60

extern const struct option endpoint_options[];

struct endpoint {
    const char *server;
    const char *url;
    char token[ENDPOINT_MAX_TOKEN_BYTES + 1]; /* "" for none */
};

bool endpoint_from_args(struct endpoint *endpoint, const struct args *args, struct error *error);
