/* Opening and closing, the pool of readers, and what other threads ask of the writer. */
#include "store/internal.h"

#include "base/clock.h"
#include "store/commit.h"
#include "store/file.h"
#include "store/run.h"

#include <stdlib.h>
#include <unistd.h>

#define READERS_FOR_HTTP 4
/* A run reads as disconnected a moment before the daemon lets go of its journal. */
#define LETTING_GO_NS 1000000000

static bool open_connections(struct store *store, const char *path, const char *vfs,
                             struct error *error) {
    if (!store_file_open_writer(&store->writer, path, vfs, error) ||
        !commit_disconnect_all(&store->writer, error)) {
        return false;
    }
    for (int i = 0; i < STORE_READERS; i++) {
        if (!store_file_open_reader(&store->readers[i], path, vfs, error)) {
            return false;
        }
    }
    return true;
}

static bool start(struct store *store, const struct store_options *options, struct error *error) {
    store->lock_fd = store_file_lock(options->path, error);
    if (store->lock_fd < 0) {
        return false;
    }
    /* SQLite gives its own meaning to names such as ":memory:" and "file:x". */
    char *path = realpath(options->path, NULL);
    bool opened =
        path ? open_connections(store, path, options->vfs, error) : error_no_memory(error);
    free(path);
    if (!opened) {
        return false;
    }
    int code = pthread_create(&store->thread, NULL, store_writer_main, store);
    store->thread_started = code == 0;
    return code == 0 ||
           error_set(error, ERROR_NO_MEMORY, "cannot start a thread: %s", strerror(code));
}

struct store *store_open(const struct store_options *options, struct error *error) {
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        error_no_memory(error);
        return NULL;
    }
    store->options = *options;
    store->options.path = store->options.vfs = NULL;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_mutex_init(&store->mutex, NULL);
    pthread_cond_init(&store->work, &monotonic);
    pthread_cond_init(&store->change, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (!start(store, options, error)) {
        error_context(error, "database %s", options->path);
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store) {
    if (!store) {
        return;
    }
    if (store->thread_started) {
        pthread_mutex_lock(&store->mutex);
        store->stopping = true;
        pthread_cond_signal(&store->work);
        pthread_mutex_unlock(&store->mutex);
        pthread_join(store->thread, NULL);
    }
    for (int i = 0; i < STORE_READERS; i++) {
        db_close(&store->readers[i]);
    }
    /* Last, so that it moves the log into the file and removes it. */
    db_close(&store->writer);
    if (store->lock_fd >= 0) {
        close(store->lock_fd);
    }
    pthread_cond_destroy(&store->change);
    pthread_cond_destroy(&store->work);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

bool store_wait_until(struct store *store, pthread_cond_t *condition, int64_t deadline_ns) {
    struct timespec deadline = {deadline_ns / 1000000000, deadline_ns % 1000000000};
    return pthread_cond_timedwait(condition, &store->mutex, &deadline) == 0;
}

struct db *store_begin_read(struct store *store, enum reader_for purpose) {
    uint32_t allowed = (1U << (purpose == READER_FOR_HTTP ? READERS_FOR_HTTP : STORE_READERS)) - 1;
    pthread_mutex_lock(&store->mutex);
    while (!(allowed & ~store->busy_readers)) {
        pthread_cond_wait(&store->change, &store->mutex);
    }
    int at = __builtin_ctz(allowed & ~store->busy_readers);
    store->busy_readers |= 1U << at;
    pthread_mutex_unlock(&store->mutex);
    db_run(&store->readers[at], "BEGIN");
    return &store->readers[at];
}

bool store_end_read(struct store *store, struct db *db, struct error *error) {
    bool ok = db_end(db, error);
    pthread_mutex_lock(&store->mutex);
    store->busy_readers &= ~(1U << (db - store->readers));
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
    return ok;
}

static bool ask(struct store *store, enum reader_for purpose, store_question *question,
                const struct query *query, struct buf *out, struct error *error) {
    size_t size = out->size;
    struct db *db = store_begin_read(store, purpose);
    question(db, query, out);
    if (out->failed) {
        db_no_memory(db);
    }
    bool ok = store_end_read(store, db, error);
    out->size = ok ? out->size : size;
    return ok;
}

bool store_ask(struct store *store, store_question *question, const struct query *query,
               struct buf *out, struct error *error) {
    return ask(store, READER_FOR_HTTP, question, query, out, error);
}

bool store_put_world(struct store *store, const char *run, uint32_t world, struct buf *out,
                     struct error *error) {
    struct query query = query_defaults;
    query.run = run;
    query.world = world;
    return ask(store, READER_FOR_INGEST, ask_world, &query, out, error);
}

void store_submit(struct store *store, struct store_batch *batch) {
    pthread_mutex_lock(&store->mutex);
    store->batch = batch;
    pthread_cond_signal(&store->work);
    pthread_mutex_unlock(&store->mutex);
}

bool store_request(struct store *store, struct store_request *request) {
    pthread_mutex_lock(&store->mutex);
    struct store_request **last = &store->requests;
    while (*last) {
        last = &(*last)->next;
    }
    *last = request;
    pthread_cond_signal(&store->work);
    while (!request->done) {
        pthread_cond_wait(&store->change, &store->mutex);
    }
    pthread_mutex_unlock(&store->mutex);
    return request->ok;
}

void store_refuse_requests(struct store *store) {
    pthread_mutex_lock(&store->mutex);
    store->refusing_requests = true;
    pthread_mutex_unlock(&store->mutex);
}

bool store_delete_run(struct store *store, const char *run, struct buf *out, struct error *error) {
    struct run found;
    struct db *db = store_begin_read(store, READER_FOR_HTTP);
    run_require(db, run, &found);
    if (!store_end_read(store, db, error)) {
        return false;
    }
    int64_t deadline_ns = clock_monotonic_ns() + LETTING_GO_NS;
    pthread_mutex_lock(&store->mutex);
    while (found.state == RUN_DISCONNECTED && store_is_claimed(store, found.id) &&
           store_wait_until(store, &store->change, deadline_ns)) {
    }
    pthread_mutex_unlock(&store->mutex);
    if (!store_request(store, &(struct store_request){.delete_id = found.id, .error = error})) {
        return false;
    }
    json_put_string(out, "deleted", found.id);
    return true;
}

int store_backup(struct store *store, uint64_t *size, struct error *error) {
    struct store_request request = {.error = error};
    if (!store_request(store, &request)) {
        return -1;
    }
    *size = request.backup_size;
    return request.backup_fd;
}

struct store_activity store_activity(struct store *store) {
    pthread_mutex_lock(&store->mutex);
    struct store_activity activity = store->activity;
    pthread_mutex_unlock(&store->mutex);
    return activity;
}
