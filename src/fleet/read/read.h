/*
 * PostgreSQL's answers to the reads in store/reader.h, which describes each as a member of struct
 * store_ops and says who owns the rows. store.c puts them in that table.
 */
#pragma once

#include "fleet/fleet_store.h"
#include "fleet/read/batch.h"

#include <pthread.h>

/* One more is kept for /metrics. */
#define FLEET_READERS_FOR_HTTP 4
#define FLEET_READERS (FLEET_READERS_FOR_HTTP + 1)

/* The time of the snapshot, by the database's clock, and that before which a thing is silent. */
#define NOW_US "(extract(epoch FROM now()) * 1000000)::bigint"
#define SILENT_BEFORE_US "(" NOW_US " - 30000000)"
_Static_assert(RUN_STALE_AFTER_US == 30000000, "SILENT_BEFORE_US and change_run spell it out");
_Static_assert(RUN_LIVE == 0 && RUN_CLOSED == 2, "the queries spell these out");

/* Whether the host of the run `r` is silent. */
#define HOST_IS_SILENT                                                                             \
    "coalesce((SELECT h.heard_us < " SILENT_BEFORE_US " FROM hosts h WHERE h.key = r.host), true)"
/* What fleet_run_of reads, from the run `r`. */
#define RUN_COLUMNS                                                                                \
    " r.group_key, r.key, r.id, r.host_name, r.worlds, r.state, r.seq, r.frames, r.contacts, "     \
    "r.active_us,"                                                                                 \
    " r.closed_us, r.worst_status, r.seen_flags, r.world_counts, r.episode_counts, r.flag_counts," \
    " r.failure_world, r.failure_episode, r.failure_us, r.attachment_bytes, r.is_unreadable,"      \
    " " NOW_US " - r.heard_us, " HOST_IS_SILENT " "
#define RUN_KEY_COLUMN 1
/* The full id of the run `r`, and whether $1 is that or a shorter form of it. */
#define FULL_ID "r.local_id || '@' || r.host_name || '~' || r.key"
#define ANSWERS_TO_1                                                                               \
    " r.id IS NOT NULL AND r.local_id = split_part($1, '@', 1)"                                    \
    " AND $1 IN (r.local_id, r.local_id || '@' || r.host_name, " FULL_ID ") "

/*
 * Every index of episodes starts with the run. If statistics say that runs have few episodes, the
 * planner takes any of them, and walks a long run for each row. A column that is held to a range,
 * unlike one that is held by =, can be sorted by, and that picks the index which has its order.
 */
#define EQUALS_IN_ORDER(column, value) " " column " BETWEEN " value " AND " value " "
#define ONE_BY(column, value) EQUALS_IN_ORDER(column, value) "ORDER BY " column " LIMIT 1"

/* One connection of the pool, which is a snapshot while a thread has it. */
struct fleet_reader {
    struct snapshot snapshot;
    struct fleet_store *store;
    struct pg pg;
    uint64_t connected_in; /* the store's `session` at that time */
    int64_t began_ns;
    struct batches runs;
    struct batches groups;
    struct damage_row excused; /* the latest damage that this snapshot has gone on from */
};

struct fleet_store {
    struct store interface;
    struct fleet_store_options options;
    pthread_t monitor;
    struct fleet_reader readers[FLEET_READERS];

    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t change;
    uint32_t busy_readers;
    uint64_t session;     /* how often the monitor has connected */
    struct error failure; /* why the monitor cannot read, or ERROR_NONE */
    bool has_looked;
    bool stopping;
    void (*wake)(void *context);
    void *wake_context;
};

static inline struct fleet_store *fleet_store_of(struct store *store) {
    return (struct fleet_store *)store;
}

static inline struct fleet_reader *fleet_reader_of(struct snapshot *snapshot) {
    return (struct fleet_reader *)snapshot;
}

static inline struct pg *pg_of(struct snapshot *snapshot) {
    return &fleet_reader_of(snapshot)->pg;
}

/* batch_rows, for one of a run's tables. */
static inline struct batch_rows fleet_rows_of_run(struct snapshot *snapshot, enum batch_kind kind,
                                                  const char *sql, const struct run_row *run,
                                                  int64_t block) {
    return batch_rows(&fleet_reader_of(snapshot)->runs, pg_of(snapshot), kind, sql, run->key,
                      block);
}

/* monitor.c: the store's own thread, which is given the store. */
void *fleet_monitor_main(void *store);
/* Not in the table. False, with the reason, if the store is stopping or the monitor cannot read. */
bool fleet_is_readable(struct fleet_store *store, struct error *error);

/* snapshots.c */
struct snapshot *fleet_begin(struct store *store, enum reader_for purpose);
bool fleet_end(struct snapshot *snapshot, struct error *error);
/* Not in the table: as fleet_begin, but in no transaction, so that each statement may write. */
struct snapshot *fleet_begin_change(struct store *store);

/* runs.c */
const char *fleet_identity(struct snapshot *snapshot);
void fleet_census(struct snapshot *snapshot, struct store_census *out);
void fleet_hosts(struct snapshot *snapshot, struct scan *scan,
                 void (*visit)(void *, const struct host_row *));
bool fleet_find_run(struct snapshot *snapshot, const char *id_or_name, struct run_row *out);
bool fleet_find_group(struct snapshot *snapshot, const char *id_or_name, struct group_row *out);
void fleet_members(struct snapshot *snapshot, const struct group_row *group, void *context,
                   void (*visit)(void *, const struct run_row *));
bool fleet_opening(struct snapshot *snapshot, const struct run_row *run, struct opening_row *out);
bool fleet_pin(struct snapshot *snapshot, const struct run_row *run, const char **note);
bool fleet_excuse(struct snapshot *snapshot, const struct run_row *run, struct damage_row *out);
const char *fleet_tag(struct snapshot *snapshot, const struct run_row *run, const char *key);
void fleet_tags(struct snapshot *snapshot, const struct run_row *run, void *context,
                void (*visit)(void *, const char *, const char *));
void fleet_tag_keys(struct snapshot *snapshot, struct scan *scan,
                    void (*visit)(void *, const char *, int64_t));
/* Not in the table: a row that begins with RUN_COLUMNS, or with a group's key and id. */
struct run_row fleet_run_of(const struct pg_rows *row);
struct group_row fleet_group_of(const struct pg_rows *row);

/* run_lists.c */
void fleet_runs(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                void (*visit)(void *, const struct run_row *));
void fleet_groups(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                  void (*visit)(void *, const struct group_row *));

/* totals.c */
const char *fleet_part_name(struct snapshot *snapshot, const struct run_row *run, uint32_t part);
struct buf fleet_pairs(struct snapshot *snapshot, struct run_list runs, uint64_t *episodes);
void fleet_causes(struct snapshot *snapshot, const struct run_row *run, void *context,
                  void (*visit)(void *, const struct cause_row *));
struct findings fleet_findings(struct snapshot *snapshot, const struct run_row *run);
void fleet_trend(struct snapshot *snapshot, const struct run_row *run, struct trend *out);
void fleet_series(struct snapshot *snapshot, const struct run_row *run, void *context,
                  void (*visit)(void *, const struct series_row *));

/* worlds.c */
void fleet_tallies(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                   struct tally_block *out);
struct world *fleet_world(struct snapshot *snapshot, const struct run_row *run, uint32_t world);
struct world *fleet_first_failure(struct snapshot *snapshot, const struct run_row *run);
/* Not in the table: the state's world, for the caller to free. NULL if empty, or on an error. */
struct world *fleet_decode_state(struct snapshot *snapshot, struct cursor state);

/* episodes.c */
bool fleet_find_episode(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                        int64_t number, struct episode_row *out);
struct kept_row fleet_kept(struct snapshot *snapshot, const struct run_row *run);
void fleet_episodes(struct snapshot *snapshot, struct run_list runs,
                    const struct episode_filter *filter, struct scan *scan,
                    void (*visit)(void *, const struct episode_row *));

/* events.c */
void fleet_events(struct snapshot *snapshot, int64_t run_key, struct scan *scan,
                  void (*visit)(void *, const struct event_row *));
int64_t fleet_last_event(struct snapshot *snapshot);

/* attachments.c */
void fleet_attachments(struct snapshot *snapshot, const struct run_row *run, int64_t world,
                       int64_t episode, void *context,
                       void (*visit)(void *, const struct attachment_row *));
struct cursor fleet_content(struct snapshot *snapshot, int64_t content, uint64_t offset);

/* changes.c */
void fleet_check_change(struct snapshot *snapshot, const struct run_row *run, const char *named,
                        enum run_action action);
bool fleet_change_run(struct store *store, const struct run_row *run,
                      const struct run_change *change, struct error *error);

/* How many rows to ask for: one more than the scan wants shows whether its list goes on. */
static inline int64_t fleet_rows_wanted(const struct scan *scan) {
    return smaller(scan->rows_left, STORE_MAX_NUMBER) + 1;
}
