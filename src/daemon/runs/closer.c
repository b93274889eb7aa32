#include "daemon/runs/closer.h"

#include "api/views/view.h"
#include "base/clock.h"
#include "base/condition.h"
#include "daemon/session/parking.h"

#include <stdlib.h>

/* The runs are looked at this often within `close-after`, and at least once a minute. */
#define LOOKS_PER_WAIT 10
#define LONGEST_PAUSE_MS 60000

/* A run that is not closed, as it was at a look. */
struct open_run {
    char id[RUN_ID_SIZE];
    int64_t key;
    uint64_t seq;
    int64_t active_us; /* only ever compared for equality, since the wall clock may jump */
    bool is_connected;
    uint64_t silent_ms;
};

static struct open_run open_run_of(const struct run_row *row) {
    struct open_run run = {.key = row->key,
                           .seq = row->seq,
                           .active_us = row->active_us,
                           .is_connected = row->state == RUN_LIVE};
    memcpy(run.id, row->id, sizeof run.id);
    return run;
}

static void on_wake(uv_async_t *async) {
    struct closer *closer = async->data;
    pthread_mutex_lock(&closer->mutex);
    struct buf list = closer->to_park;
    closer->to_park = (struct buf){0};
    pthread_mutex_unlock(&closer->mutex);
    const struct open_run *seen = (struct open_run *)list.data;
    for (size_t i = 0; i < list.size / sizeof *seen; i++) {
        struct live_run *run = live_find(closer->server, seen[i].id);
        if (run && run->owner && run->progress.active_us == seen[i].active_us) {
            parking_park(run->owner);
        }
    }
    buf_free(&list);
}

void closer_park(struct closer *closer, const struct run_row *run) {
    struct open_run seen = open_run_of(run);
    pthread_mutex_lock(&closer->mutex);
    buf_put(&closer->to_park, &seen, sizeof seen);
    pthread_mutex_unlock(&closer->mutex);
    uv_async_send(&closer->wake_loop);
}

/* False once it is time to stop. */
static bool pause_for(struct closer *closer, uint64_t pause_ms) {
    int64_t end_ns = clock_monotonic_ns() + (int64_t)pause_ms * NS_PER_MS;
    pthread_mutex_lock(&closer->mutex);
    while (!closer->stopping && condition_wait_until(&closer->change, &closer->mutex, end_ns)) {
    }
    bool stopping = closer->stopping;
    pthread_mutex_unlock(&closer->mutex);
    return !stopping;
}

static void list_run(void *list, const struct run_row *row) {
    struct open_run run = open_run_of(row);
    buf_put(list, &run, sizeof run);
}

static int compare_keys(const void *a, const void *b) {
    return compare_numbers(((const struct open_run *)a)->key, ((const struct open_run *)b)->key);
}

/* In the order of their keys. After an error it has those that could be read. */
static struct buf list_open_runs(struct store *store) {
    static const int states[] = {RUN_LIVE, RUN_STALE, RUN_DISCONNECTED};
    struct buf list = {0};
    struct view view;
    view_begin(&view, store, READER_FOR_HTTP, &query_defaults, NULL);
    struct run_filter filter = view_run_filter(&view);
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        struct scan all = {.cursor = STORE_ANY, .rows_left = INT64_MAX, .context = &list};
        filter.state = states[i];
        view.ops->runs(view.snapshot, &filter, &all, list_run);
    }
    view_end(&view, &(struct error){0});
    if (list.size) {
        qsort(list.data, list.size / sizeof(struct open_run), sizeof(struct open_run),
              compare_keys);
    }
    return list;
}

static void close_silent(struct closer *closer, const struct open_run *run) {
    struct store *store = closer->server->store;
    struct run_row row = {.key = run->key, .seq = run->seq, .active_us = run->active_us};
    memcpy(row.id, run->id, sizeof row.id);
    if (run->is_connected) {
        closer_park(closer, &row);
    }
    struct error error;
    if (store->ops->change_run(store, &row, &(struct run_change){ACTION_CLOSE, ACTOR_DAEMON, NULL},
                               &error)) {
        log_line(LOG_INFO, "closed run=%s by=%s", run->id, ACTOR_DAEMON);
        api_notify(closer->server->api);
    } else if (error.code != ERROR_RUN_CONNECTED && error.code != ERROR_NOT_FOUND) {
        log_line(LOG_WARNING, "cannot close silent run=%s: %s", run->id, error.message);
    }
}

/* How long the run had been silent at the look before, plus the pause; or 0. */
static uint64_t silence_ms(const struct open_run *run, const struct buf *before,
                           uint64_t pause_ms) {
    const struct open_run *known = NULL;
    if (before->size) {
        known = bsearch(run, before->data, before->size / sizeof *run, sizeof *run, compare_keys);
    }
    if (!known || known->seq != run->seq || known->active_us != run->active_us) {
        return 0;
    }
    return known->silent_ms + pause_ms;
}

/*
 * Silence is the sum of the pauses between looks that found a run unchanged. So neither the clock,
 * nor time in which the daemon was down, frozen or unable to store, can make a run seem silent.
 */
static void *watch(void *context) {
    struct closer *closer = context;
    struct store *store = closer->server->store;
    uint64_t limit_ms = closer->server->config->close_after_s * 1000;
    uint64_t pause_ms = smaller(limit_ms / LOOKS_PER_WAIT, LONGEST_PAUSE_MS);
    pthread_setname_np(pthread_self(), "closer");
    struct buf before = {0};
    while (pause_for(closer, pause_ms)) {
        if (store->ops->activity(store).failing) {
            continue;
        }
        struct buf now = list_open_runs(store);
        struct open_run *runs = (struct open_run *)now.data;
        for (size_t i = 0; i < now.size / sizeof *runs; i++) {
            runs[i].silent_ms = silence_ms(&runs[i], &before, pause_ms);
            if (runs[i].silent_ms >= limit_ms && pause_for(closer, 0)) {
                close_silent(closer, &runs[i]);
                runs[i].silent_ms = 0;
            }
        }
        buf_free(&before);
        before = now;
    }
    buf_free(&before);
    return NULL;
}

int closer_init(struct closer *closer, struct server *server) {
    closer->server = server;
    closer->wake_loop.data = closer;
    condition_init(&closer->change);
    pthread_mutex_init(&closer->mutex, NULL);
    return uv_async_init(&server->loop, &closer->wake_loop, on_wake);
}

bool closer_start(struct closer *closer, struct error *error) {
    if (!closer->server->config->close_after_s) {
        return true;
    }
    int code = pthread_create(&closer->thread, NULL, watch, closer);
    closer->has_thread = code == 0;
    if (code != 0) {
        return error_set(error, ERROR_CANNOT_START, "cannot start a thread: %s", strerror(code));
    }
    return true;
}

void closer_stop(struct closer *closer) {
    if (closer->has_thread) {
        pthread_mutex_lock(&closer->mutex);
        closer->stopping = true;
        pthread_cond_signal(&closer->change);
        pthread_mutex_unlock(&closer->mutex);
        pthread_join(closer->thread, NULL);
    }
}

void closer_free(struct closer *closer) {
    buf_free(&closer->to_park);
}
