#include "store/write/isolate.h"

#include "store/sqlite/damage.h"
#include "store/tables/episode_table.h"
#include "store/write/commit.h"
#include "store/write/record.h"

/* Takes the next run's records from `records`, as a batch that owns nothing. NULL at the end. */
static struct store_journal *next_run(struct cursor *records, struct store_batch *out) {
    const uint8_t *start = records->at;
    struct record record;
    if (!record_next(records, &record)) {
        return NULL;
    }
    assert(record.kind == RECORD_RUN);
    struct store_journal *journal = record.run.journal;
    struct cursor ahead = *records;
    while (record_next(&ahead, &record) && record.kind != RECORD_RUN) {
        *records = ahead;
    }
    *out = (struct store_batch){
        .records = {.data = (uint8_t *)start, .size = (size_t)(records->at - start)}};
    return journal;
}

void isolate_drop_refused(struct sqlite_store *store, struct store_batch *batch) {
    if (!store->has_refused_journals) {
        return;
    }
    struct cursor records = {.at = batch->records.data, .left = batch->records.size};
    struct store_batch run;
    struct store_journal *journal;
    struct error refusal;
    batch->records.size = 0;
    while ((journal = next_run(&records, &run))) {
        if (!store_journal_is_refused(journal, &refusal)) {
            memmove(batch->records.data + batch->records.size, run.records.data, run.records.size);
            batch->records.size += run.records.size;
        }
    }
}

static void roll_back(struct db *db, void *context) {
    (void)context;
    db_fail(db, ERROR_INTERRUPTED, "this was only a try");
}

/* Touches what every run writes to: the counters, the newest pages of history, and free pages. */
static bool shared_pages_are_sound(struct db *db, struct error *error) {
    db_run(db, "BEGIN IMMEDIATE");
    if (!db_integer(db, "SELECT last_episode >= ifnull((SELECT max(id) FROM episodes), 0)"
                        " AND last_event >= ifnull((SELECT max(id) FROM events), 0)"
                        " FROM counters")) {
        db_fail(db, ERROR_CORRUPT, "the counters of ids are corrupt");
    }
    db_run(db,
           "SELECT count(*) FROM episodes_by_world"
           " WHERE slot >= (SELECT last_episode FROM counters) / ? * ?",
           DB_INT(EPISODE_SEGMENT_IDS), DB_INT(JUDGE_MAX_WORLDS));
    db_run(db, "INSERT INTO damage VALUES (0, 0, zeroblob(1 << 18))");
    db_end(db, error);
    return !error_is_damage(error);
}

static bool set_damaged_runs_aside(struct sqlite_store *store, const struct store_batch *batch) {
    struct db *db = &store->writer;
    struct cursor records = {.at = batch->records.data, .left = batch->records.size};
    struct store_batch run;
    struct store_journal *journal;
    bool found = false;
    while ((journal = next_run(&records, &run))) {
        struct commit_counts counts;
        struct error cause;
        struct error ignored;
        commit_batch(db, &run, &store->options, &counts, &cause);
        if (error_is_damage(&cause)) {
            int64_t key = db_integer(db, "SELECT key FROM runs WHERE id = ?", DB_TEXT(journal->id));
            db_end(db, &ignored);
            damage_set_aside(store, key, journal->id, &cause);
            found = true;
        }
    }
    return found;
}

bool isolate_damage(struct sqlite_store *store, const struct store_batch *batch,
                    struct error *error) {
    struct db *db = &store->writer;
    struct error shared;
    db->before_commit = roll_back;
    bool found = shared_pages_are_sound(db, &shared) && set_damaged_runs_aside(store, batch);
    db->before_commit = NULL;
    if (found) {
        return true;
    }
    damage_note(store, 0, NULL, error);
    return error_set(error, ERROR_CORRUPT,
                     "the store is damaged where every run writes: %s; stop the daemon and run "
                     "`simhealth repair`",
                     error->message);
}
