/* Adding up the flagged pairs of some runs, from their totals and the episodes still going. */
#include "store/read/read.h"

#include "store/tables/pair_table.h"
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

/* Runs number their parts as they meet them, so a pair is known by its names. */
struct part_names {
    struct table number_by_hash;
    struct table number_by_part; /* of the run at hand */
};

static uint32_t name_number(struct snapshot *snapshot, const struct run_row *run, uint32_t part,
                            struct part_names *names) {
    uint32_t number = table_get(&names->number_by_part, part);
    if (number != TABLE_NONE) {
        return number;
    }
    const char *name = read_part_name(snapshot, run, part);
    uint64_t hash = name ? hash_bytes(name, strlen(name)) : 0;
    number = table_get(&names->number_by_hash, hash);
    if (number == TABLE_NONE) {
        number = names->number_by_hash.count;
    }
    if (!table_put(&names->number_by_hash, hash, number) ||
        !table_put(&names->number_by_part, part, number)) {
        db_no_memory(db_of(snapshot));
    }
    return number;
}

struct buf read_pairs(struct snapshot *snapshot, struct run_list runs, uint64_t *episodes) {
    struct db *db = db_of(snapshot);
    struct pair_totals all = {0};
    struct part_names names = {0};
    *episodes = 0;
    for (const struct run_row *run = runs.rows; run < runs.rows + runs.count; run++) {
        struct pair_totals own = {0};
        pairs_load(db, run->key, &own);
        *episodes += run_ended_episodes(run);
        /* Closing a run ends its episodes, so the stored totals have them already. */
        if (run->state != RUN_CLOSED) {
            *episodes += add_current_episodes(db, run, &own);
        }
        table_clear(&names.number_by_part);
        for (uint32_t at = 0; at < own.row_at.count; at++) {
            struct pair_row *row = (struct pair_row *)own.rows.data + at;
            uint64_t key = unordered_key(row->pair.a, row->pair.b);
            if (runs.count > 1) {
                uint32_t a = name_number(snapshot, run, row->pair.a, &names);
                key = unordered_key(a, name_number(snapshot, run, row->pair.b, &names));
            }
            row->run = run;
            pairs_add(&all, key, row);
        }
        all.rows.failed |= own.rows.failed;
        pairs_free(&own);
    }
    if (all.rows.failed) {
        db_no_memory(db);
    }
    table_free(&names.number_by_hash);
    table_free(&names.number_by_part);
    table_free(&all.row_at);
    return all.rows;
}
