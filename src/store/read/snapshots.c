/* The pool of read-only connections. A snapshot is one of them, in a transaction. */
#include "store/read/read.h"

#include "base/clock.h"

/* Of SQLite's instructions: a few hundred microseconds. */
#define WATCH_INTERVAL 4000
/* A checkpoint waits twice for readers, and both must fit in its patience. */
#define OVERDUE_LOG_PATIENCE_NS (100 * NS_PER_MS)

/* Not 0 stops the statement. Long queries that overlap would otherwise let the log grow for ever.
 */
static int watch_query(void *context) {
    struct reader *reader = context;
    struct snapshot *snapshot = &reader->snapshot;
    if (!snapshot->watch || snapshot->error->code) {
        return 0;
    }
    snapshot->watch(snapshot->watch_context, snapshot->error);
    if (atomic_load(&reader->store->log_is_overdue) &&
        clock_monotonic_ns() - reader->began_ns > OVERDUE_LOG_PATIENCE_NS) {
        error_set_first(snapshot->error, ERROR_BUSY,
                        "the query was stopped, since slow queries were holding up the store's "
                        "checkpoints; ask again");
    }
    return snapshot->error->code != ERROR_NONE;
}

struct snapshot *snapshot_begin(struct store *interface, enum reader_for purpose) {
    static const uint32_t allowed_readers[] = {
        [READER_FOR_HTTP] = (1U << STORE_READERS_FOR_HTTP) - 1,
        [READER_FOR_METRICS] = 1U << STORE_READERS_FOR_HTTP,
        [READER_FOR_INGEST] = (1U << STORE_READERS) - 1,
    };
    uint32_t allowed = allowed_readers[purpose];
    struct sqlite_store *store = sqlite_store_of(interface);
    pthread_mutex_lock(&store->mutex);
    while (!(allowed & ~store->busy_readers)) {
        pthread_cond_wait(&store->change, &store->mutex);
    }
    int at = __builtin_ctz(allowed & ~store->busy_readers);
    store->busy_readers |= 1U << at;
    pthread_mutex_unlock(&store->mutex);
    struct reader *reader = &store->readers[at];
    reader->began_ns = clock_monotonic_ns();
    sqlite3_progress_handler(reader->db.handle, WATCH_INTERVAL, watch_query, reader);
    db_run(&reader->db, "BEGIN");
    return &reader->snapshot;
}

bool snapshot_end(struct snapshot *snapshot, struct error *error) {
    struct reader *reader = (struct reader *)snapshot;
    struct sqlite_store *store = reader->store;
    uint32_t bit = 1U << (reader - store->readers);
    snapshot->watch = NULL;
    /* SQLite refuses to commit after it has met damage, even if that has been excused. */
    db_reset(&reader->db);
    if (!sqlite3_get_autocommit(reader->db.handle)) {
        db_run(&reader->db, "ROLLBACK");
    }
    bool ok = db_end(&reader->db, error);
    pthread_mutex_lock(&store->mutex);
    assert(store->busy_readers & bit);
    store->busy_readers &= ~bit;
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
    return ok;
}

const char *read_identity(struct snapshot *snapshot) {
    return db_text(db_of(snapshot), "SELECT id FROM identity");
}
