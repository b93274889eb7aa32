#include "store/run.h"

#include <stdio.h>

const char *const run_state_names[RUN_STATE_COUNT] = {"live", "disconnected", "closed", "stale"};

/* With their number first, so that a later release can add a flag. */
static void put_counts(struct buf *out, const uint64_t *counts, size_t count) {
    buf_put_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        buf_put_varint(out, counts[i]);
    }
}

static void read_counts(struct cursor *in, uint64_t *counts, size_t capacity) {
    uint64_t count = cursor_varint(in);
    in->failed |= count > capacity;
    for (size_t i = 0; i < count && !in->failed; i++) {
        counts[i] = cursor_varint(in);
    }
}

bool run_load(struct db *db, int64_t key, struct run *out) {
    *out = (struct run){0};
    struct rows row = db_query(
        db,
        "SELECT id, worlds, state, seq, frames, contacts, active_us, closed_us, worst_status,"
        " seen_flags, counts, failure_world, failure_episode, failure_id, attachment_bytes"
        " FROM runs JOIN progress ON run = key WHERE key = ?",
        DB_INT(key));
    if (!rows_next(row)) {
        return false;
    }
    *out = (struct run){
        .key = key,
        .worlds = (uint32_t)rows_integer(row, 1),
        .state = (enum run_state)rows_integer(row, 2),
        .seq = (uint64_t)rows_integer(row, 3),
        .totals = {(uint64_t)rows_integer(row, 4), (uint64_t)rows_integer(row, 5)},
        .active_us = rows_integer(row, 6),
        .closed_us = rows_integer(row, 7),
        .worst_status = (enum status)rows_integer(row, 8),
        .seen_flags = (uint32_t)rows_integer(row, 9),
        .failure_world = rows_integer(row, 11),
        .failure_episode = rows_integer(row, 12),
        .failure_id = rows_integer(row, 13),
        .attachment_bytes = (uint64_t)rows_integer(row, 14),
    };
    const char *id = rows_text(row, 0);
    struct cursor counts = rows_blob(row, 10);
    read_counts(&counts, out->world_counts, STATUS_COUNT);
    read_counts(&counts, out->episode_counts, STATUS_COUNT);
    read_counts(&counts, out->flag_counts, FLAG_COUNT);
    if (!id || counts.failed || out->state > RUN_CLOSED || out->worst_status >= STATUS_COUNT ||
        out->worlds > JUDGE_MAX_WORLDS) {
        *out = (struct run){0};
        return db_fail(db, ERROR_CORRUPT, "a run's totals are corrupt");
    }
    snprintf(out->id, sizeof out->id, "%s", id);
    return true;
}

bool run_find(struct db *db, const char *id, struct run *out) {
    return run_load(db, db_integer(db, "SELECT key FROM runs WHERE id = ?", DB_TEXT(id)), out);
}

bool run_require(struct db *db, const char *id_or_name, struct run *out) {
    if (run_find(db, id_or_name, out)) {
        return true;
    }
    int64_t key = db_integer(db, "SELECT max(key) FROM runs WHERE name = ?", DB_TEXT(id_or_name));
    return run_load(db, key, out) ||
           db_fail(db, ERROR_NOT_FOUND, "no run has the id or name \"%s\"", id_or_name);
}

void run_save(struct db *db, const struct run *run) {
    struct buf counts = {0};
    put_counts(&counts, run->world_counts, STATUS_COUNT);
    put_counts(&counts, run->episode_counts, STATUS_COUNT);
    put_counts(&counts, run->flag_counts, FLAG_COUNT);
    if (counts.failed) {
        db_no_memory(db);
    }
    db_run(db, "REPLACE INTO progress VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           DB_INT(run->key), DB_INT(run->state), DB_INT(run->seq), DB_INT(run->totals.frames),
           DB_INT(run->totals.contacts), DB_INT(run->active_us), DB_INT(run->closed_us),
           DB_INT(run->worst_status), DB_INT(run->seen_flags), DB_BLOB(counts.data, counts.size),
           DB_INT(run->failure_world), DB_INT(run->failure_episode), DB_INT(run->failure_id),
           DB_INT(run->attachment_bytes));
    buf_free(&counts);
}

int run_state_now(const struct run *run, int64_t now_us) {
    bool silent = run->active_us < now_us - RUN_STALE_AFTER_US;
    return run->state == RUN_LIVE && silent ? RUN_STALE : (int)run->state;
}

uint64_t run_ended_episodes(const struct run *run) {
    uint64_t count = 0;
    for (int status = 0; status < STATUS_COUNT; status++) {
        count += run->episode_counts[status];
    }
    return count;
}

struct policy *run_load_policy(struct db *db, int64_t key) {
    struct rows row = db_query(db, "SELECT policy FROM runs WHERE key = ?", DB_INT(key));
    const char *text = rows_next(row) ? rows_text(row, 0) : NULL;
    struct error error;
    struct policy *policy = policy_from_text(text ? text : "", NULL, &error);
    if (!policy) {
        db_fail_with(db, &error);
    }
    return policy;
}
