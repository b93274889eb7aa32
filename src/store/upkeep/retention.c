#include "store/upkeep/retention_work.h"

#include "base/clock.h"
#include "store/sqlite/file.h"
#include "store/tables/content_table.h"
#include "store/tables/run_table.h"
#include "store/upkeep/delete_run.h"

/*
 * A step reads or changes about this many rows, and one more for so many bytes of the commit just
 * before. Past the size limit it does more, so that it outruns any sender.
 */
#define ROWS_PER_STEP 2048
#define BATCH_BYTES_PER_ROW 32
#define HASTE_PAST_THE_LIMIT 16
/* What a job counts for by itself, in rows. */
#define ROWS_PER_JOB 8
#define RETRY_NS NS_PER_S
#define RETRY_RUN_NS (10 * NS_PER_S)
#define WARN_EVERY_NS (3600 * NS_PER_S)

struct step {
    struct retention *retention;
    struct sqlite_store *store;
    uint64_t target_bytes;
    int64_t rows_left;
    int64_t deferrable_rows; /* so many of those may be left for the next step */
    uint64_t pruned;
};

bool work_take_run(struct work *work, int64_t key) {
    if (!key || is_spared(work, key)) {
        return false;
    }
    work->run_key = key;
    if (!run_load(work->db, key, &work->run) || run_is_pinned(work->db, key)) {
        return false;
    }
    run_expect_readable(work->db, &work->run);
    return !work->run.is_unreadable;
}

void work_end_pruner(struct work *work, struct pruner *pruner) {
    work->removed.episodes += pruner->removed;
    work->removed.failures += pruner->removed_failures;
    pruner_end(pruner);
}

static bool purge_deleted(struct work *work) {
    int64_t key = 0;
    do {
        key = db_integer(work->db,
                         "SELECT min(key) FROM runs INDEXED BY sqlite_autoindex_runs_1"
                         " WHERE id IS NULL AND key > ?",
                         DB_INT(key));
    } while (key && is_spared(work, key));
    if (key) {
        work->run_key = key;
        purge_run(work->db, key);
    }
    return key != 0;
}

static bool purge_contents(struct work *work) {
    return contents_purge(work->db);
}

/* Not at every commit, which would cost each of them a second write to the disk. */
static bool remove_passing_events(struct work *work) {
    struct retention *retention = work->retention;
    if (clock_monotonic_ns() < retention->passing_due_ns) {
        work_again_by(work, retention->passing_due_ns);
        return false;
    }
    if (passing_events_remove(work->db, work->options, &retention->unshipped)) {
        return true;
    }
    retention->passing_due_ns = clock_monotonic_ns() + NS_PER_S;
    return false;
}

static bool delete_whole(struct work *work, struct error *error) {
    struct db *db = work->db;
    struct removal removal = {.runs = 1};
    struct rows kept =
        db_query(db, "SELECT sum(kept), sum(kept * (kind != 0)) FROM samples WHERE run = ?",
                 DB_INT(work->run.key));
    if (rows_next(kept)) {
        removal.episodes = (uint64_t)rows_integer(kept, 0);
        removal.failures = (uint64_t)rows_integer(kept, 1);
    }
    unshipped_lose_run(&work->retention->unshipped, db, work->run.key);
    if (!db_end(db, error) || !delete_run(work->store, work->run.id, ACTOR_DAEMON, error)) {
        return false;
    }
    work->removed = removal;
    if (work->reason == LOST_TO_SIZE) {
        /* Or the events of these deletes would come to fill the store. */
        passing_events_add(db, db_integer(db, "SELECT last_event FROM counters"));
    }
    return db_end(db, error);
}

static void note_failure(struct retention *retention, const struct work *work,
                         const struct error *error) {
    int64_t now_ns = clock_monotonic_ns();
    /* What the job did is undone, so its place among the run's episodes means nothing. */
    retention->thinning.after_id = 0;
    enum spared_for why = error_is_damage(error) ? SPARED_FOR_DAMAGE : SPARED_FOR_NOW;
    if (work->run_key && table_put(&retention->failed_runs, (uint64_t)work->run_key, why)) {
        retention->retry_ns = smaller(retention->retry_ns, now_ns + RETRY_RUN_NS);
    } else {
        retention->failing = true;
    }
    if (error_is_damage(error)) {
        struct error cause = *error;
        damage_set_aside(work->store, work->run_key, work->run.key ? work->run.id : NULL, &cause);
        return;
    }
    if (error->code == ERROR_STORE_FAILING) {
        retention->lacked_room = true;
        /* It is worth a warning only once smaller steps have not helped either. */
        if (db_step_size(&work->store->writer, EPISODES_PER_JOB) > 1) {
            return;
        }
    }
    if (error->code == ERROR_RUN_CONNECTED || now_ns < retention->warning_due_ns) {
        return;
    }
    retention->warning_due_ns = now_ns + WARN_EVERY_NS;
    if (work->run.key) {
        store_warn(work->options, "cannot remove old history of run \"%s\" yet: %s", work->run.id,
                   error->message);
    } else {
        store_warn(work->options, "cannot remove old history yet: %s", error->message);
    }
}

/* Runs a job in its transaction. False if it had nothing to do, or would only fail again. */
static bool attempt(struct step *step, retention_job *job) {
    struct sqlite_store *store = step->store;
    struct work work = {.retention = step->retention,
                        .store = store,
                        .options = &store->options,
                        .db = &store->writer,
                        .target_bytes = step->target_bytes};
    unsigned changes_before = (unsigned)sqlite3_total_changes(work.db->handle);
    db_run(work.db, "BEGIN");
    bool had_work = job(&work);
    struct error error;
    bool ok = db_end(work.db, &error);
    if (ok && work.deletes_run) {
        ok = delete_whole(&work, &error);
    }
    unshipped_end_job(&step->retention->unshipped, work.db, ok);
    if (had_work) {
        unsigned changes = (unsigned)sqlite3_total_changes(work.db->handle) - changes_before;
        step->rows_left -= ROWS_PER_JOB + work.rows_read + changes;
    }
    if (!ok) {
        note_failure(step->retention, &work, &error);
        return work.run_key && is_spared(&work, work.run_key);
    }
    removal_log_add(&step->retention->log, work.reason, work.run.id, work.removed);
    step->pruned += work.removed.episodes;
    return had_work;
}

/* What is already given up goes before more is chosen to make room. */
static bool make_room(struct step *step) {
    static retention_job *const jobs[] = {
        purge_deleted, purge_contents, remove_passing_events, remove_delete_events,
        thin_some,     review_counts,  hold_to_size};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        if (attempt(step, jobs[i])) {
            return true;
        }
    }
    return false;
}

/* Under the limit by about what the next commit will add, since room is made only after that. */
static uint64_t target_bytes(uint64_t max_bytes, size_t batch_bytes) {
    return max_bytes - smaller(batch_bytes / 2, max_bytes / 10);
}

static int64_t rows_for_batch(struct sqlite_store *store, size_t batch_bytes) {
    int64_t rows = (int64_t)(batch_bytes / BATCH_BYTES_PER_ROW);
    uint64_t max_bytes = store->options.max_bytes;
    if (max_bytes && store_file_used_bytes(&store->writer) > max_bytes) {
        rows *= HASTE_PAST_THE_LIMIT;
    }
    return rows;
}

/*
 * The step after a large batch may give way at once. Any other first does its usual rows, and those
 * for its own batch. So what is owed shrinks even if small batches never stop coming.
 */
static struct step plan_step(struct retention *retention, struct sqlite_store *store,
                             size_t batch_bytes) {
    if (!retention->owed_rows || batch_bytes > retention->batch_bytes) {
        retention->batch_bytes = batch_bytes;
    }
    int64_t rows = rows_for_batch(store, batch_bytes);
    struct step step = {.retention = retention,
                        .store = store,
                        .target_bytes =
                            target_bytes(store->options.max_bytes, retention->batch_bytes),
                        .rows_left = larger(retention->owed_rows, ROWS_PER_STEP) + rows,
                        .deferrable_rows = larger(retention->owed_rows - ROWS_PER_STEP, 0)};
    if (batch_bytes > STORE_SMALL_BATCH_BYTES) {
        step.deferrable_rows = step.rows_left;
    }
    return step;
}

/* False if nothing is left to do for now. */
static bool do_jobs(struct step *step) {
    struct retention *retention = step->retention;
    struct error error;
    bool knows_the_time = age_clock_read(&retention->clock, step->store, &error);
    if (!knows_the_time) {
        note_failure(retention,
                     &(struct work){.store = step->store, .options = &step->store->options},
                     &error);
    }
    bool needs_room = true;
    bool has_old = knows_the_time;
    while ((needs_room || has_old) && step->rows_left > 0) {
        if (step->rows_left <= step->deferrable_rows && store_has_small_batch(step->store)) {
            retention->owed_rows = step->rows_left;
            break;
        }
        if (has_old) {
            has_old = attempt(step, remove_old);
            needs_room |= has_old;
        }
        needs_room = needs_room && make_room(step);
    }
    return needs_room || has_old;
}

void retention_step(struct retention *retention, struct sqlite_store *store, size_t batch_bytes) {
    int64_t now_ns = clock_monotonic_ns();
    if (!retention->started_ns) {
        retention->started_ns = now_ns;
    }
    if (now_ns >= retention->retry_ns) {
        table_clear(&retention->failed_runs);
        retention->retry_ns = INT64_MAX;
    }
    retention->failing = false;
    retention->due_ns = unshipped_refresh(&retention->unshipped, store);
    struct step step = plan_step(retention, store, batch_bytes);
    retention->owed_rows = 0;
    bool more = do_jobs(&step);

    if (now_ns >= removal_log_due_ns(&retention->log)) {
        removal_log_write(&retention->log, &store->options);
    }
    int64_t due_ns = smaller(retention->clock.save_due_ns, retention->retry_ns);
    due_ns = smaller(due_ns, removal_log_due_ns(&retention->log));
    retention->due_ns = more ? 0 : smaller(retention->due_ns, due_ns);
    if (retention->failing && !more) {
        retention->due_ns = clock_monotonic_ns() + RETRY_NS;
    }
    pthread_mutex_lock(&store->mutex);
    store->activity.pruned_episodes += step.pruned;
    pthread_mutex_unlock(&store->mutex);
}

void retention_finish(struct retention *retention, struct sqlite_store *store) {
    removal_log_write(&retention->log, &store->options);
    unshipped_finish(&retention->unshipped, store);
    table_free(&retention->failed_runs);
    buf_free(&retention->size.runs);
}
