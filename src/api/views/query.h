/* A request's parameters, checked and decoded. Its text belongs to the request. */
#pragma once

#include "store/reader.h"

/* How often `tag` may be given. */
#define QUERY_MAX_TAGS 16

enum metric {
    METRIC_LEAN_RATIO,
    METRIC_WALL_PENETRATION,
    METRIC_PENETRATION,
    METRIC_INVALID_SHARE,
    METRIC_COUNT,
};

enum order {
    ORDER_OLDEST,
    ORDER_NEWEST,
};

/* Start from query_defaults. What is not given is NULL or STORE_ANY. */
struct query {
    const char *run;   /* an id, or a name for its newest run */
    const char *group; /* likewise */
    const char *name;
    const char *engine;
    const char *host;
    const char *search;
    const char *words;
    const char *rows;
    const char *cols;
    const char *note;
    const char *part;                 /* a glob */
    const char *tags[QUERY_MAX_TAGS]; /* KEY:VALUE */
    size_t tag_count;
    int64_t world;
    int64_t episode;
    int64_t flag;
    int64_t status;
    int64_t worst_status;
    int64_t state;
    int64_t metric;
    int64_t since_us;
    int64_t until_us;
    int64_t order;
    int64_t dry_run; /* 1 or 0 */
    int64_t count;   /* likewise */
    int64_t limit;
    int64_t cursor;
};

extern const struct query query_defaults;
extern const char *const metric_names[METRIC_COUNT];
extern const char *const run_state_names[RUN_STATE_COUNT];
