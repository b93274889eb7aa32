/* Removing the episodes, the unconnected runs and the events of deletes that are too old. */
#include "store/upkeep/retention_work.h"

#include "base/clock.h"
#include "store/upkeep/delete_run.h"

#define LONGEST_PAUSE_S 3600

static bool is_past_limit(const struct work *work, int64_t age_us) {
    return work->options->max_age_s && age_us / 1000000 >= work->options->max_age_s;
}

/* What the fleet lacks gets twice as long. */
static bool is_too_old(const struct work *work, int64_t age_us, bool is_unshipped) {
    return is_past_limit(work, is_unshipped ? age_us / 2 : age_us);
}

static int64_t next_sweep_ns(const struct work *work) {
    int64_t pause_s = LONGEST_PAUSE_S;
    if (work->options->max_age_s) {
        pause_s = smaller(work->options->max_age_s / 100 + 1, LONGEST_PAUSE_S);
    }
    return clock_monotonic_ns() + pause_s * NS_PER_S;
}

/* The run's first id with that mark beyond `start`, or 0. */
static int64_t next_id(const struct work *work, int mark, bool newest_first, int64_t start) {
    struct mark_scan scan = marks_scan(work->db, work->run.key, mark, mark, newest_first, start);
    int64_t id = 0;
    if (!marks_next(&scan, &id)) {
        return 0;
    }
    return id;
}

static bool is_old_run(const struct work *work) {
    const struct run_row *run = &work->run;
    const struct age_clock *clock = &work->retention->clock;
    if (run->state == RUN_LIVE) {
        return false;
    }
    int64_t event = next_id(work, MARK_EVENT, true, STORE_MAX_NUMBER);
    bool is_unshipped = unshipped_has_run(&work->retention->unshipped, work->db, run->key);
    if (run->closed_us &&
        !is_too_old(work, age_of_event_us(clock, work->db, event, run->closed_us), is_unshipped)) {
        return false;
    }
    return is_too_old(work, age_of_event_us(clock, work->db, event, run->active_us), is_unshipped);
}

static bool load_if_old(struct work *work, int64_t id, struct stored_episode *out) {
    work->rows_read++;
    if (!episode_load(work->db, id, out)) {
        return false;
    }
    const struct age_clock *clock = &work->retention->clock;
    return is_too_old(work, age_of_episode_us(clock, work->db, id, out->ended_us),
                      id > work->retention->unshipped.shipped.episode);
}

/* Some old episode after a young one, or 0. Rows with wrong times can put one there. */
static int64_t old_id_after(struct work *work, int64_t young_id) {
    int64_t id = young_id;
    while ((id = next_id(work, MARK_EPISODE, false, id + (id - young_id)))) {
        struct stored_episode episode;
        if (load_if_old(work, id, &episode)) {
            return id;
        }
    }
    return 0;
}

/* False once the run has no more. */
static bool remove_next_episode(struct work *work, struct age_sweep *sweep, struct pruner *pruner) {
    int64_t id = next_id(work, MARK_EPISODE, false, sweep->after_id);
    if (!id) {
        return false;
    }
    sweep->after_id = id;
    struct stored_episode episode;
    if (load_if_old(work, id, &episode)) {
        work_remove_episode(work, pruner, &episode);
    } else if (id >= sweep->old_id) {
        sweep->old_id = old_id_after(work, id);
        return sweep->old_id != 0;
    }
    return true;
}

/* False once the run has no more. */
static bool remove_episodes(struct work *work, struct age_sweep *sweep) {
    struct pruner pruner;
    pruner_begin(&pruner, work->db, work->options, &work->run);
    bool more = true;
    while (more && work->rows_read < db_step_size(work->db, EPISODES_PER_JOB)) {
        more = remove_next_episode(work, sweep, &pruner);
    }
    SAMPLES_FOREACH(sample, &pruner.samples) {
        sample->reasons |= 1U << LOST_TO_AGE;
    }
    work_end_pruner(work, &pruner);
    return more;
}

bool remove_old(struct work *work) {
    struct age_sweep *sweep = &work->retention->age;
    if (!work->options->max_age_s) {
        return false;
    }
    if (clock_monotonic_ns() < sweep->due_ns) {
        work_again_by(work, sweep->due_ns);
        return false;
    }
    if (!sweep->run) {
        sweep->run = db_integer(work->db, "SELECT run FROM progress WHERE run > ?",
                                DB_INT(sweep->after_run));
    }
    if (!sweep->run) {
        *sweep = (struct age_sweep){.due_ns = next_sweep_ns(work)};
        return true;
    }
    work->reason = LOST_TO_AGE;
    bool more = false;
    if (work_take_run(work, sweep->run)) {
        work->deletes_run = is_old_run(work);
        more = !work->deletes_run && remove_episodes(work, sweep);
    }
    if (!more) {
        *sweep = (struct age_sweep){.after_run = sweep->run};
    }
    return true;
}

#define DELETE_EVENTS " FROM events INDEXED BY delete_events WHERE run_id NOT NULL ORDER BY id"

bool remove_delete_events(struct work *work) {
    struct retention *retention = work->retention;
    struct db *db = work->db;
    if (clock_monotonic_ns() < retention->delete_events_due_ns) {
        work_again_by(work, retention->delete_events_due_ns);
        return false;
    }
    int64_t surplus_id = db_integer(db, "SELECT id" DELETE_EVENTS " DESC LIMIT 1 OFFSET ?",
                                    DB_INT(passing_events_limit(work->options)));
    struct rows oldest = db_query(db, "SELECT id, at_us" DELETE_EVENTS " LIMIT ?",
                                  DB_INT(db_step_size(db, EPISODES_PER_JOB)));
    while (rows_next(oldest)) {
        int64_t id = rows_integer(oldest, 0);
        int64_t age_us = age_of_event_us(&retention->clock, db, id, rows_integer(oldest, 1));
        if (id > surplus_id && !is_past_limit(work, age_us)) {
            break;
        }
        purge_event(db, id);
        work->rows_read++;
    }
    if (!work->rows_read) {
        retention->delete_events_due_ns = next_sweep_ns(work);
        work_again_by(work, retention->delete_events_due_ns);
    }
    return work->rows_read > 0;
}
