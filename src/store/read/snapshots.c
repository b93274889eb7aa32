/* The pool of read-only connections. A snapshot is one of them, in a transaction. */
#include "store/read/read.h"

struct snapshot *snapshot_begin(struct store *interface, enum reader_for purpose) {
    static const uint32_t allowed_readers[] = {[READER_FOR_HTTP] =
                                                   (1U << STORE_READERS_FOR_HTTP) - 1,
                                               [READER_FOR_INGEST] = (1U << STORE_READERS) - 1};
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
    db_run(&reader->db, "BEGIN");
    return &reader->snapshot;
}

bool snapshot_end(struct snapshot *snapshot, struct error *error) {
    struct reader *reader = (struct reader *)snapshot;
    struct sqlite_store *store = reader->store;
    uint32_t bit = 1U << (reader - store->readers);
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
