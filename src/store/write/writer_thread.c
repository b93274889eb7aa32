#include "store/write/writer_thread.h"

#include "base/clock.h"
#include "base/condition.h"
#include "store/sqlite/damage.h"
#include "store/sqlite/file.h"
#include "store/upkeep/backup.h"
#include "store/upkeep/retention.h"
#include "store/write/change_run.h"
#include "store/write/commit.h"
#include "store/write/isolate.h"

/* An idle writer looks this often at whether its files are still there. */
#define WATCH_NS 250000000
/* While the log lacks room for a step of upkeep, steps shrink by this much at a time. */
#define STEP_SHIFT 3
#define MAX_STEP_SHIFT 12
/* A turn copies this much of a backup, and more after a large batch, so that it outruns ingest. */
#define BACKUP_PAGES_PER_TURN 512

struct writer {
    struct sqlite_store *store;
    struct db *db;
    size_t batch_bytes;  /* of this turn's */
    bool is_catching_up; /* with the upkeep that a large batch has made due */
    bool has_reported_loss;
    int wal_pages;
    int checkpoint_at_pages;
    struct retention retention;
    struct store_request *backup_request; /* or NULL while no backup is being made */
    uint64_t bytes_before;                /* the size of the store before the commit under way */
};

static int note_wal_pages(void *context, sqlite3 *handle, const char *name, int pages) {
    (void)handle;
    (void)name;
    ((struct writer *)context)->wal_pages = pages;
    return SQLITE_OK;
}

/* How long the log may get before a checkpoint. */
static int log_pages(const struct sqlite_store *store) {
    return (int)(store->reserve.log_bytes / STORE_PAGE_BYTES);
}

/* Waits a moment for readers. If one holds on, the next try comes after log_pages more. */
static void checkpoint(struct writer *writer) {
    struct sqlite_store *store = writer->store;
    sqlite3 *handle = writer->db->handle;
    struct error error;
    if (!file_watch_check(&store->watch, writer->db)) {
        return;
    }
    atomic_store(&store->log_is_overdue, writer->wal_pages >= 2 * log_pages(store));
    int code = sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    atomic_store(&writer->store->log_is_overdue, false);
    if (code == SQLITE_OK) {
        writer->wal_pages = 0;
    } else if (writer->wal_pages >= 4 * log_pages(store) && !store->activity.failing) {
        db_explain(handle, code, &error);
        store_warn(&store->options, "the write-ahead log is growing, as checkpoints fail: %s",
                   error.message);
    }
    writer->checkpoint_at_pages = writer->wal_pages + log_pages(store);
    file_watch_accept(&store->watch, writer->db);
    reserve_renew(&store->reserve, store_file_bytes(writer->db));
    db_end(writer->db, &error);
}

/* False if the store's files have been taken from under it. */
static bool check_files(struct writer *writer) {
    struct sqlite_store *store = writer->store;
    if (file_watch_check(&store->watch, writer->db)) {
        return true;
    }
    if (!writer->has_reported_loss) {
        store_warn(&store->options, "nothing more will be stored: %s", store->watch.loss.message);
        writer->has_reported_loss = true;
    }
    pthread_mutex_lock(&store->mutex);
    store->activity.failing = true;
    store->activity.failure = store->watch.loss;
    pthread_mutex_unlock(&store->mutex);
    return false;
}

static void keep_out_of_reserve(struct db *db, void *context) {
    struct writer *writer = context;
    uint64_t bytes = store_file_bytes(db);
    struct error error;
    if (bytes > writer->bytes_before && !reserve_grow(&writer->store->reserve, bytes, &error)) {
        db_fail_with(db, &error);
    }
}

/* Commits what it can: a run that meets damage is set aside, and the others go on. */
static bool commit_sound_runs(struct writer *writer, struct store_batch *batch,
                              struct commit_counts *counts, struct error *error) {
    struct sqlite_store *store = writer->store;
    struct db *db = writer->db;
    if (store->watch.loss.code) {
        *error = store->watch.loss;
        return false;
    }
    do {
        isolate_drop_refused(store, batch);
        writer->bytes_before = store_file_bytes(db);
        db->before_commit = keep_out_of_reserve;
        db->context = writer;
        bool ok = commit_batch(db, batch, &store->options, counts, error);
        db->before_commit = NULL;
        if (ok) {
            *error = (struct error){0};
            return true;
        }
    } while (error_is_damage(error) && isolate_damage(store, batch, error));
    return false;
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
    writer->is_catching_up |= writer->batch_bytes > STORE_SMALL_BATCH_BYTES;
    int64_t start_ns = clock_monotonic_ns();
    bool ok = commit_sound_runs(writer, batch, &counts, &error);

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

    damage_save(store);
    store->options.committed(store->options.context, batch, ok ? NULL : &error);
    if (error.code == ERROR_STORE_FAILING) {
        /* On a full disk, reusing the write-ahead log's space may let the next try succeed. */
        checkpoint(writer);
    } else if (ok && !writer->retention.failing) {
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

static bool serve_change(struct writer *writer, struct store_request *request) {
    writer->retention.due_ns = 0;
    if (change_run(writer->store, request->run, request->change, request->error)) {
        return true;
    }
    if (error_is_damage(request->error) && request->change->action == ACTION_REOPEN) {
        damage_set_aside(writer->store, request->run->key, request->run->id, request->error);
    } else if (error_is_damage(request->error)) {
        damage_note(writer->store, request->run->key, request->run->id, request->error);
    }
    if (request->error->code != ERROR_STORE_FAILING) {
        return false;
    }
    /* On a full disk, the log has room once it starts again. */
    checkpoint(writer);
    return change_run(writer->store, request->run, request->change, request->error);
}

static void serve(struct writer *writer, struct store_request *request, bool refusing) {
    const struct file_watch *watch = &writer->store->watch;
    bool ok = false;
    if (refusing) {
        refuse(request);
    } else if (watch->loss.code && (request->change || watch->is_overwritten)) {
        *request->error = watch->loss;
    } else if (request->change) {
        ok = serve_change(writer, request);
    } else if (backup_begin(request->backup, writer->db, request->error)) {
        assert(!writer->backup_request);
        writer->backup_request = request;
        return;
    }
    finish(writer->store, request, ok);
}

/* A step that the disk refused is tried again in an empty log, and if need be smaller. */
static void keep_up(struct writer *writer) {
    struct retention *retention = &writer->retention;
    struct db *db = writer->db;
    retention->lacked_room = false;
    retention_step(retention, writer->store, writer->batch_bytes);
    if (!retention->lacked_room) {
        if (retention->due_ns) {
            db->step_shift = 0;
        }
        return;
    }
    bool had_whole_log = writer->wal_pages == 0;
    checkpoint(writer);
    if (had_whole_log || writer->wal_pages > 0) {
        if (db->step_shift >= MAX_STEP_SHIFT) {
            return;
        }
        db->step_shift += STEP_SHIFT;
    }
    retention->due_ns = retention->retry_ns = 0;
}

static void advance_backup(struct writer *writer, bool refusing) {
    struct store_request *request = writer->backup_request;
    int pages = BACKUP_PAGES_PER_TURN + (int)(2 * writer->batch_bytes / STORE_PAGE_BYTES);
    bool done = false;
    if (refusing) {
        refuse(request);
    } else if (backup_step(request->backup, pages, &done, request->error) && !done) {
        return;
    }
    backup_end(request->backup);
    writer->backup_request = NULL;
    finish(writer->store, request, done);
}

static void checkpoint_if_due(struct writer *writer) {
    if (writer->wal_pages >= writer->checkpoint_at_pages) {
        checkpoint(writer);
    }
}

static void note_caught_up(struct writer *writer) {
    const struct store_options *options = &writer->store->options;
    if (writer->is_catching_up && options->caught_up) {
        options->caught_up(options->context);
    }
    writer->is_catching_up = false;
}

/* False once it is time to stop. */
static bool take_turn(struct writer *writer) {
    struct sqlite_store *store = writer->store;
    pthread_mutex_lock(&store->mutex);
    store->activity.wal_bytes = (uint64_t)writer->wal_pages * STORE_PAGE_BYTES;
    int64_t due_ns = clock_monotonic_ns() + WATCH_NS;
    if (!store->watch.loss.code) {
        due_ns = smaller(due_ns, writer->retention.due_ns);
    }
    while (!store->batch && STAILQ_EMPTY(&store->requests) && !store->stopping &&
           !writer->backup_request) {
        if (!condition_wait_until(&store->work, &store->mutex, due_ns)) {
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
    bool has_files = check_files(writer);
    if (batch) {
        write_batch(writer, batch);
        checkpoint_if_due(writer);
    }
    if (request) {
        serve(writer, request, refusing);
    }
    if (writer->backup_request) {
        advance_backup(writer, refusing);
    }
    bool owes_upkeep = false;
    if (has_files && !stopping && clock_monotonic_ns() >= writer->retention.due_ns) {
        keep_up(writer);
        owes_upkeep = writer->retention.owed_rows > 0;
    }
    damage_save(store);
    /* Upkeep that is owed has given way to a batch, which must not wait for a checkpoint either. */
    if (!owes_upkeep) {
        checkpoint_if_due(writer);
        note_caught_up(writer);
    }
    return !stopping;
}

void *writer_main(void *context) {
    struct sqlite_store *store = context;
    struct writer writer = {
        .store = store, .db = &store->writer, .checkpoint_at_pages = log_pages(store)};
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
