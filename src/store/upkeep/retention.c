#include "store/upkeep/retention.h"

#include "base/clock.h"
#include "store/sqlite/file.h"
#include "store/sqlite/id_bitmaps.h"
#include "store/sqlite/run_table.h"
#include "store/upkeep/delete_run.h"
#include "store/write/attachments.h"

#define SECOND_NS 1000000000LL
/* A step looks at this many episodes, and at as many more as the last batch could have held. */
#define EPISODES_PER_STEP 1024
#define SMALLEST_EPISODE_BYTES 128
/* The size is measured again after this many episodes. */
#define EPISODES_PER_MEASURE 64

/* What one step may do, and did. */
struct step {
    struct db *db;
    int64_t max_episodes;
    uint64_t pruned;
    bool more;      /* another step is due at once */
    bool exhausted; /* past the size, with only what is never pruned left */
};

struct old_episode {
    int64_t id;
    int64_t run;
    int64_t world;
    int64_t number;
    enum status status;
    uint32_t seen_flags;
    int64_t ended_us;
    int64_t last_event;
};

/* Replaces *episode with the one after it. False, and no change, if there is none. */
static bool next_episode(struct db *db, struct old_episode *episode) {
    struct rows row =
        db_query(db,
                 "SELECT id, run, world, episode, status, seen_flags, ended_us, last_event"
                 " FROM episodes WHERE id > ? ORDER BY id LIMIT 1",
                 DB_INT(episode->id));
    if (!rows_next(row)) {
        return false;
    }
    *episode = (struct old_episode){.id = rows_integer(row, 0),
                                    .run = rows_integer(row, 1),
                                    .world = rows_integer(row, 2),
                                    .number = rows_integer(row, 3),
                                    .status = (uint64_t)rows_integer(row, 4) % STATUS_COUNT,
                                    .seen_flags = (uint32_t)rows_integer(row, 5),
                                    .ended_us = rows_integer(row, 6),
                                    .last_event = rows_integer(row, 7)};
    rows_finish(row);
    return true;
}

static void prune(struct marker *marker, const struct old_episode *episode) {
    assert(marker->clearing);
    struct db *db = marker->db;
    for (int64_t event = episode->last_event; event;) {
        int64_t previous =
            db_integer(db, "SELECT previous FROM events WHERE id = ?", DB_INT(event));
        purge_event(db, event);
        marker_put_event(marker, episode->run, event);
        event = previous;
    }
    purge_episode(db, episode->id);
    marker_put_episode(marker, episode->run, episode->id, episode->status, episode->seen_flags);
    attachments_remove(db, episode->run, episode->world, episode->number);
}

static void prune_by_size(struct step *step, uint64_t max_bytes) {
    struct db *db = step->db;
    struct marker marker = {.db = db, .clearing = true};
    struct old_episode episode = {.id = db_integer(db, "SELECT pruned_through FROM counters")};
    for (int64_t count = 0;; count++) {
        if (count % EPISODES_PER_MEASURE == 0 && store_file_used_bytes(db) <= max_bytes) {
            break;
        }
        if (count >= step->max_episodes) {
            step->more = true;
            break;
        }
        if (!next_episode(db, &episode)) {
            step->exhausted = store_file_used_bytes(db) > max_bytes;
            break;
        }
        if (episode.status != STATUS_INVALID) {
            prune(&marker, &episode);
            step->pruned++;
        }
    }
    marker_flush(&marker);
    db_run(db, "UPDATE counters SET pruned_through = ?1 WHERE pruned_through != ?1",
           DB_INT(episode.id));
}

static void prune_by_age(struct step *step, int64_t before_us) {
    struct marker marker = {.db = step->db, .clearing = true};
    struct old_episode episode = {0};
    int64_t count = 0;
    for (; count < step->max_episodes; count++) {
        if (!next_episode(step->db, &episode) || episode.ended_us >= before_us) {
            break;
        }
        prune(&marker, &episode);
    }
    marker_flush(&marker);
    step->pruned += (uint64_t)count;
    step->more |= count == step->max_episodes;
}

/* Deletes one unconnected run that was last heard before that time, if there is one. */
static bool delete_old_run(struct step *step, struct sqlite_store *store, int64_t before_us,
                           struct error *error) {
    struct run_row run;
    int64_t key =
        db_integer(step->db,
                   "SELECT run FROM progress WHERE state != ? AND max(active_us, closed_us) < ?"
                   " AND run NOT IN (SELECT run FROM pins)",
                   DB_INT(RUN_LIVE), DB_INT(before_us));
    bool found = run_load(step->db, key, &run);
    if (!db_end(step->db, error)) {
        return false;
    }
    if (!found) {
        return true;
    }
    if (!delete_run(store, run.id, ACTOR_DAEMON, error)) {
        return error->code == ERROR_RUN_CONNECTED;
    }
    step->more = true;
    return true;
}

static bool remove_some(struct retention *retention, struct sqlite_store *store, struct step *step,
                        struct error *error) {
    const struct store_options *options = &store->options;
    db_run(step->db, "BEGIN");
    /* What is deleted goes before any history is pruned to make room. */
    step->more = purge_step(step->db);
    if (!step->more && options->max_bytes) {
        prune_by_size(step, options->max_bytes);
    }
    int64_t now_us = clock_wall_us();
    if (!options->max_age_s || options->max_age_s >= now_us / 1000000 ||
        clock_monotonic_ns() < retention->age_due_ns) {
        return db_end(step->db, error);
    }
    int64_t before_us = now_us - options->max_age_s * 1000000;
    prune_by_age(step, before_us);
    if (!db_end(step->db, error)) {
        return false;
    }
    if (!delete_old_run(step, store, before_us, error)) {
        return false;
    }
    if (!step->more) {
        int64_t pause_s = smaller(options->max_age_s / 100 + 1, 60);
        retention->age_due_ns = clock_monotonic_ns() + pause_s * SECOND_NS;
    }
    return true;
}

void retention_step(struct retention *retention, struct sqlite_store *store, size_t batch_bytes) {
    struct step step = {.db = &store->writer,
                        .max_episodes =
                            EPISODES_PER_STEP + (int64_t)(batch_bytes / SMALLEST_EPISODE_BYTES)};
    struct error error;
    bool was_failing = retention->failing;
    retention->failing = !remove_some(retention, store, &step, &error);
    retention->due_ns = clock_monotonic_ns() + SECOND_NS;
    if (retention->failing) {
        if (!was_failing) {
            store_warn(&store->options, "cannot remove old history yet: %s", error.message);
        }
        return;
    }
    if (step.exhausted && !retention->warned_of_size) {
        store_warn(&store->options, "the store is past its size limit with only failed episodes "
                                    "and totals left; delete runs or set an age limit");
        retention->warned_of_size = true;
    }
    if (step.more) {
        retention->due_ns = 0;
    } else if (!store->options.max_age_s) {
        retention->due_ns = INT64_MAX;
    }
    pthread_mutex_lock(&store->mutex);
    store->activity.pruned_episodes += step.pruned;
    pthread_mutex_unlock(&store->mutex);
}
