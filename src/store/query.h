/* The store, as the HTTP side uses it. Every call blocks. proto/openapi.yaml gives the answers. */
#pragma once

#include "store/store.h"

#define QUERY_ABSENT (-1)
#define QUERY_MAX_TAGS 16
/* Of a world, episode or cursor. It leaves room to add to one. */
#define QUERY_MAX_NUMBER 999999999999999999

/* A run's state as it reads: those of enum run_state, then this one. */
#define RUN_STALE (RUN_CLOSED + 1)
#define RUN_STATE_COUNT (RUN_STALE + 1)
extern const char *const run_state_names[RUN_STATE_COUNT];

enum metric {
    METRIC_LEAN_RATIO,
    METRIC_WALL_PENETRATION,
    METRIC_PENETRATION,
    METRIC_INVALID_SHARE,
    METRIC_COUNT,
};

extern const char *const metric_names[METRIC_COUNT];

enum order {
    ORDER_OLDEST,
    ORDER_NEWEST,
};

/* Start from query_defaults. What is not given is NULL or QUERY_ABSENT. */
struct query {
    const char *run; /* an id, or a name for its newest run */
    const char *name;
    const char *search;
    const char *rows;
    const char *cols;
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
    int64_t limit;
    int64_t cursor;
};

extern const struct query query_defaults;

struct db;

/* Writes members into a begun object. */
typedef void store_question(struct db *db, const struct query *query, struct buf *out);
store_question ask_runs, ask_run, ask_tags, ask_compare, ask_events;
store_question ask_worlds, ask_grid, ask_episodes, ask_pairs, ask_trend;
store_question ask_world, ask_timeline, ask_incident;

/* Answers from one snapshot. Errors include ERROR_NOT_FOUND and ERROR_NO_INCIDENT. */
bool store_ask(struct store *store, store_question *question, const struct query *query,
               struct buf *out, struct error *error);

/* A place in the event log. */
struct store_follower {
    int64_t run; /* QUERY_ABSENT for all */
    int64_t last_id;
};

/* Starts after `query->cursor`, or at the present. */
bool store_follow(struct store *store, const struct query *query, struct store_follower *out,
                  struct error *error);
/* Appends the next few events, if there are any, as server-sent events. */
bool store_next_events(struct store *store, struct store_follower *follower, struct buf *out,
                       struct error *error);

struct store_content {
    int64_t id;
    uint64_t size;
};

/* By the query's run, world, episode and name. */
bool store_find_attachment(struct store *store, const struct query *query,
                           struct store_content *out, struct error *error);
/* Appends some bytes from `offset` on; at least one. */
bool store_read_content(struct store *store, int64_t content, uint64_t offset, struct buf *out,
                        struct error *error);

/* Writes "deleted" into a begun object. The space comes back afterwards, in small steps. */
bool store_delete_run(struct store *store, const char *run, struct buf *out, struct error *error);
/* Returns a descriptor of a copy that has no name, or -1. */
int store_backup(struct store *store, uint64_t *size, struct error *error);
/* Fails the deletes and backups that are waiting, and all later ones. */
void store_refuse_requests(struct store *store);

/* Since the store was opened. */
struct store_activity {
    uint64_t episodes[STATUS_COUNT];
    uint64_t flags[FLAG_COUNT];
    uint64_t commits;
    uint64_t commit_failures;
    uint64_t commit_ns;
    uint64_t pruned_episodes;
    uint64_t wal_bytes;
    bool failing;
    struct error failure;
};

struct store_census {
    uint64_t runs[RUN_STATE_COUNT];
    uint64_t connected_worlds[STATUS_COUNT];
    uint64_t used_bytes;
    uint64_t max_bytes;
};

/* Never waits for the disk. */
struct store_activity store_activity(struct store *store);
bool store_census(struct store *store, struct store_census *out, struct error *error);
