/*
 * The daemon's settings: defaults, then the config file, then the command line. They are loaded
 * before any other thread starts and never change afterwards, so every thread may read them.
 */
#pragma once

#include "base/buf.h"

enum config_action {
    CONFIG_SERVE,
    CONFIG_HELP,
    CONFIG_VERSION,
};

/* Owns its text, which is NULL where not set. docs/operating/operations.md says what each setting
 * does. */
struct config {
    enum config_action action;
    char *file; /* --config */
    char *db;
    char *listen;
    char *http;
    char *fleet; /* may hold a password, so it is never logged */
    char *tokens;
    char *cors_origins;
    char *host_names;
    char *ship;
    char *ship_name;
    uint64_t ship_rate_hz;
    bool ship_as_new;
    bool no_auth;
    uint64_t max_connections;
    uint64_t max_memory_bytes;
    uint64_t keep_episodes;
    uint64_t keep_failures;
    bool thin_old_failures;
    uint64_t max_store_bytes;
    uint64_t max_attachment_bytes;
    uint64_t max_age_s;
    uint64_t close_after_s;
    uint64_t timeout_s;
    uint32_t given; /* see config_was_given */
};

/* Errors name the flag, or the file and line. Call config_free either way. */
bool config_load(struct config *config, int argc, char *const *argv, struct error *error);
/* Whether a flag or the file gave the setting of that name, even as its default. */
bool config_was_given(const struct config *config, const char *name);
/* Frees the text; the struct is the caller's. */
void config_free(struct config *config);
/* Appends what --help prints. */
void config_put_help(struct buf *out);
