/*
 * Moves 0.1.0's episodes into the table that migration 0002 made, and fills the new columns from
 * each state. Old rows are deleted as they are copied, so the file hardly grows, and those that are
 * left say where to go on after a kill.
 */
#include "store/tables/episode_table.h"
#include "store/upgrade/migrate.h"

#include <inttypes.h>
#include <math.h>

/* One transaction moves about this much, which keeps the write-ahead log short. */
#define BATCH_BYTES (2 << 20)
/* A row's columns and index entries, beside its state. */
#define ROW_BYTES 64
/* Progress is logged this many times. */
#define REPORTS 20

struct conversion {
    int64_t moved;
    int64_t unreadable;
};

/* `row` has the episode's id, seen flags and state. */
static void copy_episode(struct conversion *conversion, struct rows row) {
    /* If the state cannot be decoded, only the status is known: 0.1.0 took it from the flags. */
    struct world_summary summary = {.worst_status = flags_status((uint32_t)rows_integer(row, 1)),
                                    .peak_penetration_m = NAN,
                                    .failure_flag = FLAG_COUNT,
                                    .failure_a = PART_NONE,
                                    .failure_b = PART_NONE};
    struct cursor state = rows_blob(row, 2);
    struct error error;
    struct world *world = world_decode(state.at, state.left, &error);
    if (world) {
        summary = world_summarize(world);
        world_free(world);
    } else if (error.code == ERROR_NO_MEMORY) {
        db_no_memory(row.db);
    } else {
        conversion->unreadable++;
    }
    db_run(row.db,
           "INSERT OR FAIL INTO episodes SELECT id, run, world, episode, seen_flags, ended_us,"
           " ended_by, last_event, ?, ?, ?, ?, ?, state FROM episodes_0001 WHERE id = ?",
           EPISODE_OUTCOME(&summary), DB_INT(rows_integer(row, 0)));
    conversion->moved++;
}

static void move_batch(struct conversion *conversion, struct db *db) {
    struct rows rows = db_query(db, "SELECT id, seen_flags, state FROM episodes_0001 ORDER BY id");
    int64_t id = 0;
    size_t bytes = 0;
    while (bytes < BATCH_BYTES && rows_next(rows)) {
        id = rows_integer(rows, 0);
        bytes += rows_blob(rows, 2).left + ROW_BYTES;
        copy_episode(conversion, rows);
    }
    if (bytes == 0) {
        db_fail(db, ERROR_CORRUPT, "the file is corrupt (episodes are missing)");
    }
    db_reset(db);
    db_run(db, "DELETE FROM episodes_0001 WHERE id <= ?", DB_INT(id));
}

void convert_episodes(struct db *db, const struct store_options *options) {
    if (!db_integer(db, "SELECT 1 FROM sqlite_schema WHERE name = 'episodes_0001'")) {
        return;
    }
    struct conversion conversion = {0};
    int64_t total = db_integer(db, "SELECT count(*) FROM episodes_0001");
    int64_t report_at = 0;
    while (conversion.moved < total && !db->error.code) {
        if (conversion.moved >= report_at) {
            store_warn(options,
                       "upgrading the store: %" PRId64 " of %" PRId64 " episodes converted",
                       conversion.moved, total);
            report_at = conversion.moved + total / REPORTS;
        }
        move_batch(&conversion, db);
        if (conversion.moved < total) {
            db_exec(db, "COMMIT; BEGIN");
        }
    }
    db_exec(db, "DROP TABLE episodes_0001");
    if (total > 0 && !db->error.code) {
        store_warn(options,
                   "upgrading the store: all %" PRId64 " episodes converted, %" PRId64
                   " of them with a state that cannot be read",
                   total, conversion.unreadable);
    }
}
