/*
 * Where the daemon is, and the token for it: from the options, the environment or the defaults.
 * For the main thread, since it reads the environment.
 */
#pragma once

#include "cli/args/args.h"

/* Bounds the copy below. A longer token is refused, never cut short. */
#define ENDPOINT_MAX_TOKEN_BYTES 1024
/* How long a daemon may take to accept a connection, and then to show any sign of life. */
#define ENDPOINT_CONNECT_S 5
#define ENDPOINT_SILENCE_S 60

/* --server, --url and --token-file. */
extern const struct option endpoint_options[];

/* The addresses point into argv or the environment, and are not checked yet. */
struct endpoint {
    const char *server;
    const char *url;
    char token[ENDPOINT_MAX_TOKEN_BYTES + 1]; /* "" for none */
};

/* Fails with ERROR_BAD_TOKEN, or as file_read_text does for --token-file. */
bool endpoint_from_args(struct endpoint *endpoint, const struct args *args, struct error *error);
