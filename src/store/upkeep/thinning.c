/* Removing the episodes that have fallen outside their kind's sample. */
#include "store/upkeep/retention_work.h"

/*
 * SQLite frees a page only when it is two thirds empty, so a job that removes at least this part of
 * its rows packs the rest. Larger rows than this gain nothing by it.
 */
#define REPACK_PARTS 16
#define REPACK_MAX_STATE_BYTES 2048

/* The counts may be lower than when a run was stored, so each start looks at the large ones. */
bool review_counts(struct work *work) {
    struct thinning *thinning = &work->retention->thinning;
    const struct store_options *options = work->options;
    if (thinning->reviewed_through == INT64_MAX) {
        return false;
    }
    int64_t key = db_integer(work->db,
                             "SELECT run FROM samples WHERE run > ? GROUP BY run"
                             " HAVING sum(kept * (kind = 0)) > nullif(?, 0)"
                             " OR sum(kept * (kind != 0)) > nullif(?, 0) ORDER BY run",
                             DB_INT(thinning->reviewed_through), DB_INT(options->keep_episodes),
                             DB_INT(options->keep_failures));
    thinning->reviewed_through = key ? key : INT64_MAX;
    if (work_take_run(work, key)) {
        struct samples samples = {.db = work->db, .run = key};
        samples_hold_to_counts(&samples, options);
        samples_save(&samples);
    }
    return key != 0;
}

/* The next run after this one that is due, or 0. */
static int64_t next_due_run(struct work *work, int64_t run) {
    do {
        run = db_integer(work->db,
                         "SELECT run FROM samples INDEXED BY samples_due WHERE due AND run > ?"
                         " AND run NOT IN (SELECT run FROM pins) ORDER BY run",
                         DB_INT(run));
    } while (is_spared(work, run) ||
             unshipped_holds_run(&work->retention->unshipped, work->db, run));
    return run;
}

/* Runs take turns, so that one which is always due keeps no other waiting. */
static bool take_due_run(struct work *work, struct thinning *thinning) {
    if (thinning->after_id && work_take_run(work, thinning->run)) {
        return true;
    }
    thinning->after_id = 0;
    thinning->run = next_due_run(work, thinning->run);
    if (!thinning->run) {
        thinning->run = next_due_run(work, 0);
    }
    thinning->after_id = unshipped_resume_run(&work->retention->unshipped, thinning->run);
    return work_take_run(work, thinning->run);
}

/* The bitmap that has all the episodes of the samples that are due. It also sets the reason. */
static int due_marks(struct work *work, struct samples *samples) {
    int marks = MARK_STATUS + STATUS_INVALID;
    work->reason = LOST_TO_COUNT;
    SAMPLES_FOREACH(sample, samples) {
        if (sample->due && sample->kind == KIND_NEVER_FAILED) {
            marks = MARK_EPISODE;
        }
        if (sample->due && sample->reasons & 1U << LOST_TO_SIZE) {
            work->reason = LOST_TO_SIZE;
        }
    }
    return marks;
}

static void finish_run(struct pruner *pruner) {
    SAMPLES_FOREACH(sample, &pruner->samples) {
        sample->changed |= sample->due;
        sample->due = false;
    }
    samples_hold_to_counts(&pruner->samples, pruner->options);
}

bool thin_some(struct work *work) {
    struct thinning *thinning = &work->retention->thinning;
    if (!take_due_run(work, thinning)) {
        return false;
    }
    struct pruner pruner;
    pruner_begin(&pruner, work->db, work->options, &work->run);
    samples_load_all(&pruner.samples);
    int marks = due_marks(work, &pruner.samples);
    struct mark_scan scan =
        marks_scan(work->db, work->run.key, marks, marks, false, thinning->after_id);
    int64_t small_ids[EPISODES_PER_JOB];
    size_t small_count = 0;
    for (; work->rows_read < db_step_size(work->db, EPISODES_PER_JOB); work->rows_read++) {
        struct stored_episode episode;
        if (!marks_next(&scan, &thinning->after_id)) {
            thinning->after_id = 0;
            finish_run(&pruner);
            break;
        }
        if (!episode_load(work->db, thinning->after_id, &episode)) {
            continue;
        }
        if (pruner_is_surplus(&pruner, &episode)) {
            if (unshipped_pause_run(&work->retention->unshipped, work->db, episode.run,
                                    episode.id)) {
                thinning->after_id = 0;
                break;
            }
            work_remove_episode(work, &pruner, &episode);
        }
        if (episode.state_bytes <= REPACK_MAX_STATE_BYTES) {
            small_ids[small_count++] = episode.id;
        }
    }
    work_end_pruner(work, &pruner);
    if ((int64_t)work->removed.episodes * REPACK_PARTS > work->rows_read) {
        episodes_repack(work->db, small_ids, small_count);
    }
    return true;
}
