#include "store/write/close_run.h"

#include "base/clock.h"
#include "store/read/read.h"
#include "store/tables/cause_table.h"
#include "store/tables/pair_table.h"
#include "store/tables/run_table.h"
#include "store/tables/tally_table.h"
#include "store/upkeep/delete_run.h"
#include "store/write/commit.h"
#include "store/write/keeper.h"

#include <stdio.h>

static void visit_open_episodes(struct db *db, const struct run_row *run, void *context,
                                void (*visit)(void *, const struct world *)) {
    struct rows rows = run_world_states(db, run);
    while (rows_next(rows)) {
        struct cursor state = rows_blob(rows, 0);
        struct error error;
        struct world *world = world_decode(state.at, state.left, &error);
        if (!world) {
            db_fail_with(db, &error);
        } else if (world_summarize(world).world >= run->worlds) {
            db_fail(db, ERROR_CORRUPT, "a world's state is not one of its run's");
        } else if (world_summarize(world).frames > 0) {
            visit(context, world);
        }
        world_free(world);
    }
}

static void end_episode(void *journal, const struct world *world) {
    store_journal_episode(journal, world, ENDED_BY_CLOSE, clock_wall_us());
}

/* The batch records only the run's new state, and then the end of each episode. */
static bool fill_batch(struct db *db, const struct run_row *seen, const char *by,
                       struct store_journal *journal, struct store_batch *batch,
                       struct error *error) {
    struct run_row run;
    if (run_load(db, seen->key, &run) &&
        (run.state == RUN_LIVE || run.seq != seen->seq || run.active_us != seen->active_us)) {
        run_refuse_live(run.id, &db->error);
    }
    if (run.state == RUN_DISCONNECTED) {
        struct store_progress progress = {.state = RUN_CLOSED};
        snprintf(progress.by, sizeof progress.by, "%s", by);
        if (!store_batch_add(batch, journal, NULL, &progress, error)) {
            db_no_memory(db);
        }
        visit_open_episodes(db, &run, journal, end_episode);
        buf_put(&batch->records, journal->records.data, journal->records.size);
    }
    if (journal->records.failed || batch->records.failed) {
        db_no_memory(db);
    }
    buf_free(&journal->records);
    return db_end(db, error);
}

bool close_run(struct sqlite_store *store, const struct run_row *seen, const char *by,
               struct error *error) {
    if (!store_hold_claims(store, seen->id)) {
        return run_refuse_live(seen->id, error);
    }
    struct store_journal journal = {.store = store};
    struct store_batch batch = {0};
    struct commit_counts counts;
    memcpy(journal.id, seen->id, sizeof journal.id);
    bool ok = fill_batch(&store->writer, seen, by, &journal, &batch, error) &&
              commit_batch(&store->writer, &batch, &store->options, &counts, error);
    buf_free(&batch.records);
    store_allow_claims(store);
    pthread_mutex_lock(&store->mutex);
    for (int status = 0; ok && status < STATUS_COUNT; status++) {
        store->activity.episodes[status] += counts.episodes[status];
    }
    pthread_mutex_unlock(&store->mutex);
    return ok;
}

/* Whole numbers can be counted back. These two could not be, exactly. */
void close_keep_totals(struct db *db, int64_t run) {
    db_run(db, "INSERT INTO reopenable VALUES (?1, (SELECT buckets FROM trends WHERE run = ?1))",
           DB_INT(run));
    db_run(db,
           "INSERT INTO reopenable_series"
           " SELECT run, period, name, ended_us, totals FROM series WHERE run = ?",
           DB_INT(run));
}

static void restore_totals(struct db *db, int64_t run) {
    static const char *const steps[] = {
        "DELETE FROM trends WHERE run = ?",
        "INSERT INTO trends SELECT run, buckets FROM reopenable WHERE run = ? AND buckets NOT NULL",
        "DELETE FROM reopenable WHERE run = ?",
        "DELETE FROM series WHERE run = ?",
        "INSERT INTO series SELECT * FROM reopenable_series WHERE run = ?",
        "DELETE FROM reopenable_series WHERE run = ?",
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        db_run(db, steps[i], DB_INT(run));
    }
}

struct reopening {
    struct db *db;
    struct run_row run;
    struct marker marker;
    struct tally_changes tallies;
    struct pair_totals pairs;
    struct cause_totals causes;
    uint64_t episodes[STATUS_COUNT];
};

/* A repaired store may have counted fewer than it holds. */
static void count_back(uint64_t *count) {
    *count -= *count > 0;
}

/* Retention may have removed it already, or never kept it. */
static void remove_row(struct reopening *reopening, const struct world_summary *episode) {
    struct db *db = reopening->db;
    struct run_row *run = &reopening->run;
    int64_t id = find_episode_id(db, run->key, episode->world, (int64_t)episode->episode);
    if (run->failure_world == episode->world && run->failure_episode == (int64_t)episode->episode) {
        run->failure_id = 0;
    }
    if (!id) {
        return;
    }
    purge_episode(db, id);
    marker_put_episode(&reopening->marker, run->key, id, episode->worst_status,
                       episode->seen_flags);
}

static void take_back_episode(void *context, const struct world *world) {
    struct reopening *reopening = context;
    struct run_row *run = &reopening->run;
    struct world_summary episode = world_summarize(world);
    struct tally *tally = tally_change(reopening->db, run, &reopening->tallies, episode.world);
    if (!tally) {
        return;
    }
    keeper_take_back(reopening->db, run->key, &episode);
    remove_row(reopening, &episode);
    count_back(&tally->ended_episodes);
    if (episode.worst_status == STATUS_INVALID) {
        count_back(&tally->failed_episodes);
    }
    count_back(&run->episode_counts[episode.worst_status]);
    reopening->episodes[episode.worst_status]++;
    struct flagged_pair pairs[WORLD_FLAGGED_PAIRS];
    pairs_add_episode(&reopening->pairs, &episode, pairs, world_flagged_pairs(world, pairs));
    causes_add_world(&reopening->causes, world, 0);
}

bool reopen_run(struct sqlite_store *store, int64_t key, struct error *error) {
    struct db *db = &store->writer;
    struct reopening reopening = {.db = db, .marker = {.db = db, .clearing = true}};
    struct run_row *run = &reopening.run;
    db_run(db, "BEGIN IMMEDIATE");
    if (run_load(db, key, run) && run->state == RUN_CLOSED && run_may_go_on(db, run)) {
        visit_open_episodes(db, run, &reopening, take_back_episode);
        marker_flush(&reopening.marker);
        tally_save(db, run, &reopening.tallies);
        pairs_take_back(db, key, &reopening.pairs);
        causes_take_back(db, key, &reopening.causes);
        restore_totals(db, key);
        run->state = RUN_DISCONNECTED;
        run->closed_us = 0;
        run_save(db, run);
    }
    tally_changes_free(&reopening.tallies);
    pairs_free(&reopening.pairs);
    if (!db_end(db, error)) {
        return false;
    }
    pthread_mutex_lock(&store->mutex);
    for (int status = 0; status < STATUS_COUNT; status++) {
        store->reopened_episodes[status] += reopening.episodes[status];
    }
    pthread_mutex_unlock(&store->mutex);
    return true;
}
