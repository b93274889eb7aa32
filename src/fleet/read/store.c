/* Opening and closing a fleet's store, and its side of the table in store/reader.h. */
#include "fleet/read/read.h"

#include "base/condition.h"

#include <assert.h>
#include <stdlib.h>
#include <time.h>

/* Opening waits this long for the monitor's first look, so that a sound view never starts as 503.
 */
#define FIRST_LOOK_S 3

static struct store_activity activity(struct store *store) {
    struct store_activity now = {0};
    now.failing = !fleet_is_readable(fleet_store_of(store), &now.failure);
    return now;
}

/* A host's damage is in its own health, and in the summaries of the runs that it touches. */
static struct buf no_damage(struct store *store) {
    (void)store;
    return (struct buf){0};
}

static int refuse_backup(struct store *store, uint64_t *size, struct error *error) {
    (void)store;
    *size = 0;
    error_set(error, ERROR_NOT_FOUND,
              "this is a fleet's view, which has no file to copy; back up its database with "
              "PostgreSQL's tools, or ask a host's own daemon");
    return -1;
}

static void stop(struct store *interface) {
    struct fleet_store *store = fleet_store_of(interface);
    pthread_mutex_lock(&store->mutex);
    store->stopping = true;
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
}

static const struct store_ops fleet_store_ops = {
    .begin = fleet_begin,
    .end = fleet_end,
    .identity = fleet_identity,
    .census = fleet_census,
    .hosts = fleet_hosts,
    .find_run = fleet_find_run,
    .runs = fleet_runs,
    .find_group = fleet_find_group,
    .groups = fleet_groups,
    .members = fleet_members,
    .opening = fleet_opening,
    .pin = fleet_pin,
    .tag = fleet_tag,
    .tags = fleet_tags,
    .tag_keys = fleet_tag_keys,
    .part_name = fleet_part_name,
    .pairs = fleet_pairs,
    .causes = fleet_causes,
    .findings = fleet_findings,
    .trend = fleet_trend,
    .series = fleet_series,
    .tallies = fleet_tallies,
    .world = fleet_world,
    .first_failure = fleet_first_failure,
    .find_episode = fleet_find_episode,
    .kept = fleet_kept,
    .episodes = fleet_episodes,
    .events = fleet_events,
    .last_event = fleet_last_event,
    .attachments = fleet_attachments,
    .content = fleet_content,
    .excuse = fleet_excuse,
    .check_change = fleet_check_change,
    .activity = activity,
    .damage = no_damage,
    .change_run = fleet_change_run,
    .backup = refuse_backup,
    .refuse_requests = stop,
};

static void await_first_look(struct fleet_store *store) {
    int64_t deadline_ns = clock_monotonic_ns() + FIRST_LOOK_S * NS_PER_S;
    pthread_mutex_lock(&store->mutex);
    while (!store->has_looked && condition_wait_until(&store->change, &store->mutex, deadline_ns)) {
    }
    pthread_mutex_unlock(&store->mutex);
}

static void free_store(struct fleet_store *store) {
    for (int i = 0; i < FLEET_READERS; i++) {
        pg_close(&store->readers[i].pg);
    }
    pthread_cond_destroy(&store->change);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

struct store *fleet_store_open(const struct fleet_store_options *options, struct error *error) {
    struct fleet_store *store = calloc(1, sizeof *store);
    if (!store) {
        error_no_memory(error);
        return NULL;
    }
    store->interface.ops = &fleet_store_ops;
    store->options = *options;
    error_set(&store->failure, ERROR_STORE_FAILING, "PostgreSQL has not answered yet");
    condition_init(&store->change);
    pthread_mutex_init(&store->mutex, NULL);
    int code = pthread_create(&store->monitor, NULL, fleet_monitor_main, store);
    if (code != 0) {
        error_set(error, ERROR_NO_MEMORY, "cannot start a thread: %s", strerror(code));
        free_store(store);
        return NULL;
    }
    await_first_look(store);
    return &store->interface;
}

void fleet_store_follow(struct store *store, void (*wake)(void *), void *context) {
    struct fleet_store *self = fleet_store_of(store);
    pthread_mutex_lock(&self->mutex);
    self->wake = wake;
    self->wake_context = context;
    pthread_mutex_unlock(&self->mutex);
}

void fleet_store_close(struct store *store) {
    struct fleet_store *self = fleet_store_of(store);
    stop(store);
    pthread_join(self->monitor, NULL);
    assert(!self->busy_readers);
    free_store(self);
}
