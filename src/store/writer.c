/*
 * The writer thread. It takes turns at a batch, a request and a step of upkeep, so that none waits
 * long for another, and it makes every checkpoint.
 */
#include "store/internal.h"

#include "base/clock.h"
#include "store/backup.h"
#include "store/commit.h"
#include "store/file.h"
#include "store/purge.h"
#include "store/retention.h"

#include <unistd.h>

#define SECOND_NS 1000000000LL
#define WAL_PAGES (STORE_WAL_BYTES / STORE_PAGE_BYTES)
/* A step does this much, and more after a large batch, so that it outruns ingest. */
#define STEP_EPISODES 1024
#define STEP_BACKUP_PAGES 512
#define SMALLEST_EPISODE_BYTES 128

struct writer {
    struct store *store;
    struct db *db;
    size_t batch_bytes; /* of this turn's */
    int wal_pages;
    int checkpoint_at_pages;
    int64_t upkeep_due_ns;
    int64_t age_due_ns;
    bool upkeep_failing;
    bool warned_of_size;
    struct store_request *backup_request;
    struct backup backup;
};

static void warn(const struct writer *writer, const char *message) {
    const struct store_options *options = &writer->store->options;
    if (options->warn) {
        options->warn(options->context, message);
    }
}

static int note_wal_pages(void *context, sqlite3 *handle, const char *name, int pages) {
    (void)handle;
    (void)name;
    ((struct writer *)context)->wal_pages = pages;
    return SQLITE_OK;
}

/* Waits a moment for readers. If one outlasts that, commits go on for another stretch. */
static void checkpoint(struct writer *writer) {
    sqlite3 *handle = writer->db->handle;
    int code = sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    if (code == SQLITE_OK) {
        writer->wal_pages = 0;
    } else if (writer->wal_pages >= 4 * WAL_PAGES && !writer->store->activity.failing) {
        struct error error;
        db_explain(handle, code, &error);
        error_context(&error, "the write-ahead log is growing, as checkpoints fail");
        warn(writer, error.message);
    }
    writer->checkpoint_at_pages = writer->wal_pages + WAL_PAGES;
}

static void write_batch(struct writer *writer, struct store_batch *batch) {
    struct store *store = writer->store;
    struct commit_counts counts;
    struct error error = {0};
    writer->batch_bytes = store_batch_bytes(batch);
    int64_t start_ns = clock_monotonic_ns();
    bool ok = commit_batch(writer->db, batch, store->options.attachment_bytes, &counts, &error);

    pthread_mutex_lock(&store->mutex);
    struct store_activity *activity = &store->activity;
    activity->commit_ns += (uint64_t)(clock_monotonic_ns() - start_ns);
    activity->commits += ok;
    activity->commit_failures += !ok;
    activity->failing = !ok;
    activity->failure = error;
    for (int status = 0; ok && status < STATUS_COUNT; status++) {
        activity->episodes[status] += counts.episodes[status];
    }
    for (int flag = 0; ok && flag < FLAG_COUNT; flag++) {
        activity->flags[flag] += counts.flags[flag];
    }
    pthread_mutex_unlock(&store->mutex);

    store->options.committed(store->options.context, batch, ok ? NULL : &error);
    if (!ok) {
        /* On a full disk, the log's own space may be all that there is. */
        checkpoint(writer);
    } else if (!writer->upkeep_failing) {
        writer->upkeep_due_ns = 0;
    }
}

static void finish(struct store *store, struct store_request *request, bool ok) {
    if (!ok && !request->delete_id) {
        error_context(request->error, "cannot make a backup");
    }
    pthread_mutex_lock(&store->mutex);
    request->ok = ok;
    request->done = true;
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
}

static bool refuse(struct store_request *request) {
    return error_set(request->error, ERROR_SHUTTING_DOWN, "the daemon is shutting down");
}

static void serve(struct writer *writer, struct store_request *request, bool refusing) {
    struct store *store = writer->store;
    if (refusing) {
        finish(store, request, refuse(request));
    } else if (request->delete_id) {
        finish(store, request, purge_begin(store, request->delete_id, request->error));
        writer->upkeep_due_ns = 0;
    } else if (writer->backup_request) {
        finish(store, request, error_set(request->error, ERROR_BUSY, "another is being made"));
    } else if (backup_begin(&writer->backup, writer->db, request->error)) {
        writer->backup_request = request;
    } else {
        finish(store, request, false);
    }
}

static void advance_backup(struct writer *writer, bool refusing) {
    struct store_request *request = writer->backup_request;
    int pages = STEP_BACKUP_PAGES + (int)(2 * writer->batch_bytes / STORE_PAGE_BYTES);
    bool done = false;
    bool ok =
        refusing ? refuse(request) : backup_step(&writer->backup, pages, &done, request->error);
    if (ok && !done) {
        return;
    }
    request->backup_fd = backup_end(&writer->backup, &request->backup_size);
    if (!ok) {
        close(request->backup_fd);
    }
    writer->backup_request = NULL;
    finish(writer->store, request, ok);
}

/* What is deleted goes before any history is pruned to make room. */
static bool remove_some(struct writer *writer, struct retention_step *step, struct error *error) {
    const struct store_options *options = &writer->store->options;
    int64_t now_us = clock_wall_us();
    bool age_due = options->max_age_s && options->max_age_s < now_us / 1000000 &&
                   clock_monotonic_ns() >= writer->age_due_ns;
    int64_t before_us = age_due ? now_us - options->max_age_s * 1000000 : 0;
    db_run(writer->db, "BEGIN");
    step->more = purge_step(writer->db);
    if (!step->more && options->max_bytes) {
        retention_prune_by_size(writer->db, options->max_bytes, step);
    }
    if (age_due) {
        retention_prune_by_age(writer->db, before_us, step);
    }
    bool deleted = false;
    if (!db_end(writer->db, error) ||
        (age_due && !retention_delete_old_run(writer->store, before_us, &deleted, error))) {
        return false;
    }
    step->more |= deleted;
    if (age_due && !step->more) {
        int64_t pause_s = options->max_age_s < 6000 ? options->max_age_s / 100 + 1 : 60;
        writer->age_due_ns = clock_monotonic_ns() + pause_s * SECOND_NS;
    }
    return true;
}

static void upkeep(struct writer *writer) {
    struct store *store = writer->store;
    struct retention_step step = {
        .max_episodes = STEP_EPISODES + (int64_t)(writer->batch_bytes / SMALLEST_EPISODE_BYTES)};
    struct error error;
    bool ok = remove_some(writer, &step, &error);
    if (!ok && !writer->upkeep_failing) {
        error_context(&error, "cannot remove old history yet");
        warn(writer, error.message);
    }
    if (ok && step.exhausted && !writer->warned_of_size) {
        warn(writer, "the store is past its size limit with only failed episodes and totals left; "
                     "delete runs or set an age limit");
        writer->warned_of_size = true;
    }
    writer->upkeep_failing = !ok;
    bool idle = ok && !store->options.max_age_s;
    writer->upkeep_due_ns = ok && step.more ? 0
                            : idle          ? INT64_MAX
                                            : clock_monotonic_ns() + SECOND_NS;
    pthread_mutex_lock(&store->mutex);
    store->activity.pruned_episodes += ok ? step.pruned : 0;
    pthread_mutex_unlock(&store->mutex);
}

/* False once it is time to stop. */
static bool take_turn(struct writer *writer) {
    struct store *store = writer->store;
    pthread_mutex_lock(&store->mutex);
    store->activity.wal_bytes = (uint64_t)writer->wal_pages * STORE_PAGE_BYTES;
    while (!store->batch && !store->requests && !store->stopping && !writer->backup_request &&
           store_wait_until(store, &store->work, writer->upkeep_due_ns)) {
    }
    struct store_batch *batch = store->batch;
    struct store_request *request = store->requests;
    bool stopping = store->stopping;
    bool refusing = store->refusing_requests;
    store->batch = NULL;
    store->requests = request ? request->next : NULL;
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
    if (!stopping && clock_monotonic_ns() >= writer->upkeep_due_ns) {
        upkeep(writer);
    }
    if (writer->wal_pages >= writer->checkpoint_at_pages) {
        checkpoint(writer);
    }
    return !stopping;
}

void *store_writer_main(void *store) {
    struct writer writer = {
        .store = store, .db = &((struct store *)store)->writer, .checkpoint_at_pages = WAL_PAGES};
    pthread_setname_np(pthread_self(), "writer");
    /* This also switches SQLite's own checkpoints off. */
    sqlite3_wal_hook(writer.db->handle, note_wal_pages, &writer);
    while (take_turn(&writer)) {
    }
    sqlite3_wal_hook(writer.db->handle, NULL, NULL);
    return NULL;
}
