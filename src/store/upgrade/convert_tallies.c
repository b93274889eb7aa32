/*
 * Before schema 3, a world that had had no frame since its reset counted as UNKNOWN. This gives
 * such a world's tally the statuses of its last episode, and mends its run's counts.
 */
#include "store/read/read.h"
#include "store/tables/run_table.h"
#include "store/tables/tally_table.h"
#include "store/upgrade/migrate.h"

/* Only its two statuses are set for certain. */
static struct world_summary last_episode(struct db *db, const struct run_row *run, uint32_t world,
                                         const struct tally *tally) {
    /* All that can be said of an episode that was pruned, or cannot be read. */
    struct world_summary last = {.status = tally->ever_status, .worst_status = tally->ever_status};
    if (tally->ever_status == STATUS_OK) {
        return last;
    }
    struct error error;
    struct cursor state =
        db_blob(db, "SELECT state FROM worlds WHERE key = ?", DB_INT(world_key(run->key, world)));
    struct world *current = world_decode(state.at, state.left, &error);
    if (!current) {
        return last;
    }
    uint64_t number = world_summarize(current).episode;
    world_free(current);
    if (tally->after_last_failure != number) {
        last.status = last.worst_status = STATUS_DEGRADED;
    }
    state = db_blob(db, "SELECT state FROM episodes WHERE id = ?",
                    DB_INT(find_episode_id(db, run->key, world, (int64_t)number - 1)));
    struct world *ended = world_decode(state.at, state.left, &error);
    if (ended) {
        last = world_summarize(ended);
        world_free(ended);
    }
    return last;
}

static void convert_block(struct db *db, struct run_row *run, uint32_t first) {
    struct tally_block block;
    struct tally_changes changes = {0};
    tally_block_load(db, run, first, &block);
    for (uint32_t i = 0; i < block.count; i++) {
        if (block.tallies[i].status != STATUS_UNKNOWN || !block.tallies[i].ended_episodes) {
            continue;
        }
        struct tally *tally = tally_change(db, run, &changes, first + i);
        if (tally) {
            struct world_summary last = last_episode(db, run, first + i, tally);
            tally_show(run, tally, &last);
        }
    }
    tally_save(db, run, &changes);
    tally_changes_free(&changes);
}

void convert_tallies(struct db *db) {
    struct run_row run = {0};
    while (run_load(db, db_integer(db, "SELECT run FROM progress WHERE run > ?", DB_INT(run.key)),
                    &run)) {
        if (!run.world_counts[STATUS_UNKNOWN] || !run_ended_episodes(&run)) {
            continue;
        }
        for (uint32_t first = 0; first < run.worlds; first += TALLY_BLOCK_WORLDS) {
            convert_block(db, &run, first);
        }
        run_save(db, &run);
    }
    db_reset(db);
}
