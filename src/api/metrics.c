/* Prometheus text. No label holds a user's text, so the series are the same few for any store. */
#include "api/server.h"

#include "api/views/views.h"
#include "base/text.h"

#include <inttypes.h>

static void put_head(struct buf *out, const char *name, const char *help) {
    const char *suffix = strrchr(name, '_');
    buf_printf(out, "# HELP simhealth_%s %s\n# TYPE simhealth_%s %s\n", name, help, name,
               suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

static void put_one(struct buf *out, const char *name, const char *help, uint64_t value) {
    put_head(out, name, help);
    buf_printf(out, "simhealth_%s %" PRIu64 "\n", name, value);
}

static void put_seconds(struct buf *out, const char *name, const char *help, double value_s) {
    put_head(out, name, help);
    buf_printf(out, "simhealth_%s ", name);
    text_put_number(out, value_s);
    buf_puts(out, "\n");
}

static void put_by_label(struct buf *out, const char *name, const char *help, const char *label,
                         const char *const *label_values, const uint64_t *values, size_t count) {
    put_head(out, name, help);
    for (size_t i = 0; i < count; i++) {
        buf_printf(out, "simhealth_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, label_values[i],
                   values[i]);
    }
}

static void put_ingest(struct buf *out, const struct api_counters *counters) {
    put_one(out, "frames_total", "Frames judged.", counters->frames_total);
    put_one(out, "contacts_total", "Contacts judged.", counters->contacts_total);
    put_one(out, "received_bytes_total", "Bytes read from the ingest port.",
            counters->received_bytes_total);
    put_one(out, "connections", "Open ingest connections.", counters->connections);
    put_one(out, "connections_total", "Ingest connections accepted.", counters->connections_total);
    put_one(out, "refusals_total", "Error replies on the ingest port.", counters->refusals_total);
    put_one(out, "memory_bytes", "Memory counted against the budget.", counters->memory_bytes);
    put_one(out, "memory_limit_bytes", "The memory budget.", counters->memory_limit_bytes);
}

static void put_activity(struct buf *out, const struct store_activity *activity) {
    put_by_label(out, "episodes_total", "Ended episodes, by worst status.", "status",
                 status_names + STATUS_OK, activity->episodes + STATUS_OK,
                 STATUS_COUNT - STATUS_OK);
    put_by_label(out, "flags_total", "Episodes that saw each flag.", "flag", flag_names,
                 activity->flags, FLAG_COUNT);
    put_one(out, "store_failing", "1 while commits fail.", activity->failing);
    put_one(out, "commits_total", "Commits that succeeded.", activity->commits);
    put_one(out, "commit_failures_total", "Commits that failed.", activity->commit_failures);
    put_seconds(out, "commit_seconds_total", "Time spent in commits.",
                (double)activity->commit_ns / 1e9);
    put_one(out, "wal_bytes", "Length of the write-ahead log.", activity->wal_bytes);
    put_one(out, "pruned_episodes_total", "Episodes removed by retention.",
            activity->pruned_episodes);
}

static void put_damage(struct buf *out, struct store *store) {
    struct buf list = store->ops->damage(store);
    const struct damage_row *notes = (const struct damage_row *)list.data;
    uint64_t runs = 0;
    for (size_t i = 0; i < list.size / sizeof *notes; i++) {
        runs += notes[i].run[0] != '\0';
    }
    put_one(out, "store_damaged", "1 once damage has been met in the store.", list.size > 0);
    put_one(out, "damaged_runs", "Runs in which damage has been met.", runs);
    out->failed |= list.failed;
    buf_free(&list);
}

static void put_census(struct buf *out, const struct store_census *census) {
    put_by_label(out, "runs", "Stored runs, by state.", "state", run_state_names, census->runs,
                 RUN_STATE_COUNT);
    put_by_label(out, "worlds", "Worlds of connected runs, by status.", "status", status_names,
                 census->connected_worlds, STATUS_COUNT);
    put_one(out, "store_bytes", "Pages in use in the store.", census->used_bytes);
    put_one(out, "store_limit_bytes", "Where pruning starts, or 0.", census->max_bytes);
}

static void put_shipping(struct buf *out, struct shipping_status status) {
    static const char *const kinds[] = {"episodes", "events", "runs"};
    const uint64_t lost[] = {(uint64_t)status.lost.episodes, (uint64_t)status.lost.events,
                             (uint64_t)status.lost.runs};
    put_seconds(out, "ship_lag_seconds", "Time since the fleet last had all that the store had.",
                (double)status.lag_ns / 1e9);
    put_one(out, "ship_failing", "1 while the fleet cannot be shipped to.",
            status.failure.code != ERROR_NONE);
    put_one(out, "ship_refused", "1 once the fleet has refused the store as a copy.",
            status.failure.code == ERROR_IN_USE);
    put_by_label(out, "ship_lost_total", "What retention removed before it was shipped.", "what",
                 kinds, lost, COUNT_OF(kinds));
}

static void put_daemon(struct buf *out, const struct api_options *options) {
    struct store *store = options->store;
    struct api_counters counters = {0};
    options->read_counters(options->context, &counters);
    put_ingest(out, &counters);
    struct store_activity activity = store->ops->activity(store);
    put_activity(out, &activity);
    put_damage(out, store);
    if (options->read_shipping) {
        put_shipping(out, options->read_shipping(options->context));
    }
    /* If the store cannot be read, the other series are still given, and show the failure. */
    struct store_census census;
    struct error error;
    struct snapshot *snapshot = store->ops->begin(store, READER_FOR_METRICS);
    store->ops->census(snapshot, &census);
    if (store->ops->end(snapshot, &error)) {
        put_census(out, &census);
    }
}

struct host_totals {
    uint64_t by_state[COUNT_OF(host_state_names)];
    int64_t worst_lag_us;
    uint64_t lost_episodes;
};

static void add_host(void *context, const struct host_row *host) {
    struct host_totals *totals = context;
    totals->by_state[host->is_silent]++;
    totals->lost_episodes += host->lost_episodes;
    if (!host->is_silent) {
        totals->worst_lag_us = larger(totals->worst_lag_us, host->lag_us);
    }
}

/* These have names of their own, so that a sum over the hosts' series counts nothing twice. */
static void put_fleet(struct buf *out, struct store *store) {
    struct store_census census;
    struct host_totals hosts = {0};
    struct scan all = {.cursor = STORE_ANY, .rows_left = INT64_MAX, .context = &hosts};
    struct error error;
    struct snapshot *snapshot = store->ops->begin(store, READER_FOR_METRICS);
    store->ops->census(snapshot, &census);
    store->ops->hosts(snapshot, &all, add_host);
    bool is_up = store->ops->end(snapshot, &error);
    put_one(out, "fleet_up", "1 if the fleet's database could be read.", is_up);
    if (!is_up) {
        return;
    }
    put_by_label(out, "fleet_runs", "Stored runs, by state.", "state", run_state_names, census.runs,
                 RUN_STATE_COUNT);
    put_by_label(out, "fleet_worlds",
                 "Worlds of connected runs on hosts that are heard, by status.", "status",
                 status_names, census.connected_worlds, STATUS_COUNT);
    put_by_label(out, "fleet_hosts", "Hosts, by state.", "state", host_state_names, hosts.by_state,
                 COUNT_OF(host_state_names));
    put_seconds(out, "fleet_lag_seconds", "The greatest lag of a host that is shipping.",
                (double)hosts.worst_lag_us / 1e6);
    put_one(out, "fleet_lost_episodes", "Episodes that hosts removed before shipping them.",
            hosts.lost_episodes);
    put_one(out, "fleet_pruned_episodes_total", "Episodes removed by the fleet's retention.",
            census.pruned_episodes);
    put_one(out, "fleet_store_bytes", "In use, as retention last measured.", census.used_bytes);
    put_one(out, "fleet_store_limit_bytes", "Where pruning starts, or 0.", census.max_bytes);
}

struct answer handle_metrics(struct api *api, const struct request *request) {
    (void)request;
    struct buf out = {0};
    put_head(&out, "build_info", "The daemon's version.");
    buf_puts(&out, "simhealth_build_info{version=\"" SIMHEALTH_VERSION "\"} 1\n");
    if (api_serves_fleet(&api->options)) {
        put_fleet(&out, api->options.store);
    } else {
        put_daemon(&out, &api->options);
    }
    pthread_mutex_lock(&api->mutex);
    int streams = api->streams;
    pthread_mutex_unlock(&api->mutex);
    put_one(&out, "event_streams", "Open event streams.", (uint64_t)streams);
    return answer_text(&out, "text/plain; version=0.0.4; charset=utf-8");
}
