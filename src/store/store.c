/* Opening and closing the SQLite store, and its side of the table in reader.h. */
#include "base/condition.h"
#include "store/read/read.h"
#include "store/sqlite/damage.h"
#include "store/sqlite/file.h"
#include "store/tables/epoch_table.h"
#include "store/tables/run_index.h"
#include "store/upkeep/backup.h"
#include "store/write/commit.h"
#include "store/write/writer_thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void no_hosts(struct snapshot *snapshot, struct scan *scan,
                     void (*visit)(void *, const struct host_row *)) {
    (void)snapshot;
    (void)scan;
    (void)visit;
}

static void allow_change(struct snapshot *snapshot, const struct run_row *run, const char *named,
                         enum run_action action) {
    (void)snapshot;
    (void)run;
    (void)named;
    (void)action;
}

const struct store_ops sqlite_store_ops = {
    .begin = snapshot_begin,
    .end = snapshot_end,
    .identity = read_identity,
    .census = read_census,
    .hosts = no_hosts,
    .find_run = read_run,
    .runs = read_runs,
    .find_group = read_group,
    .groups = read_groups,
    .members = read_members,
    .opening = read_opening,
    .pin = read_pin,
    .tag = read_tag,
    .tags = read_tags,
    .tag_keys = read_tag_keys,
    .part_name = read_part_name,
    .pairs = read_pairs,
    .causes = read_causes,
    .findings = read_findings,
    .trend = read_trend,
    .series = read_series,
    .tallies = read_tallies,
    .world = read_world,
    .first_failure = read_first_failure,
    .find_episode = read_episode_by_number,
    .kept = read_kept,
    .episodes = read_episodes,
    .events = read_events,
    .last_event = read_last_event,
    .attachments = read_attachments,
    .content = read_content,
    .excuse = damage_excuse,
    .check_change = allow_change,
    .damage = damage_list,
    .activity = writer_activity,
    .change_run = writer_change_run,
    .backup = writer_backup,
    .refuse_requests = writer_refuse_requests,
};

static bool open_writer(struct sqlite_store *store, const char *path, struct error *error) {
    char log_path[PATH_MAX];
    snprintf(log_path, sizeof log_path, "%s-wal", path);
    if (access(log_path, F_OK) != 0) {
        store->keeps_room_to_start = reserve_free_for_start(store->lock_fd);
    }
    backup_remove_leftovers(path);
    if (!store_file_open_writer(&store->writer, path, &store->options, error)) {
        return false;
    }
    if (!run_index_ensure(&store->writer, error)) {
        return false;
    }
    /* A change of the schema must be in the file before that is watched. */
    sqlite3_wal_checkpoint_v2(store->writer.handle, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    uint64_t bytes = store_file_bytes(&store->writer);
    if (!db_end(&store->writer, error) ||
        !file_watch_begin(&store->watch, &store->writer, store->lock_fd, error)) {
        return false;
    }
    reserve_begin(&store->reserve, store->lock_fd, store->watch.log_fd, bytes);
    store->keeps_room_to_start = true;
    damage_load(store);
    return true;
}

/* Says what an operator can do about a store that does not open. */
static void add_advice(struct error *error) {
    if (error->code == ERROR_CORRUPT || strstr(error->message, "or is corrupt")) {
        error_set(error, error->code, "%s; `simhealth repair` saves what can be read",
                  error->message);
    } else if (error->code == ERROR_STORE_FAILING) {
        error_set(error, error->code,
                  "%s; if its disk is full, `simhealth compact` can write it to another",
                  error->message);
    }
}

static bool open_connections(struct sqlite_store *store, const char *path, struct error *error) {
    if (!open_writer(store, path, error)) {
        return false;
    }
    epoch_begin(&store->writer, store->options.ships);
    if (!db_end(&store->writer, error) || !commit_disconnect_all(&store->writer, error)) {
        return false;
    }
    for (struct reader *reader = store->readers; reader < store->readers + STORE_READERS;
         reader++) {
        *reader = (struct reader){.snapshot.error = &reader->db.error, .store = store};
        if (!store_file_open_reader(&reader->db, path, store->options.vfs, error)) {
            return false;
        }
    }
    return true;
}

static bool start(struct sqlite_store *store, struct error *error) {
    /* Counting its memory costs SQLite a lock for each allocation. Once it runs, this is ignored.
     */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    store->lock_fd = store_file_lock(store->options.path, error);
    if (store->lock_fd < 0) {
        return false;
    }
    /* SQLite gives its own meaning to names such as ":memory:" and "file:x". */
    char *path = realpath(store->options.path, NULL);
    if (!path) {
        return error_no_memory(error);
    }
    bool opened = open_connections(store, path, error);
    free(path);
    if (!opened) {
        return false;
    }
    store->options.path = store->options.vfs = NULL;
    int code = pthread_create(&store->thread, NULL, writer_main, store);
    if (code != 0) {
        return error_set(error, ERROR_NO_MEMORY, "cannot start a thread: %s", strerror(code));
    }
    store->thread_started = true;
    return true;
}

struct store *store_open(const struct store_options *options, struct error *error) {
    struct sqlite_store *store = calloc(1, sizeof *store);
    if (!store) {
        error_no_memory(error);
        return NULL;
    }
    store->interface.ops = &sqlite_store_ops;
    store->options = *options;
    store->watch.log_fd = -1;
    STAILQ_INIT(&store->requests);
    pthread_mutex_init(&store->mutex, NULL);
    condition_init(&store->work);
    condition_init(&store->change);
    if (!start(store, error)) {
        add_advice(error);
        error_context(error, "database %s", options->path);
        store_close(&store->interface);
        return NULL;
    }
    return &store->interface;
}

void store_close(struct store *store) {
    if (!store) {
        return;
    }
    struct sqlite_store *self = sqlite_store_of(store);
    if (self->thread_started) {
        pthread_mutex_lock(&self->mutex);
        self->stopping = true;
        pthread_cond_signal(&self->work);
        pthread_mutex_unlock(&self->mutex);
        pthread_join(self->thread, NULL);
    }
    assert(!self->busy_readers);
    assert(STAILQ_EMPTY(&self->requests));
    for (int i = 0; i < STORE_READERS; i++) {
        db_close(&self->readers[i].db);
    }
    /* Last, so that it moves the write-ahead log into the file and removes it. */
    db_close(&self->writer);
    file_watch_end(&self->watch);
    if (self->keeps_room_to_start) {
        reserve_keep_for_start(self->lock_fd);
    }
    buf_free(&self->damage);
    if (self->lock_fd >= 0) {
        close(self->lock_fd);
    }
    pthread_cond_destroy(&self->change);
    pthread_cond_destroy(&self->work);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

void store_warn(const struct store_options *options, const char *format, ...) {
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    if (options->warn) {
        options->warn(options->context, buf_text(&message));
    }
    buf_free(&message);
}
