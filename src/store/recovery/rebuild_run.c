/*
 * Making up one run's totals from its episodes and worlds. They then count only what is stored, so
 * they may be too low. A run that cannot go on exactly where it was is closed.
 */
#include "store/recovery/salvage.h"

#include "store/tables/run_table.h"
#include "store/tables/tally_table.h"
#include "store/tables/trend_table.h"

struct rebuild {
    struct db *db;
    struct run_row run;
    bool lost_totals;
    struct table lost_blocks; /* of tallies, by their numbers */
    struct tally_changes tallies;
};

static void note_loss(struct rebuild *rebuild, const char *table, int64_t rows) {
    db_run(rebuild->db, "DELETE FROM losses WHERE (name, first_run, last_run) = (?1, ?2, ?2)",
           DB_TEXT(table), DB_INT(rebuild->run.key));
    db_run(rebuild->db, "INSERT INTO losses VALUES (?1, ?2, ?2, ?3)", DB_TEXT(table),
           DB_INT(rebuild->run.key), DB_INT(rows));
}

static void add_to_totals(struct run_row *run, const struct world_summary *episode, int64_t id) {
    run->totals.frames += episode->frames;
    run->seen_flags |= episode->seen_flags;
    run->worst_status = larger(run->worst_status, episode->worst_status);
    run->episode_counts[episode->worst_status] += id != 0;
    for (uint32_t left = episode->seen_flags; left; left &= left - 1) {
        run->flag_counts[__builtin_ctz(left)]++;
    }
    if (run->failure_world < 0 && episode->worst_status == STATUS_INVALID) {
        run->failure_world = episode->world;
        run->failure_episode = (int64_t)episode->episode;
        run->failure_id = id;
    }
}

static void add_to_tally(struct rebuild *rebuild, const struct world_summary *episode, int64_t id) {
    struct run_row ignored = rebuild->run;
    struct tally *tally =
        tally_change(rebuild->db, &rebuild->run, &rebuild->tallies, episode->world);
    if (!tally) {
        return;
    }
    tally_note_worst(&ignored, tally, episode);
    if (id) {
        tally->ended_episodes++;
        tally->failed_episodes += episode->worst_status == STATUS_INVALID;
    } else {
        tally->status = episode->status;
        tally->worst_status = episode->worst_status;
        tally->seen_flags = episode->seen_flags;
    }
}

/* `rows` have a state, and an id, which is 0 for a world's current episode. */
static void add_states(struct rebuild *rebuild, struct rows rows) {
    while (rows_next(rows)) {
        struct error error;
        struct cursor state = rows_blob(rows, 0);
        struct world *world = world_decode(state.at, state.left, &error);
        if (!world) {
            db_fail_with(rebuild->db, &error);
            return;
        }
        struct world_summary episode = world_summarize(world);
        world_free(world);
        if (rebuild->lost_totals) {
            add_to_totals(&rebuild->run, &episode, rows_integer(rows, 1));
        }
        if (table_get(&rebuild->lost_blocks, episode.world / TALLY_BLOCK_WORLDS) != TABLE_NONE &&
            episode.world < rebuild->run.worlds) {
            add_to_tally(rebuild, &episode, rows_integer(rows, 1));
        }
    }
}

static void add_stored_states(struct rebuild *rebuild) {
    int64_t key = rebuild->run.key;
    add_states(rebuild, db_query(rebuild->db,
                                 "SELECT state, id FROM marks m CROSS JOIN episodes e"
                                 " WHERE (m.run, kind) = (?1, 1) AND e.run = ?1"
                                 " AND id BETWEEN word * 64 AND word * 64 + 63",
                                 DB_INT(key)));
    add_states(rebuild,
               db_query(rebuild->db, "SELECT state, 0 FROM worlds WHERE key >= ? AND key < ?",
                        DB_INT(world_key(key, 0)), DB_INT(world_key(key + 1, 0))));
    tally_save(rebuild->db, &rebuild->run, &rebuild->tallies);
}

static void find_lost_blocks(struct rebuild *rebuild) {
    int64_t first = world_key(rebuild->run.key, 0);
    struct rows rows =
        db_query(rebuild->db,
                 "SELECT DISTINCT (key - ?1) / ?3 FROM worlds w WHERE key >= ?1"
                 " AND key < ?2 AND key / ?3 * ?3 NOT IN (SELECT key FROM tallies)",
                 DB_INT(first), DB_INT(first + JUDGE_MAX_WORLDS), DB_INT(TALLY_BLOCK_WORLDS));
    while (rows_next(rows)) {
        if (!table_put(&rebuild->lost_blocks, (uint64_t)rows_integer(rows, 0), 0)) {
            db_no_memory(rebuild->db);
        }
    }
}

/* Counts the worlds by status again, and returns how many have a tally but no state. */
static int64_t recount_worlds(struct db *db, struct run_row *run) {
    int64_t lost = 0;
    struct tally_block block;
    memset(run->world_counts, 0, sizeof run->world_counts);
    for (uint32_t first = 0; first < run->worlds; first += TALLY_BLOCK_WORLDS) {
        tally_block_load(db, run, first, &block);
        for (uint32_t i = 0; i < block.count; i++) {
            run->world_counts[block.tallies[i].shown_status]++;
            if (block.tallies[i].ever_status != STATUS_UNKNOWN) {
                lost += !db_integer(db, "SELECT 1 FROM worlds WHERE key = ?",
                                    DB_INT(world_key(run->key, first + i)));
            }
        }
    }
    return lost;
}

/* The trend counts every episode, even those whose rows were pruned. */
static void count_from_trend(struct db *db, struct run_row *run) {
    struct trend trend;
    struct trend_bucket all = {0};
    trend_load(db, run->key, &trend);
    for (uint32_t i = 0; i < trend.count; i++) {
        trend_bucket_merge(&all, &trend.buckets[i]);
    }
    if (trend.count) {
        run->episode_counts[STATUS_OK] = all.episodes - all.flagged;
        run->episode_counts[STATUS_DEGRADED] = all.flagged - all.failed;
        run->episode_counts[STATUS_INVALID] = all.failed;
    }
    run->active_us = larger(run->active_us, all.ended_us);
}

static void load_or_start(struct rebuild *rebuild, int64_t key) {
    struct db *db = rebuild->db;
    rebuild->lost_totals = !run_load(db, key, &rebuild->run);
    if (rebuild->lost_totals) {
        rebuild->run = (struct run_row){
            .key = key,
            .worlds =
                (uint32_t)db_integer(db, "SELECT worlds FROM runs WHERE key = ?", DB_INT(key)),
            .active_us = db_integer(db, "SELECT opened_us FROM runs WHERE key = ?", DB_INT(key)),
            .failure_world = -1};
    }
}

void rebuild_run(struct db *db, int64_t key) {
    struct rebuild rebuild = {.db = db};
    struct run_row *run = &rebuild.run;
    load_or_start(&rebuild, key);
    find_lost_blocks(&rebuild);
    bool is_changed = rebuild.lost_totals || rebuild.lost_blocks.count;
    if (is_changed) {
        add_stored_states(&rebuild);
    }
    if (rebuild.lost_totals) {
        count_from_trend(db, run);
        note_loss(&rebuild, "progress", 1);
    }
    if (rebuild.lost_blocks.count) {
        note_loss(&rebuild, "tallies", rebuild.lost_blocks.count);
    }
    int64_t lost_worlds = recount_worlds(db, run);
    if (lost_worlds) {
        note_loss(&rebuild, "worlds", lost_worlds);
    }
    if (is_changed || lost_worlds ||
        db_integer(db, "SELECT 1 FROM lost_runs WHERE run = ?", DB_INT(key)) ||
        db_integer(db, "SELECT count(*) <= max(number) FROM parts WHERE run = ?", DB_INT(key))) {
        run->closed_us = run->state == RUN_CLOSED ? run->closed_us : run->active_us;
        run->state = RUN_CLOSED;
        run_save(db, run);
    }
    table_free(&rebuild.lost_blocks);
    tally_changes_free(&rebuild.tallies);
}
