/* Finding the store's row in the fleet, and making sure that it is this very store's. */
#include "fleet/ship/uplink.h"

#include "fleet/migrate.h"

#include <stdio.h>

/* A daemon that has been silent for this long no longer holds its row. */
#define RIVAL_SILENCE_US 15000000
/* One that was killed may commit one more batch, but not two. */
#define RIVAL_BATCHES 2
#define IDENTITY_SIZE 33

#define DIVERGED                                                                                   \
    "the fleet has history from this store that this file lacks, so the file is a restored "       \
    "backup or a copy"
#define SHARED "another daemon is shipping a copy of this store"

/* A row of `hosts` with the store's identity. */
struct host_cursor {
    int64_t key;
    int64_t epoch;
    int64_t batches;
    bool is_held; /* by a daemon that is connected now */
    struct store_moment seen;
    struct store_mark cursor;
};

struct local_store {
    char identity[IDENTITY_SIZE];
    struct store_head head;
};

void uplink_log(const struct uplink *uplink, bool is_warning, const char *format, ...) {
    struct buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    uplink->options->log(uplink->options->context, is_warning, buf_text(&line));
    buf_free(&line);
}

struct followed_run *uplink_follow(struct uplink *uplink, int64_t key) {
    uint32_t at = table_get(&uplink->run_at, (uint64_t)key);
    if (at != TABLE_NONE) {
        return uplink_run(uplink, at);
    }
    at = (uint32_t)uplink_run_count(uplink);
    buf_put(&uplink->runs, &(struct followed_run){.key = key, .is_complete = true},
            sizeof(struct followed_run));
    if (uplink->runs.failed || !table_put(&uplink->run_at, (uint64_t)key, at)) {
        uplink->runs.failed = true;
        return NULL;
    }
    return uplink_run(uplink, at);
}

void uplink_forget_finished(struct uplink *uplink) {
    uint32_t kept = 0;
    table_clear(&uplink->run_at);
    for (size_t at = 0; at < uplink_run_count(uplink); at++) {
        struct followed_run run = *uplink_run(uplink, at);
        bool is_finished = run.row.state == RUN_CLOSED && !run.needs_look && !run.damage_us;
        if (!run.is_gone && !is_finished) {
            /* It cannot fail, since the table has held more. */
            table_put(&uplink->run_at, (uint64_t)run.key, kept);
            *uplink_run(uplink, kept++) = run;
        }
    }
    uplink->runs.size = kept * sizeof(struct followed_run);
}

void uplink_close(struct uplink *uplink) {
    pg_close(&uplink->pg);
    buf_free(&uplink->runs);
    table_free(&uplink->run_at);
    buf_free(&uplink->bytes);
    uplink->is_open = false;
}

static bool read_local(struct store *store, struct local_store *out, struct error *error) {
    struct snapshot *snapshot = store->ops->begin(store, READER_FOR_METRICS);
    const char *identity = store->ops->identity(snapshot);
    snprintf(out->identity, sizeof out->identity, "%s", identity ? identity : "");
    shipping_head(snapshot, &out->head);
    return store->ops->end(snapshot, error);
}

/* Into an array of struct host_cursor, with the likeliest to be this store's first. */
static bool read_hosts(struct uplink *uplink, const char *identity, struct buf *out,
                       struct error *error) {
    struct pg_rows rows = pg_query(
        &uplink->pg,
        "SELECT key, epoch, batches, heard_us > now_us() - $3 AND backend IN"
        " (SELECT pid FROM pg_stat_activity WHERE pid != pg_backend_pid()), seen_event, seen_seq,"
        " last_run, last_episode, last_event, last_attachment"
        " FROM hosts WHERE identity = $1 ORDER BY key = $2 DESC, branch DESC",
        PG_TEXT(identity), PG_INT(uplink->host), PG_INT(RIVAL_SILENCE_US));
    while (pg_next(&rows)) {
        struct host_cursor host = {.key = pg_get_integer(&rows, 0),
                                   .epoch = pg_get_integer(&rows, 1),
                                   .batches = pg_get_integer(&rows, 2),
                                   .is_held = pg_get_integer(&rows, 3),
                                   .seen = {pg_get_integer(&rows, 4), pg_get_integer(&rows, 5)},
                                   .cursor = {pg_get_integer(&rows, 6), pg_get_integer(&rows, 7),
                                              pg_get_integer(&rows, 8), pg_get_integer(&rows, 9)}};
        buf_put(out, &host, sizeof host);
    }
    if (!pg_end(&uplink->pg, error)) {
        return false;
    }
    return buf_check(out, error);
}

static bool is_within(struct store_mark mark, struct store_mark bound) {
    return mark.run <= bound.run && mark.episode <= bound.episode && mark.event <= bound.event &&
           mark.attachment <= bound.attachment;
}

/* Whether all that the row has had came from this store's own past. */
static bool is_own(struct snapshot *snapshot, const struct store_head *head,
                   const struct host_cursor *host) {
    return is_within(host->cursor, head->last) &&
           shipping_has_passed(snapshot, host->epoch, host->seen);
}

/*
 * A snapshot of a running machine has its original's epoch, and shows only by batches that this
 * process has not sent. The store must record that, or it would pass for the original once it had
 * grown and been restarted.
 */
static bool check_epoch(struct uplink *uplink, const struct store_head *head,
                        const struct buf *hosts, struct error *error) {
    const struct host_cursor *rows = (const struct host_cursor *)hosts->data;
    for (size_t i = 0; i < hosts->size / sizeof *rows; i++) {
        if (rows[i].epoch == head->epoch && rows[i].batches > uplink->most_batches) {
            store_leave_epoch(uplink->options->store, head->epoch);
            return error_set(error, ERROR_BUSY, "a copy of this running daemon has shipped");
        }
    }
    return true;
}

/* `out->key` is 0 if no row is the store's own. */
static bool find_own(struct uplink *uplink, const struct local_store *local,
                     const struct buf *hosts, struct host_cursor *out, struct error *error) {
    struct store *store = uplink->options->store;
    const struct host_cursor *rows = (const struct host_cursor *)hosts->data;
    struct snapshot *snapshot = store->ops->begin(store, READER_FOR_METRICS);
    *out = (struct host_cursor){0};
    for (size_t i = 0; i < hosts->size / sizeof *rows && !out->key; i++) {
        if (is_own(snapshot, &local->head, &rows[i])) {
            *out = rows[i];
        }
    }
    return store->ops->end(snapshot, error);
}

/* Returns false. The note in the fleet is all that such a store ever writes there. */
static bool refuse(struct uplink *uplink, const struct local_store *local, const char *reason,
                   struct error *error) {
    pg_run(&uplink->pg,
           "UPDATE hosts SET conflict = 'on ' || $2 || ', ' || $3, conflict_us = now_us()"
           " WHERE identity = $1",
           PG_TEXT(local->identity), PG_TEXT(uplink->options->name), PG_TEXT(reason));
    pg_end(&uplink->pg, error);
    return error_set(error, ERROR_IN_USE,
                     "%s. Nothing was overwritten. To ship this file as a new store, beside what "
                     "the fleet has, start once with --ship-as-new",
                     reason);
}

static void add_host(struct uplink *uplink, const struct local_store *local, size_t branch,
                     struct host_cursor *out) {
    *out = (struct host_cursor){.epoch = local->head.epoch};
    out->key = pg_integer(&uplink->pg,
                          "INSERT INTO hosts (identity, branch, name, version, epoch)"
                          " VALUES ($1, $2, $3, '', $4) RETURNING key",
                          PG_TEXT(local->identity), PG_INT(branch), PG_TEXT(uplink->options->name),
                          PG_INT(out->epoch));
}

/* The row that this store may go on from, which is added if need be. */
static bool choose_host(struct uplink *uplink, const struct local_store *local,
                        const struct buf *hosts, struct host_cursor *out, struct error *error) {
    if (!check_epoch(uplink, &local->head, hosts, error) ||
        !find_own(uplink, local, hosts, out, error)) {
        return false;
    }
    if (out->key && (!out->is_held || out->epoch == local->head.epoch)) {
        return true;
    }
    const char *reason = DIVERGED;
    if (out->key) {
        if (!uplink->rival_batches) {
            uplink->rival_batches = out->batches;
        }
        if (out->batches < uplink->rival_batches + RIVAL_BATCHES) {
            return error_set(error, ERROR_BUSY,
                             "waiting to see whether another daemon is shipping this store");
        }
        reason = SHARED;
    }
    if (hosts->size && !uplink->options->as_new) {
        return refuse(uplink, local, reason, error);
    }
    if (hosts->size) {
        uplink_log(uplink, true, "shipping as a new store, since %s", reason);
    }
    add_host(uplink, local, hosts->size / sizeof *out, out);
    return pg_end(&uplink->pg, error);
}

/* Counting it as a batch makes any that is still on its way from an earlier connection fail. */
static void take_over(struct uplink *uplink, const struct local_store *local,
                      const struct host_cursor *host) {
    uplink->host = host->key;
    uplink->batches = host->batches + 1;
    uplink->most_batches = larger(uplink->most_batches, uplink->batches);
    uplink->rival_batches = 0;
    uplink->cursor = host->cursor;
    if (!pg_run(&uplink->pg,
                "UPDATE hosts SET epoch = $3, name = $4, version = $5, batches = batches + 1,"
                " backend = pg_backend_pid(), heard_us = now_us() WHERE key = $1 AND batches = $2",
                PG_INT(host->key), PG_INT(host->batches), PG_INT(local->head.epoch),
                PG_TEXT(uplink->options->name), PG_TEXT(SIMHEALTH_VERSION))) {
        pg_fail(&uplink->pg, ERROR_BUSY, "another batch from this store has just arrived");
    }
}

static void follow_fleets_runs(struct uplink *uplink) {
    struct pg_rows rows =
        pg_query(&uplink->pg,
                 "SELECT local_key, NOT is_behind, state, seq, closed_us, seen_flags, failure_world"
                 " FROM runs WHERE host = $1 AND (state != 2 OR is_behind) AND id IS NOT NULL",
                 PG_INT(uplink->host));
    struct followed_run *run = NULL;
    while (pg_next(&rows) && (run = uplink_follow(uplink, pg_get_integer(&rows, 0)))) {
        run->needs_look = true;
        run->is_complete = false;
        run->details = (struct run_version){.is_known = pg_get_integer(&rows, 1),
                                            .state = (enum run_state)pg_get_integer(&rows, 2),
                                            .seq = (uint64_t)pg_get_integer(&rows, 3),
                                            .closed_us = pg_get_integer(&rows, 4),
                                            .seen_flags = (uint32_t)pg_get_integer(&rows, 5),
                                            .failure_world = pg_get_integer(&rows, 6)};
        run->row = run->details;
    }
}

/* Taking back a close is the one change that logs no event, until the sender's first commit. */
static bool follow_reopened_runs(struct uplink *uplink, struct error *error) {
    struct store *store = uplink->options->store;
    struct snapshot *snapshot = store->ops->begin(store, READER_FOR_METRICS);
    int64_t key = 0;
    while ((key = shipping_next_run_in(snapshot, RUN_DISCONNECTED, key)) &&
           key <= uplink->cursor.run) {
        struct followed_run *run = uplink_follow(uplink, key);
        if (run) {
            run->needs_look = true;
            run->is_complete = false;
        }
    }
    store->ops->excuse(snapshot, &(struct run_row){0}, &(struct damage_row){0});
    return store->ops->end(snapshot, error);
}

/* All that a restored fleet has is still this store's past, so shipping can go on from there. */
static void notice_restored_fleet(struct uplink *uplink, const struct local_store *local) {
    if (is_within(local->head.shipped, uplink->cursor) &&
        is_within(uplink->confirmed, uplink->cursor)) {
        return;
    }
    uplink_log(uplink, true,
               "the fleet has less than was shipped to it, so it has been restored or is another "
               "one; shipping again what this store still has");
    store_note_shipped(uplink->options->store, uplink->cursor);
}

bool uplink_open(struct uplink *uplink, struct error *error) {
    const struct ship_options *options = uplink->options;
    struct local_store local;
    if (!pg_connect(&uplink->pg, options->uri, "--ship", error) ||
        !fleet_migrate(&uplink->pg, error) || !read_local(options->store, &local, error)) {
        return false;
    }
    struct buf hosts = {0};
    struct host_cursor host;
    bool has_host = read_hosts(uplink, local.identity, &hosts, error) &&
                    choose_host(uplink, &local, &hosts, &host, error);
    bool has_rows = hosts.size > 0;
    buf_free(&hosts);
    if (!has_host) {
        return false;
    }
    take_over(uplink, &local, &host);
    follow_fleets_runs(uplink);
    if (!pg_end(&uplink->pg, error) || !follow_reopened_runs(uplink, error)) {
        return false;
    }
    bool is_new_branch = has_rows && !host.batches;
    if (!is_new_branch) {
        notice_restored_fleet(uplink, &local);
    }
    uplink->confirmed = uplink->cursor;
    uplink->is_open = true;
    /* The first batch finds out which contents are still wanted. */
    uplink->is_settling = true;
    uplink->is_cut_short = true;
    uplink->wanted_count = 0;
    return true;
}
