/*
 * The thread that drives the fleet's retention, whose rules are in migrations/fleet. Every daemon
 * that ships, and every view, has one. Whichever first takes an advisory lock does the work, and
 * the others let go of their connections and look again each minute. The limits are in the
 * database, so it does not matter which that is. Start and stop it from one thread.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* A limit that stays as the database has it. */
#define FLEET_LIMIT_UNCHANGED (-1)

struct fleet_limits {
    int64_t keep_episodes;
    int64_t keep_failures;
    int64_t max_store_bytes;
    int64_t max_age_s;
};

struct fleet_upkeep_options {
    const char *uri;                   /* must last until the stop */
    const struct fleet_limits *limits; /* a view's, to store and log; NULL on a host */
    /* Each takes a line for the log, on the upkeep's thread. */
    void (*inform)(void *context, const char *message);
    void (*warn)(void *context, const char *message);
    void *context;
};

/* It does not wait for the database. NULL without memory or a thread. */
struct fleet_upkeep *fleet_upkeep_start(const struct fleet_upkeep_options *options,
                                        struct error *error);
/* Abandons the step under way, and frees it. NULL is allowed. */
void fleet_upkeep_stop(struct fleet_upkeep *upkeep);
