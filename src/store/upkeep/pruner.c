#include "store/upkeep/pruner.h"

#include "base/clock.h"
#include "store/upkeep/delete_run.h"
#include "store/write/attachments.h"

#include <stdlib.h>

/* A passing event stays for this long, or until this many later events have come. */
#define PASSING_S 3600
#define PASSING_EVENTS 100000
/* In a small store they are fewer: one for this many bytes of its limit. */
#define LIMIT_BYTES_PER_EVENT 2048
#define CHAINS_PER_STEP 1024

int64_t passing_events_limit(const struct store_options *options) {
    uint64_t events = PASSING_EVENTS;
    if (options->max_bytes) {
        events = smaller(events, options->max_bytes / LIMIT_BYTES_PER_EVENT);
    }
    return (int64_t)events;
}

static int64_t passed_through(struct db *db, const struct store_options *options) {
    return db_integer(db, "SELECT last_event FROM counters") - passing_events_limit(options);
}

/* Returns how many of a run's had ids past `shipped`. */
static int64_t remove_events(struct marker *marker, int64_t last_event, int64_t shipped) {
    assert(marker->clearing);
    int64_t unshipped = 0;
    for (int64_t event = last_event; event;) {
        struct rows row =
            db_query(marker->db, "SELECT run, previous FROM events WHERE id = ?", DB_INT(event));
        if (!rows_next(row)) {
            break;
        }
        int64_t run = rows_integer(row, 0);
        int64_t previous = rows_integer(row, 1);
        rows_finish(row);
        marker_put_event(marker, run, event);
        purge_event(marker->db, event);
        unshipped += run && event > shipped;
        event = previous;
    }
    return unshipped;
}

void passing_events_add(struct db *db, int64_t last_event) {
    if (last_event) {
        db_run(db, "INSERT OR IGNORE INTO passing_events VALUES (?)", DB_INT(last_event));
    }
}

bool passing_events_remove(struct db *db, const struct store_options *options,
                           struct unshipped *unshipped) {
    int64_t stay_s = PASSING_S;
    if (options->max_age_s) {
        stay_s = smaller(stay_s, options->max_age_s);
    }
    int64_t passed = passed_through(db, options);
    struct marker marker = {.db = db, .clearing = true};
    int64_t last_removed = 0;
    /* The distance counts in either direction, so that a time in the future holds nothing up. */
    struct rows chains = db_query(db,
                                  "SELECT last_event, abs(coalesce(at_us, 0) - ?) / 1e6 >= ?"
                                  " FROM passing_events LEFT JOIN events ON id = last_event"
                                  " ORDER BY last_event LIMIT ?",
                                  DB_INT(clock_wall_us()), DB_INT(stay_s),
                                  DB_INT(db_step_size(db, CHAINS_PER_STEP)));
    while (rows_next(chains) && (rows_integer(chains, 0) <= passed || rows_integer(chains, 1))) {
        if (unshipped_holds_event(unshipped, db, rows_integer(chains, 0))) {
            break;
        }
        last_removed = rows_integer(chains, 0);
        unshipped->losing.events += remove_events(&marker, last_removed, unshipped->shipped.event);
    }
    marker_flush(&marker);
    if (last_removed) {
        db_run(db, "DELETE FROM passing_events WHERE last_event <= ?", DB_INT(last_removed));
    }
    return last_removed != 0;
}

void pruner_begin(struct pruner *pruner, struct db *db, const struct store_options *options,
                  const struct run_row *run) {
    *pruner = (struct pruner){.db = db,
                              .options = options,
                              .run = run,
                              .samples = {.db = db, .run = run->key},
                              .marker = {.db = db, .clearing = true},
                              .old_through = db_integer(db, "SELECT old_through FROM counters"),
                              .passed_through = passed_through(db, options)};
    if (run->state != RUN_LIVE) {
        pruner->may_reopen =
            db_integer(db, "SELECT 1 FROM reopenable WHERE run = ?", DB_INT(run->key));
    }
}

void pruner_end(struct pruner *pruner) {
    marker_flush(&pruner->marker);
    samples_save(&pruner->samples);
}

bool pruner_may_go_on(const struct pruner *pruner, const struct stored_episode *episode) {
    return pruner->may_reopen && episode->ended_by == ENDED_BY_CLOSE;
}

static int64_t remove_belongings(struct pruner *pruner, const struct stored_episode *episode,
                                 int64_t shipped_event) {
    const struct world_summary *summary = &episode->summary;
    int64_t unshipped = 0;
    if (summary->worst_status == STATUS_INVALID && episode->last_event > pruner->passed_through) {
        passing_events_add(pruner->db, episode->last_event);
    } else {
        unshipped = remove_events(&pruner->marker, episode->last_event, shipped_event);
    }
    attachments_retire(pruner->db, pruner->run, summary->world, (int64_t)summary->episode);
    return unshipped;
}

int64_t pruner_remove(struct pruner *pruner, const struct stored_episode *episode,
                      int64_t shipped_event) {
    struct db *db = pruner->db;
    const struct world_summary *summary = &episode->summary;
    purge_episode(db, episode->id);
    marker_put_episode(&pruner->marker, episode->run, episode->id, summary->worst_status,
                       summary->seen_flags);
    int64_t attached =
        attachments_charged(db, episode->run, summary->world, (int64_t)summary->episode);
    int64_t unshipped_events = 0;
    if (!pruner_may_go_on(pruner, episode)) {
        unshipped_events = remove_belongings(pruner, episode, shipped_event);
    }
    struct sample *sample = samples_get(&pruner->samples, episode_kind(summary));
    if (sample) {
        sample->kept--;
        sample->old -= episode->id <= pruner->old_through;
        sample->bytes = larger(sample->bytes - episode_bytes(episode) - attached, 0);
        sample->changed = true;
    }
    pruner->removed++;
    pruner->removed_failures += summary->worst_status == STATUS_INVALID;
    return unshipped_events;
}

int64_t pruner_first_with_flag(struct pruner *pruner, enum flag flag) {
    int64_t *first = &pruner->first_with_flag[flag];
    if (!*first) {
        *first = marks_first(pruner->db, pruner->run->key, MARK_FLAG + (int)flag);
    }
    return *first;
}

static bool is_first_with_a_flag(struct pruner *pruner, const struct stored_episode *episode) {
    for (uint32_t left = episode->summary.seen_flags; left; left &= left - 1) {
        if (pruner_first_with_flag(pruner, flags_lowest(left)) == episode->id) {
            return true;
        }
    }
    return false;
}

bool pruner_is_surplus(struct pruner *pruner, const struct stored_episode *episode) {
    const struct world_summary *summary = &episode->summary;
    const struct sample *sample = samples_get(&pruner->samples, episode_kind(summary));
    int64_t id = episode->id;
    if (!sample || id == sample->first_id || id == sample->last_id ||
        id == pruner->run->failure_id) {
        return false;
    }
    bool is_old_failure = id <= pruner->old_through && summary->worst_status == STATUS_INVALID;
    if (is_old_failure && !pruner->options->thin_old_failures) {
        return false;
    }
    return !sample_includes(sample, episode->run, summary->world, summary->episode) &&
           !is_first_with_a_flag(pruner, episode) &&
           !attachments_show_a_flag(pruner->db, episode->run, summary);
}
