/* Adding up the flagged pairs of some runs, from their totals and the episodes still going. */
#include "store/read/read.h"

#include "store/read/pair_merge.h"
#include "store/tables/run_table.h"

/* Returns how many of the run's worlds are in an episode that has had a frame. */
static uint64_t add_current_episodes(struct db *db, const struct run_row *run,
                                     struct pair_totals *totals) {
    uint64_t count = 0;
    struct rows rows = run_world_states(db, run);
    while (rows_next(rows)) {
        struct world *world = decode_state(db, rows_blob(rows, 0));
        if (!world) {
            break;
        }
        struct flagged_pair pairs[WORLD_FLAGGED_PAIRS];
        struct world_summary summary = world_summarize(world);
        pairs_add_episode(totals, &summary, pairs, world_flagged_pairs(world, pairs));
        count += summary.frames > 0;
        world_free(world);
    }
    return count;
}

static uint64_t own_pairs(struct snapshot *snapshot, const struct run_row *run,
                          struct pair_totals *out) {
    struct db *db = db_of(snapshot);
    pairs_load(db, run->key, out);
    /* Closing a run ends its episodes, so the stored totals have them already. */
    if (run->state == RUN_CLOSED) {
        return run_ended_episodes(run);
    }
    return run_ended_episodes(run) + add_current_episodes(db, run, out);
}

struct buf read_pairs(struct snapshot *snapshot, struct run_list runs, uint64_t *episodes) {
    return pairs_merge(&(struct pair_reads){own_pairs, read_part_name}, snapshot, runs, episodes);
}
