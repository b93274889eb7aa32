#include "store/tables/run_table.h"

#include <assert.h>
#include <stdio.h>

/* Their number comes first, and zeros at the end are left out, so unused flags take no room. */
static void put_counts(struct buf *out, const uint64_t *counts, size_t count) {
    while (count > 0 && counts[count - 1] == 0) {
        count--;
    }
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

bool run_decode_counts(struct cursor counts, struct run_row *out) {
    read_counts(&counts, out->world_counts, STATUS_COUNT);
    read_counts(&counts, out->episode_counts, STATUS_COUNT);
    read_counts(&counts, out->flag_counts, FLAG_CAPACITY);
    return !counts.failed && counts.left == 0;
}

bool run_load(struct db *db, int64_t key, struct run_row *out) {
    *out = (struct run_row){0};
    struct rows row = db_query(
        db,
        "SELECT id, worlds, state, seq, frames, contacts, active_us, closed_us, worst_status,"
        " seen_flags, counts, failure_world, failure_episode, failure_id, attachment_bytes,"
        " failure_us FROM runs JOIN progress ON run = key WHERE key = ?",
        DB_INT(key));
    if (!rows_next(row)) {
        return false;
    }
    *out = (struct run_row){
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
        .failure_us = rows_integer(row, 15),
    };
    const char *id = rows_text(row, 0);
    if (!id || !run_decode_counts(rows_blob(row, 10), out) || out->state > RUN_CLOSED ||
        out->worst_status >= STATUS_COUNT || out->worlds > JUDGE_MAX_WORLDS) {
        *out = (struct run_row){.key = key,
                                .worlds = 1,
                                .state = RUN_DISCONNECTED,
                                .active_us = out->active_us,
                                .world_counts[STATUS_UNKNOWN] = 1,
                                .failure_world = -1,
                                .is_unreadable = true};
    }
    snprintf(out->id, sizeof out->id, "%s", id ? id : "");
    return true;
}

bool run_find(struct db *db, const char *id, struct run_row *out) {
    return run_load(db, db_integer(db, "SELECT key FROM runs WHERE id = ?", DB_TEXT(id)), out);
}

void run_expect_readable(struct db *db, const struct run_row *run) {
    if (run->is_unreadable) {
        db_fail(db, ERROR_CORRUPT, RUN_UNREADABLE);
    }
}

void run_save(struct db *db, const struct run_row *run) {
    assert(run->key || db->error.code);
    run_expect_readable(db, run);
    struct buf counts = {0};
    put_counts(&counts, run->world_counts, STATUS_COUNT);
    put_counts(&counts, run->episode_counts, STATUS_COUNT);
    put_counts(&counts, run->flag_counts, FLAG_CAPACITY);
    if (counts.failed) {
        db_no_memory(db);
    }
    db_run(db, "REPLACE INTO progress VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           DB_INT(run->key), DB_INT(run->state), DB_INT(run->seq), DB_INT(run->totals.frames),
           DB_INT(run->totals.contacts), DB_INT(run->active_us), DB_INT(run->closed_us),
           DB_INT(run->worst_status), DB_INT(run->seen_flags), DB_BLOB(counts.data, counts.size),
           DB_INT(run->failure_world), DB_INT(run->failure_episode), DB_INT(run->failure_id),
           DB_INT(run->attachment_bytes), DB_INT(run->failure_us));
    buf_free(&counts);
}

bool run_load_opening(struct db *db, int64_t key, struct opening_row *out) {
    struct rows row =
        db_query(db,
                 "SELECT r.name, engine, stream, policy, dt_s, opened_us, g.id, r.owner"
                 " FROM runs r JOIN groups g ON g.key = group_key WHERE r.key = ?",
                 DB_INT(key));
    if (!rows_next(row) || !rows_text(row, 3)) {
        db_fail(db, ERROR_CORRUPT, "a run's policy or group is missing");
        return false;
    }
    *out = (struct opening_row){.name = rows_text(row, 0),
                                .engine = rows_text(row, 1),
                                .stream = rows_text(row, 2),
                                .policy = rows_text(row, 3),
                                .dt_s = rows_real(row, 4),
                                .opened_us = rows_integer(row, 5),
                                .group = rows_text(row, 6),
                                .owner = rows_text(row, 7)};
    return true;
}

bool run_is_pinned(struct db *db, int64_t key) {
    return db_integer(db, "SELECT 1 FROM pins WHERE run = ?", DB_INT(key));
}

bool run_may_go_on(struct db *db, const struct run_row *run) {
    return run->state != RUN_CLOSED ||
           db_integer(db, "SELECT 1 FROM reopenable WHERE run = ?", DB_INT(run->key));
}

struct rows run_world_states(struct db *db, const struct run_row *run) {
    return db_query(db, "SELECT state FROM worlds WHERE key >= ? AND key < ?",
                    DB_INT(world_key(run->key, 0)), DB_INT(world_key(run->key, run->worlds)));
}
