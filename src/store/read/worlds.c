/* Reading a run's worlds as they are now, and the pair totals that they still add to. */
#include "store/read/read.h"

#include "store/sqlite/pair_table.h"
#include "store/sqlite/run_table.h"
#include "store/sqlite/tally_table.h"

struct world *decode_state(struct db *db, struct cursor state) {
    struct error error;
    struct world *world = world_decode(state.at, state.left, &error);
    if (!world) {
        db_fail_with(db, &error);
    }
    return world;
}

void read_tallies(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                  struct tally_block *out) {
    tally_block_load(db_of(snapshot), run, world, out);
}

struct world *read_world(struct snapshot *snapshot, const struct run_row *run, uint32_t world) {
    struct rows row = db_query(db_of(snapshot), "SELECT state FROM worlds WHERE key = ?",
                               DB_INT(world_key(run->key, world)));
    if (!rows_next(row)) {
        return NULL;
    }
    return decode_state(row.db, rows_blob(row, 0));
}

static void add_current_episodes(struct db *db, const struct run_row *run,
                                 struct pair_totals *totals) {
    struct rows rows = run_world_states(db, run);
    while (rows_next(rows)) {
        struct world *world = decode_state(db, rows_blob(rows, 0));
        if (!world) {
            return;
        }
        struct flagged_pair pairs[WORLD_FLAGGED_PAIRS];
        struct world_summary summary = world_summarize(world);
        pairs_add_episode(totals, &summary, pairs, world_flagged_pairs(world, pairs));
        world_free(world);
    }
}

struct buf read_pairs(struct snapshot *snapshot, const struct run_row *run) {
    struct db *db = db_of(snapshot);
    struct pair_totals totals = {0};
    pairs_load(db, run->key, &totals);
    /* Closing a run ends its episodes, so the stored totals have them already. */
    if (run->state != RUN_CLOSED) {
        add_current_episodes(db, run, &totals);
    }
    if (totals.rows.failed) {
        db_no_memory(db);
    }
    table_free(&totals.row_at);
    return totals.rows;
}
