/* How other threads hand the writer a batch, a change to a run, or a backup. */
#include "store/write/writer_thread.h"

#include "base/clock.h"
#include "base/condition.h"
#include "store/upkeep/backup.h"

/* A delete or a close waits this long for the daemon to let go of the run. */
#define JOURNAL_WAIT_NS (3 * NS_PER_S)

void store_submit(struct store *store, struct store_batch *batch) {
    struct sqlite_store *self = sqlite_store_of(store);
    pthread_mutex_lock(&self->mutex);
    assert(!self->batch);
    self->batch = batch;
    pthread_cond_signal(&self->work);
    pthread_mutex_unlock(&self->mutex);
}

bool store_has_small_batch(struct sqlite_store *store) {
    pthread_mutex_lock(&store->mutex);
    bool has_one = store->batch && store_batch_bytes(store->batch) <= STORE_SMALL_BATCH_BYTES;
    pthread_mutex_unlock(&store->mutex);
    return has_one;
}

static bool ask_and_wait(struct sqlite_store *store, struct store_request *request) {
    pthread_mutex_lock(&store->mutex);
    assert(!store->stopping);
    STAILQ_INSERT_TAIL(&store->requests, request, in_queue);
    pthread_cond_signal(&store->work);
    while (!request->done) {
        pthread_cond_wait(&store->change, &store->mutex);
    }
    pthread_mutex_unlock(&store->mutex);
    return request->ok;
}

bool writer_change_run(struct store *interface, const struct run_row *run,
                       const struct run_change *change, struct error *error) {
    struct sqlite_store *store = sqlite_store_of(interface);
    int64_t deadline_ns = clock_monotonic_ns() + JOURNAL_WAIT_NS;
    pthread_mutex_lock(&store->mutex);
    /* A run reads as disconnected or closed a moment before its journal is freed. */
    bool is_leaving = change->action == ACTION_CLOSE ||
                      (change->action == ACTION_DELETE && run->state != RUN_LIVE);
    while (is_leaving && store_is_claimed(store, run->id)) {
        if (!condition_wait_until(&store->change, &store->mutex, deadline_ns)) {
            break;
        }
    }
    pthread_mutex_unlock(&store->mutex);
    return ask_and_wait(store,
                        &(struct store_request){.change = change, .run = run, .error = error});
}

/* Returns whether one was being made before. */
static bool set_backing_up(struct sqlite_store *store, bool is_backing_up) {
    pthread_mutex_lock(&store->mutex);
    bool was = store->is_backing_up;
    store->is_backing_up = is_backing_up;
    pthread_mutex_unlock(&store->mutex);
    return was;
}

int writer_backup(struct store *interface, uint64_t *size, struct error *error) {
    struct sqlite_store *store = sqlite_store_of(interface);
    int fd = -1;
    if (set_backing_up(store, true)) {
        error_set(error, ERROR_BUSY, "another is being made");
    } else {
        struct backup backup = {0};
        if (ask_and_wait(store, &(struct store_request){.backup = &backup, .error = error})) {
            fd = backup_finish(&backup, store, size, error);
        }
        backup_free(&backup);
        set_backing_up(store, false);
    }
    if (fd < 0) {
        error_context(error, "cannot make a backup");
    }
    return fd;
}

void writer_refuse_requests(struct store *interface) {
    struct sqlite_store *store = sqlite_store_of(interface);
    pthread_mutex_lock(&store->mutex);
    store->refusing_requests = true;
    pthread_mutex_unlock(&store->mutex);
}

struct store_activity writer_activity(struct store *interface) {
    struct sqlite_store *store = sqlite_store_of(interface);
    pthread_mutex_lock(&store->mutex);
    struct store_activity activity = store->activity;
    /* A counter must not fall, so it stands still until episodes that were taken back end again. */
    for (int status = 0; status < STATUS_COUNT; status++) {
        uint64_t *reported = &store->reported_episodes[status];
        if (activity.episodes[status] > *reported + store->reopened_episodes[status]) {
            *reported = activity.episodes[status] - store->reopened_episodes[status];
        }
        activity.episodes[status] = *reported;
    }
    pthread_mutex_unlock(&store->mutex);
    return activity;
}
