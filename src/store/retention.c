#include "store/retention.h"

#include "store/attachments.h"
#include "store/file.h"
#include "store/marks.h"
#include "store/purge.h"
#include "store/run.h"

/* The size is measured again after this many episodes. */
#define EPISODES_PER_MEASURE 64

struct old_episode {
    int64_t id;
    int64_t run;
    int64_t world;
    int64_t number;
    uint32_t seen_flags;
    int64_t ended_us;
    int64_t last_event;
};

static bool next_episode(struct db *db, int64_t after, struct old_episode *out) {
    struct rows row = db_query(db,
                               "SELECT id, run, world, episode, seen_flags, ended_us, last_event"
                               " FROM episodes WHERE id > ? ORDER BY id LIMIT 1",
                               DB_INT(after));
    if (!rows_next(row)) {
        return false;
    }
    *out = (struct old_episode){.id = rows_integer(row, 0),
                                .run = rows_integer(row, 1),
                                .world = rows_integer(row, 2),
                                .number = rows_integer(row, 3),
                                .seen_flags = (uint32_t)rows_integer(row, 4),
                                .ended_us = rows_integer(row, 5),
                                .last_event = rows_integer(row, 6)};
    rows_finish(row);
    return true;
}

static void prune(struct marker *marker, const struct old_episode *episode) {
    struct db *db = marker->db;
    for (int64_t event = episode->last_event; event;) {
        int64_t previous =
            db_integer(db, "SELECT previous FROM events WHERE id = ?", DB_INT(event));
        db_run(db, "DELETE FROM events WHERE id = ?", DB_INT(event));
        marker_put_event(marker, episode->run, event);
        event = previous;
    }
    purge_episode(db, episode->id);
    marker_put_episode(marker, episode->run, episode->id, episode->seen_flags);
    attachments_remove(db, episode->run, episode->world, episode->number);
}

void retention_prune_by_size(struct db *db, uint64_t max_bytes, struct retention_step *step) {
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
        if (!next_episode(db, episode.id, &episode)) {
            step->exhausted = store_file_used_bytes(db) > max_bytes;
            break;
        }
        if (!(episode.seen_flags & FLAGS_INVALID)) {
            prune(&marker, &episode);
            step->pruned++;
        }
    }
    marker_flush(&marker);
    db_run(db, "UPDATE counters SET pruned_through = ?1 WHERE pruned_through != ?1",
           DB_INT(episode.id));
}

void retention_prune_by_age(struct db *db, int64_t before_us, struct retention_step *step) {
    struct marker marker = {.db = db, .clearing = true};
    struct old_episode episode = {0};
    int64_t count = 0;
    for (; count < step->max_episodes && next_episode(db, episode.id, &episode) &&
           episode.ended_us < before_us;
         count++) {
        prune(&marker, &episode);
    }
    marker_flush(&marker);
    step->pruned += (uint64_t)count;
    step->more |= count == step->max_episodes;
}

bool retention_delete_old_run(struct store *store, int64_t before_us, bool *any,
                              struct error *error) {
    struct db *db = &store->writer;
    struct run run;
    int64_t key = db_integer(
        db, "SELECT run FROM progress WHERE state != ? AND max(active_us, closed_us) < ?",
        DB_INT(RUN_LIVE), DB_INT(before_us));
    *any = run_load(db, key, &run);
    if (!db_end(db, error)) {
        return false;
    }
    if (*any && !purge_begin(store, run.id, error)) {
        *any = false;
        return error->code == ERROR_RUN_CONNECTED;
    }
    return true;
}
