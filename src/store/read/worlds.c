/* Reading a run's worlds as they are now. */
#include "store/read/read.h"

#include "store/tables/run_table.h"
#include "store/tables/tally_table.h"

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
