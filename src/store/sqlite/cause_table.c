#include "store/sqlite/cause_table.h"

struct cause {
    int64_t kind;
    int64_t episodes;
    struct stored_episode first;
    struct stored_episode last;
};

void causes_add(struct cause_changes *changes, int64_t kind, const struct stored_episode *episode) {
    if (kind == KIND_NEVER_FAILED || changes->rows.failed) {
        return;
    }
    uint32_t at = table_get(&changes->row_at, (uint64_t)kind);
    if (at != TABLE_NONE) {
        struct cause *cause = (struct cause *)changes->rows.data + at;
        cause->episodes++;
        cause->last = *episode;
        return;
    }
    buf_put(&changes->rows, &(struct cause){kind, 1, *episode, *episode}, sizeof(struct cause));
    changes->rows.failed |= !table_put(&changes->row_at, (uint64_t)kind, changes->row_at.count);
}

static void save(struct db *db, int64_t run, const struct cause *cause) {
    const struct world_summary *first = &cause->first.summary;
    const struct world_summary *last = &cause->last.summary;
    bool is_one = cause->kind != KIND_OTHER_FAILURES;
    db_run(db,
           "INSERT INTO causes VALUES (?, ?, ?, ?, ?, ?6, ?, ?, ?, ?10, ?11, ?12) ON CONFLICT DO"
           " UPDATE SET episodes = episodes + ?6, last_us = ?10, last_world = ?11,"
           " last_episode = ?12",
           DB_INT(run), DB_INT(cause->kind),
           DB_INT_IF(is_one && first->failure_flag != FLAG_COUNT, first->failure_flag),
           DB_INT_IF(is_one && first->failure_a != PART_NONE, first->failure_a),
           DB_INT_IF(is_one && first->failure_b != PART_NONE, first->failure_b),
           DB_INT(cause->episodes), DB_INT(cause->first.ended_us), DB_INT(first->world),
           DB_INT(first->episode), DB_INT(cause->last.ended_us), DB_INT(last->world),
           DB_INT(last->episode));
}

void causes_save(struct db *db, int64_t run, struct cause_changes *changes) {
    if (changes->rows.failed) {
        db_no_memory(db);
    }
    for (size_t at = 0; at < changes->rows.size / sizeof(struct cause); at++) {
        save(db, run, (struct cause *)changes->rows.data + at);
    }
    table_free(&changes->row_at);
    buf_free(&changes->rows);
}

void causes_take_back(struct db *db, int64_t run, int64_t kind) {
    db_run(db, "UPDATE causes SET episodes = episodes - 1 WHERE (run, kind) = (?, ?)", DB_INT(run),
           DB_INT(kind));
    db_run(db, "DELETE FROM causes WHERE (run, kind, episodes) = (?, ?, 0)", DB_INT(run),
           DB_INT(kind));
}
