/* The daemon's settings: defaults, then the config file, then the command line. */
#pragma once

#include "base/buf.h"

enum config_action {
    CONFIG_SERVE,
    CONFIG_HELP,
    CONFIG_VERSION,
};

/* Text that is not set is NULL. docs/operations.md says what each setting does. */
struct config {
    enum config_action action;
    char *db;
    char *listen;
    char *http;
    char *tokens;
    char *cors_origins;
    char *host_names;
    bool no_auth;
    uint64_t max_connections;
    uint64_t max_memory_bytes;
    uint64_t max_store_bytes;
    uint64_t max_attachment_bytes;
    uint64_t max_age_s;
    uint64_t timeout_s;
};

/* Errors name the flag, or the file and line. Call config_free either way. */
bool config_load(struct config *config, int argc, char *const *argv, struct error *error);
void config_free(struct config *config);
void config_put_help(struct buf *out);
