#include "store/upkeep/unshipped.h"

#include "base/clock.h"
#include "store/tables/epoch_table.h"
#include "store/tables/id_bitmaps.h"

#include <inttypes.h>

/* Nothing waits behind more episodes, or more events, than this. */
#define LONGEST_BACKLOG 100000
#define LOOK_EVERY_NS NS_PER_S
#define SAVE_EVERY_NS (10 * NS_PER_S)
#define LOG_EVERY_NS (30 * NS_PER_S)

struct pause {
    int64_t run;
    int64_t episode; /* the first that is to go, and has not been shipped */
};

void store_note_shipped(struct store *interface, struct store_mark mark) {
    struct sqlite_store *store = sqlite_store_of(interface);
    pthread_mutex_lock(&store->mutex);
    store->shipped = mark;
    store->has_shipped = true;
    pthread_mutex_unlock(&store->mutex);
}

void store_note_behind(struct store *interface, bool is_behind) {
    struct sqlite_store *store = sqlite_store_of(interface);
    pthread_mutex_lock(&store->mutex);
    store->is_shipping_behind = is_behind;
    pthread_mutex_unlock(&store->mutex);
}

void store_leave_epoch(struct store *interface, int64_t epoch) {
    struct sqlite_store *store = sqlite_store_of(interface);
    pthread_mutex_lock(&store->mutex);
    store->epoch_to_leave = epoch;
    pthread_mutex_unlock(&store->mutex);
}

static bool is_any(struct store_losses lost) {
    return lost.episodes || lost.events || lost.runs;
}

static void add(struct store_losses *to, struct store_losses more) {
    to->episodes += more.episodes;
    to->events += more.events;
    to->runs += more.runs;
}

static void load_mark(struct unshipped *unshipped, struct db *db) {
    struct rows row =
        db_query(db, "SELECT shipped_run, shipped_episode, shipped_event FROM counters");
    if (rows_next(row)) {
        unshipped->saved = (struct store_mark){.run = rows_integer(row, 0),
                                               .episode = rows_integer(row, 1),
                                               .event = rows_integer(row, 2)};
    }
    unshipped->shipped = unshipped->saved;
    unshipped->has_begun = db_end(db, &(struct error){0});
}

/* A failure costs only this: after a restart, more counts as unshipped until the fleet answers. */
static void save_mark(struct unshipped *unshipped, struct db *db) {
    const struct store_mark *mark = &unshipped->shipped;
    if (mark->event == unshipped->saved.event && mark->episode == unshipped->saved.episode) {
        return;
    }
    db_run(db, "UPDATE counters SET shipped_run = ?, shipped_episode = ?, shipped_event = ?",
           DB_INT(mark->run), DB_INT(mark->episode), DB_INT(mark->event));
    if (db_end(db, &(struct error){0})) {
        unshipped->saved = *mark;
    }
    unshipped->save_due_ns = clock_monotonic_ns() + SAVE_EVERY_NS;
}

static void log_losses(struct unshipped *unshipped, const struct store_options *options) {
    const struct store_losses *lost = &unshipped->unlogged;
    if (!is_any(*lost)) {
        return;
    }
    store_warn(options,
               "retention removed %" PRId64 " episodes, %" PRId64 " events and %" PRId64
               " runs before they were shipped to the fleet",
               lost->episodes, lost->events, lost->runs);
    unshipped->unlogged = (struct store_losses){0};
    unshipped->log_due_ns = clock_monotonic_ns() + LOG_EVERY_NS;
}

int64_t unshipped_refresh(struct unshipped *unshipped, struct sqlite_store *store) {
    if (!store->options.ships) {
        unshipped->shipped = (struct store_mark){INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
        return INT64_MAX;
    }
    if (!unshipped->has_begun) {
        load_mark(unshipped, &store->writer);
    }
    pthread_mutex_lock(&store->mutex);
    if (store->has_shipped) {
        unshipped->shipped = store->shipped;
    }
    /* The mark matters most in an outage, where a restart cannot ask the fleet for it. */
    if (store->is_shipping_behind && !unshipped->is_behind) {
        unshipped->save_due_ns = 0;
    }
    unshipped->is_behind = store->is_shipping_behind;
    int64_t epoch_to_leave = store->epoch_to_leave;
    store->epoch_to_leave = 0;
    pthread_mutex_unlock(&store->mutex);
    if (epoch_to_leave) {
        /* After a failure, the shipper asks again. */
        epoch_renumber(&store->writer, epoch_to_leave);
        db_end(&store->writer, &(struct error){0});
    }
    unshipped->is_waiting = false;
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns >= unshipped->save_due_ns) {
        save_mark(unshipped, &store->writer);
    }
    if (now_ns >= unshipped->log_due_ns) {
        log_losses(unshipped, &store->options);
    }
    return now_ns + LOOK_EVERY_NS;
}

void unshipped_finish(struct unshipped *unshipped, struct sqlite_store *store) {
    unshipped->save_due_ns = 0;
    unshipped->log_due_ns = 0;
    if (!store->watch.loss.code) {
        unshipped_refresh(unshipped, store);
    }
    buf_free(&unshipped->pauses);
}

static bool holds(struct unshipped *unshipped, struct db *db, int64_t id, int64_t shipped,
                  const char *select_last) {
    if (id <= shipped || unshipped->must_go ||
        db_integer(db, select_last) - shipped > LONGEST_BACKLOG) {
        return false;
    }
    unshipped->is_waiting = true;
    return true;
}

static bool holds_episode(struct unshipped *unshipped, struct db *db, int64_t id) {
    return holds(unshipped, db, id, unshipped->shipped.episode,
                 "SELECT last_episode FROM counters");
}

bool unshipped_holds_event(struct unshipped *unshipped, struct db *db, int64_t id) {
    return holds(unshipped, db, id, unshipped->shipped.event, "SELECT last_event FROM counters");
}

bool unshipped_pause_run(struct unshipped *unshipped, struct db *db, int64_t run, int64_t id) {
    if (!holds_episode(unshipped, db, id) ||
        !buf_try_reserve(&unshipped->pauses, sizeof(struct pause))) {
        return false;
    }
    buf_put(&unshipped->pauses, &(struct pause){run, id}, sizeof(struct pause));
    return true;
}

static struct pause *find_pause(const struct unshipped *unshipped, int64_t run) {
    struct pause *pauses = (struct pause *)unshipped->pauses.data;
    for (size_t i = 0; i < unshipped->pauses.size / sizeof *pauses; i++) {
        if (pauses[i].run == run) {
            return &pauses[i];
        }
    }
    return NULL;
}

bool unshipped_holds_run(struct unshipped *unshipped, struct db *db, int64_t run) {
    const struct pause *pause = find_pause(unshipped, run);
    return pause && holds_episode(unshipped, db, pause->episode);
}

int64_t unshipped_resume_run(struct unshipped *unshipped, int64_t run) {
    struct pause *pause = find_pause(unshipped, run);
    if (!pause) {
        return 0;
    }
    int64_t after_id = pause->episode - 1;
    unshipped->pauses.size -= sizeof *pause;
    memmove(pause, unshipped->pauses.data + unshipped->pauses.size, sizeof *pause);
    return after_id;
}

static int64_t count_marks(struct db *db, int64_t run, int kind, int64_t after, int64_t most) {
    int64_t count = 0;
    if (after == INT64_MAX) {
        return 0;
    }
    struct mark_scan scan = marks_scan(db, run, kind, kind, false, after);
    for (int64_t id = 0; count < most && marks_next(&scan, &id);) {
        count++;
    }
    return count;
}

static struct store_losses count_run(const struct unshipped *unshipped, struct db *db, int64_t run,
                                     int64_t most) {
    const struct store_mark *shipped = &unshipped->shipped;
    struct store_losses lost = {.runs = run > shipped->run};
    lost.episodes = count_marks(db, run, MARK_EPISODE, shipped->episode, most);
    lost.events = count_marks(db, run, MARK_EVENT, shipped->event, most);
    return lost;
}

bool unshipped_has_run(const struct unshipped *unshipped, struct db *db, int64_t run) {
    return is_any(count_run(unshipped, db, run, 1));
}

void unshipped_lose_run(struct unshipped *unshipped, struct db *db, int64_t run) {
    add(&unshipped->losing, count_run(unshipped, db, run, INT64_MAX));
}

/* What a full disk keeps from being stored now is stored with a later job. */
void unshipped_end_job(struct unshipped *unshipped, struct db *db, bool has_succeeded) {
    struct store_losses *unsaved = &unshipped->unsaved;
    if (has_succeeded) {
        add(unsaved, unshipped->losing);
        add(&unshipped->unlogged, unshipped->losing);
    } else {
        /* The job's removals are undone, so a pause may lie past episodes that are still to go. */
        buf_clear(&unshipped->pauses);
    }
    unshipped->losing = (struct store_losses){0};
    if (!is_any(*unsaved)) {
        return;
    }
    db_run(db,
           "UPDATE counters SET lost_episodes = lost_episodes + ?, lost_events = lost_events + ?,"
           " lost_runs = lost_runs + ?",
           DB_INT(unsaved->episodes), DB_INT(unsaved->events), DB_INT(unsaved->runs));
    if (db_end(db, &(struct error){0})) {
        *unsaved = (struct store_losses){0};
    }
}
