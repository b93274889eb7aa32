/*
 * How the HTTP side sees a store: a table of functions that give rows as plain structs. Nothing
 * here depends on one database, so any store that fills in the table is served by the same routes.
 *
 * Any thread may call these, and each may block. Reads go through a snapshot, which belongs to the
 * thread that began it and shows the store as of one commit. A snapshot keeps its first error, and
 * reads after that find nothing, so a caller need only check `end`. Unless a comment says
 * otherwise, text in a row belongs to the snapshot and goes stale when the same function is called
 * again, and a row given to a visitor goes stale when the visitor returns. A visitor may make other
 * reads.
 */
#pragma once

#include "health/findings.h"
#include "health/judge.h"
#include "outcomes/report.h"

/* In a filter: any value passes. As a cursor: start at the first row. */
#define STORE_ANY (-1)
/* The largest world, episode or cursor that may be asked for. It leaves room to add to one. */
#define STORE_MAX_NUMBER 999999999999999999
/* The longest name of a fleet's host, and its NUL. */
#define HOST_NAME_SIZE 65
/* The longest run id that the wire allows, with room for the "@HOST~KEY" of a fleet. */
#define RUN_ID_SIZE (129 + HOST_NAME_SIZE + 20)
/* A group's id is 16 random hex digits. */
#define GROUP_ID_SIZE 17
/* Room for who did something: a token's name, or else the address that the request came from. */
#define ACTOR_SIZE 65
/* Who did it, when the daemon acted by itself. No token may have this name. */
#define ACTOR_DAEMON "simhealthd"
/* A live run that has been silent for longer reads as stale. */
#define RUN_STALE_AFTER_US 30000000
/* Worlds whose tallies are stored and read together. Stored data depends on it. */
#define TALLY_BLOCK_WORLDS 64
/* The most buckets in a trend. Past that, neighbours merge. */
#define TREND_BUCKETS 128

/* The numbers are stored. */
enum run_state {
    RUN_LIVE,
    RUN_DISCONNECTED,
    RUN_CLOSED,
};

/* A fourth state, which is never stored: see run_state_now. */
#define RUN_STALE (RUN_CLOSED + 1)
#define RUN_STATE_COUNT (RUN_STALE + 1)

/* Most active first. */
static const int run_states_by_activity[] = {RUN_LIVE, RUN_STALE, RUN_DISCONNECTED, RUN_CLOSED};

/* A run's running totals, which make its summary cost the same at any size. It owns nothing. */
struct run_row {
    int64_t key; /* the store's own number for it; a newer run has a larger one */
    char id[RUN_ID_SIZE];
    uint32_t worlds;
    enum run_state state;
    uint64_t seq;
    struct judge_totals totals;
    int64_t active_us;
    int64_t closed_us;
    enum status worst_status;
    uint32_t seen_flags;
    uint64_t world_counts[STATUS_COUNT];   /* by their tallies' `shown_status` */
    uint64_t episode_counts[STATUS_COUNT]; /* ended ones */
    uint64_t flag_counts[FLAG_CAPACITY];   /* episodes, ended or not */
    int64_t failure_world;                 /* of the first failure, or -1 */
    int64_t failure_episode;
    int64_t failure_id; /* 0 until that episode ends */
    int64_t failure_us;
    uint64_t attachment_bytes;
    bool is_unreadable; /* its totals are damaged, and read as none */
    /* The rest is for a fleet, and zero otherwise. The times above are by the host's clock. */
    char host[HOST_NAME_SIZE];
    bool is_host_silent;
    int64_t silent_us; /* since its sender was heard, by the database's clock */
};

/* A daemon that ships to a fleet, as of its last heartbeat. */
struct host_row {
    const char *name;
    const char *version;
    int64_t heard_us; /* by the database's clock, as is `conflict_us` */
    bool is_silent;
    int64_t clock_ahead_us; /* of the database's */
    int64_t lag_us;
    uint64_t lost_episodes; /* that it removed before they were shipped */
    uint64_t lost_events;
    uint64_t lost_runs;
    const char *conflict; /* why a copy of its store was last refused, or NULL */
    int64_t conflict_us;
};

/* Damage that the daemon has met in the store. */
struct damage_row {
    int64_t run_key;       /* 0 if it is not known to be one run's */
    char run[RUN_ID_SIZE]; /* "" for that, and for a run that has been deleted */
    bool is_set_aside;     /* nothing more is stored for the run */
    int64_t found_us;
    char cause[256];
};

/* One run, or all those of a group, oldest first. It owns nothing. */
struct run_list {
    const struct run_row *rows;
    size_t count;
};

/* The runs that one launch opened under one name. It has at least one, and no totals of its own. */
struct group_row {
    int64_t key; /* as for a run */
    char id[GROUP_ID_SIZE];
};

/* What a run was opened with. `owner`, `name`, `engine` and `stream` may be NULL. */
struct opening_row {
    const char *group; /* its id */
    const char *owner; /* the name of its token */
    const char *name;
    const char *engine;
    const char *stream;
    const char *policy; /* as policy_from_text reads it */
    double dt_s;        /* 0 if the sender gave none */
    int64_t opened_us;
};

/* Enough about a world to filter, draw and compare it without reading its state or its episodes. */
struct tally {
    enum status status; /* these three are the current episode's */
    enum status worst_status;
    uint32_t seen_flags;
    /* The first two again, but between a reset and the next frame, those of the last episode. */
    enum status shown_status;
    enum status shown_worst_status;
    enum status ever_status;
    uint64_t ended_episodes;
    uint64_t failed_episodes;    /* of those */
    uint64_t after_last_failure; /* one more than the latest failed episode's number, or 0 */
    int64_t last_event;          /* the current episode's latest flag event, or 0 */
    double peak_penetration_m;   /* peaks are over all episodes, and NaN if there is none */
    double peak_limit_m;         /* what that peak's pair was held to */
    double peak_lean_ratio;
    double peak_wall_penetration_m;
};

/* The tallies of `count` worlds in a row, from the world `first`. */
struct tally_block {
    uint32_t first;
    uint32_t count;
    struct tally tallies[TALLY_BLOCK_WORLDS];
};

/* An ended episode, with its world as it was at the end. */
struct episode_row {
    int64_t id;
    const struct run_row *run; /* in a list, one of those that were given; otherwise NULL */
    int64_t ended_us;
    enum ended_by ended_by;
    struct world *world;
};

/* Why a run no longer has some of its episodes. The numbers are stored. */
enum loss_reason {
    LOST_TO_COUNT,
    LOST_TO_SIZE,
    LOST_TO_AGE,
    LOSS_REASON_COUNT,
};

/* How many of a run's ended episodes have rows. */
struct kept_row {
    uint64_t episodes;
    uint64_t failed;  /* of those */
    uint32_t reasons; /* a bit for each loss_reason */
};

/* One flagged pair, added up over episodes. */
struct pair_row {
    const struct run_row *run; /* the one that its parts, `world` and `episode` are in */
    struct flagged_pair pair;
    uint64_t episodes;
    uint64_t failed;
    uint32_t world; /* with `episode`: the first that it failed, or else where it was deepest */
    uint64_t episode;
};

/* An episode, and when it ended. For one that is still going, that is when its run was heard. */
struct episode_place {
    int64_t at_us;
    uint32_t world;
    uint64_t episode;
};

/*
 * Stands for both parts in the row that a flag's causes share once a run has too many. Its failures
 * are exact, but an episode that only saw the flag counts once for each such cause.
 */
#define CAUSE_OTHER_PARTS (PART_NONE - 1)

/* Some of a run's episodes that saw one flag on the same parts. */
struct cause_row {
    enum flag flag;
    struct cause_part {
        uint32_t number;  /* or PART_NONE or CAUSE_OTHER_PARTS */
        const char *name; /* NULL for those */
        const char *body; /* or NULL */
    } parts[2];
    bool failed; /* this is what failed them */
    uint64_t episodes;
    double depth_m; /* the greatest, or NaN */
    struct episode_place first;
    struct episode_place last;
};

/* A run's ended episodes in order, in buckets that double in size as the run goes on. */
struct trend {
    uint32_t count;
    struct trend_bucket {
        uint64_t episodes;
        uint64_t flagged;
        uint64_t failed;
        int64_t ended_us;
    } buckets[TREND_BUCKETS];
};

/* The numbers are stored. */
enum event_type {
    EVENT_RUN_OPENED,
    EVENT_RUN_DISCONNECTED,
    EVENT_RUN_CLOSED,
    EVENT_FLAG,
    EVENT_RUN_DELETED,
    EVENT_RUN_PINNED,
    EVENT_RUN_UNPINNED,
    EVENT_TYPE_COUNT,
};

struct event_row {
    int64_t id;
    int64_t at_us;
    const char *run;
    enum event_type type;
    const char *by;   /* who did it, or NULL */
    const char *note; /* a pin's, or NULL */
    int64_t world;    /* the rest is for EVENT_FLAG */
    int64_t episode;
    uint32_t flag; /* past FLAG_COUNT if a later release stored it */
    double t_s;
};

enum attachment_state {
    ATTACHMENT_STORED,
    ATTACHMENT_OVER_QUOTA,
    ATTACHMENT_INCOMPLETE,
};

struct attachment_row {
    const char *name;
    uint64_t size;
    enum attachment_state state;
    int64_t content; /* for reading its bytes, if it is stored */
};

/* What the store holds now. */
struct store_census {
    uint64_t runs[RUN_STATE_COUNT];
    uint64_t connected_worlds[STATUS_COUNT];
    uint64_t used_bytes;
    uint64_t max_bytes;
    uint64_t pruned_episodes; /* in a fleet's whole life; a host's are in its activity */
};

/* What has been written since the store was opened. */
struct store_activity {
    uint64_t episodes[STATUS_COUNT];
    uint64_t flags[FLAG_CAPACITY];
    uint64_t commits;
    uint64_t commit_failures;
    uint64_t commit_ns;
    uint64_t pruned_episodes;
    uint64_t wal_bytes;
    bool failing;
    struct error failure;
};

/*
 * A run must match every member that is not NULL or STORE_ANY. A group matches `engine`, `host`,
 * `search`, `flag` and each word and tag if any of its runs does. For the rest it has its runs'
 * worst status, the time of its oldest run, and the first state in run_states_by_activity that any
 * of them is in.
 */
struct run_filter {
    int64_t group_key; /* 0 for any; only for runs */
    const char *name;
    const char *engine;
    const char *host;
    const char *search; /* within its id, name, engine or a tag as KEY:VALUE, ignoring ASCII case */
    const char *words;  /* between spaces; each is a search that also finds a tag as KEY=VALUE */
    const char *const *tags; /* each is KEY:VALUE */
    size_t tag_count;
    int64_t flag; /* seen in any episode */
    int64_t worst_status;
    int64_t state;    /* as run_state_now gives it */
    int64_t since_us; /* opened at or after this, and before `until_us` */
    int64_t until_us;
};

/* An episode must match every member that is not STORE_ANY. */
struct episode_filter {
    int64_t world;
    int64_t flag;
    int64_t worst_status;
};

enum run_action {
    ACTION_DELETE,
    ACTION_PIN,
    ACTION_UNPIN,
    ACTION_CLOSE,  /* in its sender's place, if it has not been heard from since it was read */
    ACTION_REOPEN, /* undoes that; only store_reopen asks for it */
};

/* What an operator asks for. Whether they may has been checked already. */
struct run_change {
    enum run_action action;
    const char *by;
    const char *note; /* for a pin; NULL keeps the one that it has */
};

/* A walk along a list. The caller sets it up, and the store moves it on with scan_take. */
struct scan {
    bool newest_first; /* for episodes and events; every other list has one order */
    int64_t cursor;    /* of the last row given, or STORE_ANY; a later scan can start from it */
    int64_t rows_left; /* a visitor may set it to 0, to stop */
    bool more;         /* the list goes on past `cursor` */
    void *context;     /* for the visitor */
};

/* A store starts its own structs with these two. */
struct store {
    const struct store_ops *ops;
};

struct snapshot {
    struct error *error; /* its first, or ERROR_NONE; a caller may add one with error_set_first */
    /* A caller may set these. It is called often during reads, and stops them by adding an error.
     */
    void (*watch)(void *context, struct error *error);
    void *watch_context;
};

/* Some connections are kept from HTTP, so that slow queries hold up no simulator or scrape. */
enum reader_for {
    READER_FOR_HTTP,
    READER_FOR_METRICS,
    READER_FOR_INGEST,
};

struct store_ops {
    /* Waits for a free connection. It is never NULL: a failure shows at `end`. */
    struct snapshot *(*begin)(struct store *store, enum reader_for purpose);
    /* Gives the first error: ERROR_STORE_FAILING, _CORRUPT, _BAD_STATE, _NO_MEMORY or a caller's.
     */
    bool (*end)(struct snapshot *snapshot, struct error *error);

    /* 32 random hex digits that tell this store from any other. A backup has the same. */
    const char *(*identity)(struct snapshot *snapshot);
    /* Counts runs by state, and the worlds of those that are connected. */
    void (*census)(struct snapshot *snapshot, struct store_census *out);

    /* In the order of their names. A daemon's own store has none. */
    void (*hosts)(struct snapshot *snapshot, struct scan *scan,
                  void (*visit)(void *context, const struct host_row *host));

    /*
     * The run with that id, or else the newest with that name. False if there is none. In a fleet,
     * a run is also found by the id that it has on its host, as ID@HOST or ID@HOST~KEY.
     */
    bool (*find_run)(struct snapshot *snapshot, const char *id_or_name, struct run_row *out);
    /* Newest first. */
    void (*runs)(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                 void (*visit)(void *context, const struct run_row *run));
    /* The same two for groups. */
    bool (*find_group)(struct snapshot *snapshot, const char *id_or_name, struct group_row *out);
    void (*groups)(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                   void (*visit)(void *context, const struct group_row *group));
    /* All of a group's runs, oldest first. */
    void (*members)(struct snapshot *snapshot, const struct group_row *group, void *context,
                    void (*visit)(void *context, const struct run_row *run));
    /* False only after an error. */
    bool (*opening)(struct snapshot *snapshot, const struct run_row *run, struct opening_row *out);
    /* Whether it is pinned. `*note` is the pin's, or NULL. */
    bool (*pin)(struct snapshot *snapshot, const struct run_row *run, const char **note);
    /* The value of one of the run's tags, or NULL. */
    const char *(*tag)(struct snapshot *snapshot, const struct run_row *run, const char *key);
    /* All of the run's, in the order of their keys' bytes. */
    void (*tags)(struct snapshot *snapshot, const struct run_row *run, void *context,
                 void (*visit)(void *context, const char *key, const char *value));
    /* Each key in use, in the same order, with the number of runs that have it. */
    void (*tag_keys)(struct snapshot *snapshot, struct scan *scan,
                     void (*visit)(void *context, const char *key, int64_t runs));
    /* NULL if the run has no such part. */
    const char *(*part_name)(struct snapshot *snapshot, const struct run_row *run, uint32_t part);
    /*
     * An array of pair_row in no order, for the caller to free. Pairs of different runs are one if
     * their names are. Episodes still going count too, and `episodes` is how many there are in all.
     */
    struct buf (*pairs)(struct snapshot *snapshot, struct run_list runs, uint64_t *episodes);
    /*
     * In no order, whether or not their episodes are kept or have ended. A cause may come in
     * several rows, which never count an episode twice.
     */
    void (*causes)(struct snapshot *snapshot, const struct run_row *run, void *context,
                   void (*visit)(void *context, const struct cause_row *cause));
    /* In the order in which they came. The caller frees them with findings_free. */
    struct findings (*findings)(struct snapshot *snapshot, const struct run_row *run);
    /* It has no buckets until an episode ends. */
    void (*trend)(struct snapshot *snapshot, const struct run_row *run, struct trend *out);
    /* The totals of its outcomes, and then those of its periods in order. */
    void (*series)(struct snapshot *snapshot, const struct run_row *run, void *context,
                   void (*visit)(void *context, const struct series_row *row));

    /* The block that holds `world`, which must be one of the run's. */
    void (*tallies)(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                    struct tally_block *out);
    /* Its current episode, for the caller to free. NULL if it never had a frame. */
    struct world *(*world)(struct snapshot *snapshot, const struct run_row *run, uint32_t world);
    /* The same for a run's first failure, which it must have. NULL if that is no longer stored. */
    struct world *(*first_failure)(struct snapshot *snapshot, const struct run_row *run);
    /* False if it is not stored. Otherwise the caller frees `out->world`. */
    bool (*find_episode)(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                         int64_t number, struct episode_row *out);
    /* What that, and the list below, have of the run. */
    struct kept_row (*kept)(struct snapshot *snapshot, const struct run_row *run);
    /* In the order of their ids, which are also the cursors. */
    void (*episodes)(struct snapshot *snapshot, struct run_list runs,
                     const struct episode_filter *filter, struct scan *scan,
                     void (*visit)(void *context, const struct episode_row *episode));

    /* The same, for one run's key or for STORE_ANY. */
    void (*events)(struct snapshot *snapshot, int64_t run_key, struct scan *scan,
                   void (*visit)(void *context, const struct event_row *event));
    /* The largest id that an event has had, or 0. */
    int64_t (*last_event)(struct snapshot *snapshot);

    /* One episode's, in the order of their names' bytes. */
    void (*attachments)(struct snapshot *snapshot, const struct run_row *run, int64_t world,
                        int64_t episode, void *context,
                        void (*visit)(void *context, const struct attachment_row *attachment));
    /* Some of an attachment's bytes from `offset` on, or none if it has been deleted. */
    struct cursor (*content)(struct snapshot *snapshot, int64_t content, uint64_t offset);

    /*
     * If the snapshot's error is damage, notes it as the run's, and lets the snapshot go on. Then
     * says whether the run is known to be damaged. The run's key is 0 if it is not known.
     */
    bool (*excuse)(struct snapshot *snapshot, const struct run_row *run, struct damage_row *out);

    /* Adds an error if a store of this kind refuses the change. `named` is what found the run. */
    void (*check_change)(struct snapshot *snapshot, const struct run_row *run, const char *named,
                         enum run_action action);

    /* The rest are not reads. Do not call them with a snapshot open. This one never blocks. */
    struct store_activity (*activity)(struct store *store);
    /* Nor does this: an array of damage_row, for the caller to free. */
    struct buf (*damage)(struct store *store);
    /*
     * Makes the change and logs its event. A deleted run's space comes back later. Errors include
     * ERROR_NOT_FOUND, ERROR_RUN_CONNECTED and ERROR_RUN_PINNED.
     */
    bool (*change_run)(struct store *store, const struct run_row *run,
                       const struct run_change *change, struct error *error);
    /* A descriptor of a copy, for the caller to close, or -1 (ERROR_BUSY, ERROR_NO_SPACE, ...). */
    int (*backup)(struct store *store, uint64_t *size, struct error *error);
    /* Fails waiting and later changes and backups with ERROR_SHUTTING_DOWN. */
    void (*refuse_requests)(struct store *store);
};

/* As error_set, but it leaves an earlier error in place. */
#define error_set_first(error, ...)                                                                \
    do {                                                                                           \
        if (!(error)->code) {                                                                      \
            error_set(error, __VA_ARGS__);                                                         \
        }                                                                                          \
    } while (0)

/* Call it for each row that matches, before its visitor. False means stop, without this row. */
static inline bool scan_take(struct scan *scan, int64_t cursor) {
    scan->more = scan->rows_left == 0;
    if (scan->more) {
        return false;
    }
    scan->rows_left--;
    scan->cursor = cursor;
    return true;
}

/* The id or position beyond which the scan's first row lies. */
static inline int64_t scan_start(const struct scan *scan) {
    if (scan->cursor != STORE_ANY) {
        return scan->cursor;
    }
    return scan->newest_first ? STORE_MAX_NUMBER : 0;
}

/* The stored state, or RUN_STALE for a live run that has been silent too long. */
static inline int run_state_now(const struct run_row *run, int64_t now_us) {
    int64_t silent_us = *run->host ? run->silent_us : now_us - run->active_us;
    if (run->state == RUN_LIVE && silent_us > RUN_STALE_AFTER_US) {
        return RUN_STALE;
    }
    return (int)run->state;
}

/* The refusals of a delete and a close. They return false. */
static inline bool run_refuse_pinned(const char *id, struct error *error) {
    return error_set(error, ERROR_RUN_PINNED, "run \"%s\" is pinned; unpin it first", id);
}

static inline bool run_refuse_connected(const char *id, struct error *error) {
    return error_set(
        error, ERROR_RUN_CONNECTED,
        "run \"%s\" is still connected; stop its sender first, or close the run once it is stale",
        id);
}

static inline bool run_refuse_live(const char *id, struct error *error) {
    return error_set(error, ERROR_RUN_CONNECTED,
                     "run \"%s\" is live; only one that is stale or disconnected can be closed",
                     id);
}

/* It asks for failures, or for a flag that fails an episode under every policy. */
static inline bool wants_only_failures(const struct episode_filter *filter) {
    return filter->worst_status == STATUS_INVALID ||
           (filter->flag != STORE_ANY && flags_status(FLAG_BIT(filter->flag)) == STATUS_INVALID);
}

static inline void trend_bucket_merge(struct trend_bucket *into, const struct trend_bucket *later) {
    into->episodes += later->episodes;
    into->flagged += later->flagged;
    into->failed += later->failed;
    into->ended_us = later->ended_us;
}

/* Pruned ones count too. */
static inline uint64_t run_ended_episodes(const struct run_row *run) {
    uint64_t count = 0;
    for (int status = 0; status < STATUS_COUNT; status++) {
        count += run->episode_counts[status];
    }
    return count;
}
