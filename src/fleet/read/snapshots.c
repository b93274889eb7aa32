/* The pool of connections. A snapshot is one of them, in a repeatable-read transaction. */
#include "fleet/read/read.h"

#include "base/clock.h"

#include <assert.h>

/* A snapshot that takes longer is stopped. `session_settings` spells it out for one statement. */
#define SNAPSHOT_LIMIT_S 10
/* The server gets a little longer, to say that it has stopped the statement. */
#define SILENCE_LIMIT_MS 12000
#define SQLSTATE_CANCELED "57014"

/*
 * Every query here has an index, which the planner must use even if its statistics are from when a
 * table was nearly empty. A wait for a lock ends sooner, so that it is reported as the store's
 * failure, and not as a query that asks too much.
 */
static const char session_settings[] =
    "SET statement_timeout = '10s'; SET lock_timeout = '5s'; SET enable_seqscan = off;"
    " SET max_parallel_workers_per_gather = 0";

static void refuse_as_slow(struct error *error) {
    error_set(error, ERROR_BAD_PARAMETER,
              "the query was stopped after %d s of work; narrow it with a filter or a limit",
              SNAPSHOT_LIMIT_S);
}

/* The monitor notices a silent database sooner than this limit comes. */
static void watch(void *context, struct error *error) {
    struct fleet_reader *reader = context;
    if (!fleet_is_readable(reader->store, error)) {
        return;
    }
    if (clock_monotonic_ns() - reader->began_ns > SNAPSHOT_LIMIT_S * NS_PER_S) {
        refuse_as_slow(error);
    } else if (reader->snapshot.watch) {
        reader->snapshot.watch(reader->snapshot.watch_context, error);
    }
}

static struct fleet_reader *take_reader(struct fleet_store *store, enum reader_for purpose) {
    uint32_t allowed = (1U << FLEET_READERS_FOR_HTTP) - 1;
    if (purpose == READER_FOR_METRICS) {
        allowed = 1U << FLEET_READERS_FOR_HTTP;
    }
    pthread_mutex_lock(&store->mutex);
    while (!(allowed & ~store->busy_readers)) {
        pthread_cond_wait(&store->change, &store->mutex);
    }
    int at = __builtin_ctz(allowed & ~store->busy_readers);
    store->busy_readers |= 1U << at;
    uint64_t session = store->session;
    pthread_mutex_unlock(&store->mutex);
    struct fleet_reader *reader = &store->readers[at];
    /* If the monitor has lost its connection since, this one may lead nowhere too. */
    if (reader->connected_in != session) {
        pg_close(&reader->pg);
        reader->connected_in = session;
    }
    reader->store = store;
    reader->snapshot = (struct snapshot){.error = &reader->pg.error};
    reader->excused = (struct damage_row){0};
    reader->began_ns = clock_monotonic_ns();
    reader->pg.timeout_ms = SILENCE_LIMIT_MS;
    reader->pg.watch = watch;
    reader->pg.watch_context = reader;
    reader->pg.sqlstate[0] = '\0';
    return reader;
}

static void connect_reader(struct fleet_reader *reader) {
    struct pg *pg = &reader->pg;
    struct error error;
    if (!pg_connect(pg, reader->store->options.uri, "view", &error)) {
        pg->error = error;
        return;
    }
    /* With this the server stops a query that we have hung up on. Not every system has it. */
    pg_exec(pg, "SET client_connection_check_interval = '500ms'");
    pg_end(pg, &error);
    pg_exec(pg, session_settings);
}

/* `first` is sent a second time if an idle connection turns out to be gone. */
static struct snapshot *begin_with(struct store *store, enum reader_for purpose,
                                   const char *first) {
    struct fleet_reader *reader = take_reader(fleet_store_of(store), purpose);
    struct pg *pg = &reader->pg;
    if (!fleet_is_readable(reader->store, &pg->error)) {
        return &reader->snapshot;
    }
    if (pg->connection) {
        pg_exec(pg, first);
    }
    if (!pg->connection) {
        connect_reader(reader);
        pg_exec(pg, first);
    }
    return &reader->snapshot;
}

struct snapshot *fleet_begin(struct store *store, enum reader_for purpose) {
    return begin_with(store, purpose, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
}

struct snapshot *fleet_begin_change(struct store *store) {
    return begin_with(store, READER_FOR_HTTP, "SELECT");
}

bool fleet_end(struct snapshot *snapshot, struct error *error) {
    struct fleet_reader *reader = fleet_reader_of(snapshot);
    struct fleet_store *store = reader->store;
    snapshot->watch = NULL;
    batches_free(&reader->runs);
    batches_free(&reader->groups);
    if (strcmp(reader->pg.sqlstate, SQLSTATE_CANCELED) == 0) {
        refuse_as_slow(snapshot->error);
    }
    bool ok = pg_end(&reader->pg, error);
    uint32_t bit = 1U << (reader - store->readers);
    pthread_mutex_lock(&store->mutex);
    assert(store->busy_readers & bit);
    store->busy_readers &= ~bit;
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
    return ok;
}
