#include "store/write/writer_thread.h"

#include "base/clock.h"
#include "store/sqlite/file.h"
#include "store/upkeep/backup.h"
#include "store/upkeep/retention.h"
#include "store/write/change_run.h"
#include "store/write/commit.h"

#include <unistd.h>

#define WAL_PAGES (STORE_WAL_BYTES / STORE_PAGE_BYTES)
/* A turn copies this much of a backup, and more after a large batch, so that it outruns ingest. */
#define BACKUP_PAGES_PER_TURN 512

struct writer {
    struct sqlite_store *store;
    struct db *db;
    size_t batch_bytes; /* of this turn's */
    int wal_pages;
    int checkpoint_at_pages;
    struct retention retention;
    struct store_request *backup_request; /* or NULL while no backup is being made */
    struct backup backup;
};

static int note_wal_pages(void *context, sqlite3 *handle, const char *name, int pages) {
    (void)handle;
    (void)name;
    ((struct writer *)context)->wal_pages = pages;
    return SQLITE_OK;
}

/* Waits a moment for readers. If one holds on, the next try comes after WAL_PAGES more. */
static void checkpoint(struct writer *writer) {
    sqlite3 *handle = writer->db->handle;
    atomic_store(&writer->store->log_is_overdue, writer->wal_pages >= 2 * WAL_PAGES);
    int code = sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    atomic_store(&writer->store->log_is_overdue, false);
    if (code == SQLITE_OK) {
        writer->wal_pages = 0;
    } else if (writer->wal_pages >= 4 * WAL_PAGES && !writer->store->activity.failing) {
        struct error error;
        db_explain(handle, code, &error);
        store_warn(&writer->store->options,
                   "the write-ahead log is growing, as checkpoints fail: %s", error.message);
    }
    writer->checkpoint_at_pages = writer->wal_pages + WAL_PAGES;
}

static void count_commit(struct store_activity *activity, const struct commit_counts *counts) {
    activity->commits++;
    for (int status = 0; status < STATUS_COUNT; status++) {
        activity->episodes[status] += counts->episodes[status];
    }
    for (int flag = 0; flag < FLAG_CAPACITY; flag++) {
        activity->flags[flag] += counts->flags[flag];
    }
}

static void write_batch(struct writer *writer, struct store_batch *batch) {
    struct sqlite_store *store = writer->store;
    struct commit_counts counts;
    struct error error = {0};
    writer->batch_bytes = store_batch_bytes(batch);
    int64_t start_ns = clock_monotonic_ns();
    bool ok = commit_batch(writer->db, batch, &store->options, &counts, &error);

    pthread_mutex_lock(&store->mutex);
    store->activity.commit_ns += (uint64_t)(clock_monotonic_ns() - start_ns);
    store->activity.failing = !ok;
    store->activity.failure = error;
    if (ok) {
        count_commit(&store->activity, &counts);
    } else {
        store->activity.commit_failures++;
    }
    pthread_mutex_unlock(&store->mutex);

    store->options.committed(store->options.context, batch, ok ? NULL : &error);
    if (!ok) {
        /* On a full disk, reusing the write-ahead log's space may let the next try succeed. */
        checkpoint(writer);
    } else if (!writer->retention.failing) {
        writer->retention.due_ns = 0;
    }
}

/* The request is gone once this returns, since its thread wakes. */
static void finish(struct sqlite_store *store, struct store_request *request, bool ok) {
    pthread_mutex_lock(&store->mutex);
    assert(!request->done);
    request->ok = ok;
    request->done = true;
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
}

static void refuse(struct store_request *request) {
    error_set(request->error, ERROR_SHUTTING_DOWN, "the daemon is shutting down");
}

static void serve(struct writer *writer, struct store_request *request, bool refusing) {
    bool ok = false;
    if (refusing) {
        refuse(request);
    } else if (request->change) {
        ok = change_run(writer->store, request->run, request->change, request->error);
        writer->retention.due_ns = 0;
    } else if (writer->backup_request) {
        error_set(request->error, ERROR_BUSY, "another is being made");
    } else if (backup_begin(&writer->backup, writer->db, request->error)) {
        writer->backup_request = request;
        return;
    }
    finish(writer->store, request, ok);
}

static void advance_backup(struct writer *writer, bool refusing) {
    struct store_request *request = writer->backup_request;
    int pages = BACKUP_PAGES_PER_TURN + (int)(2 * writer->batch_bytes / STORE_PAGE_BYTES);
    bool done = false;
    if (refusing) {
        refuse(request);
    } else if (backup_step(&writer->backup, pages, &done, request->error) && !done) {
        return;
    }
    request->backup_fd = backup_end(&writer->backup, &request->backup_size);
    if (!done) {
        close(request->backup_fd);
    }
    writer->backup_request = NULL;
    finish(writer->store, request, done);
}

/* False once it is time to stop. */
static bool take_turn(struct writer *writer) {
    struct sqlite_store *store = writer->store;
    pthread_mutex_lock(&store->mutex);
    store->activity.wal_bytes = (uint64_t)writer->wal_pages * STORE_PAGE_BYTES;
    while (!store->batch && STAILQ_EMPTY(&store->requests) && !store->stopping &&
           !writer->backup_request) {
        if (!store_wait_until(store, &store->work, writer->retention.due_ns)) {
            break;
        }
    }
    struct store_batch *batch = store->batch;
    struct store_request *request = STAILQ_FIRST(&store->requests);
    bool stopping = store->stopping;
    bool refusing = store->refusing_requests;
    store->batch = NULL;
    if (request) {
        STAILQ_REMOVE_HEAD(&store->requests, in_queue);
    }
    pthread_mutex_unlock(&store->mutex);

    writer->batch_bytes = 0;
    if (batch) {
        write_batch(writer, batch);
    }
    if (request) {
        serve(writer, request, refusing);
    }
    if (writer->backup_request) {
        advance_backup(writer, refusing);
    }
    if (!stopping && clock_monotonic_ns() >= writer->retention.due_ns) {
        retention_step(&writer->retention, store, writer->batch_bytes);
    }
    if (writer->wal_pages >= writer->checkpoint_at_pages) {
        checkpoint(writer);
    }
    return !stopping;
}

void *writer_main(void *context) {
    struct sqlite_store *store = context;
    struct writer writer = {.store = store, .db = &store->writer, .checkpoint_at_pages = WAL_PAGES};
    pthread_setname_np(pthread_self(), "writer");
    /* This also switches SQLite's own checkpoints off. */
    sqlite3_wal_hook(writer.db->handle, note_wal_pages, &writer);
    while (take_turn(&writer)) {
    }
    assert(!writer.backup_request);
    retention_finish(&writer.retention, store);
    sqlite3_wal_hook(writer.db->handle, NULL, NULL);
    return NULL;
}
