#include "store/tables/episode_table.h"

/* A part's number has 24 bits, and one more is added so that PART_NONE becomes 0. */
#define PART_BITS 25
#define PART_MASK ((1U << PART_BITS) - 1)
#define ROW_BYTES 80
#define EVENT_BYTES 50

int64_t failure_kind(enum flag flag, uint32_t a, uint32_t b) {
    /* FLAG_COUNT stands for no flag, but grows from release to release. */
    int64_t number = flag == FLAG_COUNT ? FLAG_CAPACITY : flag;
    int64_t one = (a + 1) & PART_MASK;
    int64_t other = (b + 1) & PART_MASK;
    return (number + 1) << 2 * PART_BITS | smaller(one, other) << PART_BITS | larger(one, other);
}

int64_t episode_kind(const struct world_summary *episode) {
    if (episode->worst_status != STATUS_INVALID) {
        return KIND_NEVER_FAILED;
    }
    return failure_kind(episode->failure_flag, episode->failure_a, episode->failure_b);
}

bool episode_load(struct db *db, int64_t id, struct stored_episode *out) {
    struct rows row =
        db_query(db,
                 "SELECT run, ended_us, last_event, length(state), world, episode, status,"
                 " seen_flags, coalesce(failure_flag, ?), coalesce(failure_a, -1),"
                 " coalesce(failure_b, -1), ended_by FROM episodes WHERE id = ?",
                 DB_INT(FLAG_COUNT), DB_INT(id));
    if (!rows_next(row)) {
        return false;
    }
    *out = (struct stored_episode){
        .id = id,
        .run = rows_integer(row, 0),
        .ended_us = rows_integer(row, 1),
        .ended_by = (uint64_t)rows_integer(row, 11) % ENDED_BY_COUNT,
        .last_event = rows_integer(row, 2),
        .state_bytes = rows_integer(row, 3),
        .summary = {.world = (uint32_t)rows_integer(row, 4),
                    .episode = (uint64_t)rows_integer(row, 5),
                    .worst_status = (uint64_t)rows_integer(row, 6) % STATUS_COUNT,
                    .seen_flags = (uint32_t)rows_integer(row, 7),
                    .failure_flag = (uint64_t)rows_integer(row, 8) % (FLAG_CAPACITY + 1),
                    .failure_a = (uint32_t)rows_integer(row, 9),
                    .failure_b = (uint32_t)rows_integer(row, 10)}};
    rows_finish(row);
    return true;
}

int64_t episode_bytes(const struct stored_episode *episode) {
    int64_t events = __builtin_popcount(episode->summary.seen_flags);
    return episode->state_bytes + ROW_BYTES + events * EVENT_BYTES;
}

void episodes_repack(struct db *db, const int64_t *ids, size_t count) {
    db_reset(db);
    db_run(db, "CREATE TEMP TABLE IF NOT EXISTS moved AS SELECT * FROM episodes WHERE false");
    for (size_t i = 0; i < count; i++) {
        db_run(db, "INSERT INTO moved SELECT * FROM episodes WHERE id = ?", DB_INT(ids[i]));
        db_run(db, "DELETE FROM episodes WHERE id = ?", DB_INT(ids[i]));
    }
    db_run(db, "INSERT OR FAIL INTO episodes SELECT * FROM moved ORDER BY rowid");
    db_run(db, "DELETE FROM moved");
}
