/* Claiming a run for a connection, and rebuilding its judge. */
#include "store/run.h"

#include <stdio.h>
#include <stdlib.h>

bool store_is_claimed(const struct store *store, const char *id) {
    for (const struct store_journal *journal = store->journals; journal; journal = journal->next) {
        if (strcmp(journal->id, id) == 0) {
            return true;
        }
    }
    return false;
}

static struct store_journal *new_journal(struct store *store, const char *id) {
    struct store_journal *journal = calloc(1, sizeof *journal);
    if (!journal) {
        return NULL;
    }
    journal->store = store;
    snprintf(journal->id, sizeof journal->id, "%s", id);
    pthread_mutex_lock(&store->mutex);
    while (store->deleting_id && strcmp(store->deleting_id, id) == 0) {
        pthread_cond_wait(&store->change, &store->mutex);
    }
    journal->next = store->journals;
    if (journal->next) {
        journal->next->previous = journal;
    }
    store->journals = journal;
    pthread_mutex_unlock(&store->mutex);
    return journal;
}

void store_journal_free(struct store_journal *journal) {
    if (!journal) {
        return;
    }
    struct store *store = journal->store;
    pthread_mutex_lock(&store->mutex);
    *(journal->previous ? &journal->previous->next : &store->journals) = journal->next;
    if (journal->next) {
        journal->next->previous = journal->previous;
    }
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
    buf_free(&journal->records);
    free(journal);
}

static void restore_parts(struct db *db, const struct run *run, struct judge *judge) {
    struct rows rows = db_query(db,
                                "SELECT name, body, kind, thickness_m, size_m, soft_m, mass_kg"
                                " FROM parts WHERE run = ? ORDER BY number",
                                DB_INT(run->key));
    while (rows_next(rows)) {
        struct part part = {.name = rows_text(rows, 0),
                            .body = rows_text(rows, 1),
                            .kind = (enum part_kind)rows_integer(rows, 2),
                            .thickness_m = rows_real(rows, 3),
                            .size_m = rows_real(rows, 4),
                            .soft_m = rows_real(rows, 5),
                            .mass_kg = rows_real(rows, 6)};
        struct error error;
        if (!judge_set_parts(judge, &part, 1, &error)) {
            db_fail_with(db, &error);
        }
    }
}

static void restore_worlds(struct db *db, const struct run *run, struct judge *judge) {
    struct rows rows =
        db_query(db, "SELECT state FROM worlds WHERE key >= ? AND key < ?",
                 DB_INT(world_key(run->key, 0)), DB_INT(world_key(run->key, run->worlds)));
    while (rows_next(rows)) {
        struct cursor state = rows_blob(rows, 0);
        struct error error;
        if (!judge_restore_world(judge, state.at, state.left, &error)) {
            db_fail_with(db, &error);
        }
    }
}

static struct judge *restore_judge(struct db *db, const struct run *run, double dt_s,
                                   const struct judge_effects *effects) {
    struct policy *policy = run_load_policy(db, run->key);
    if (!policy) {
        return NULL;
    }
    struct error error;
    struct judge *judge = judge_new(policy, run->worlds, dt_s, effects, &error);
    if (!judge) {
        db_fail_with(db, &error);
        return NULL;
    }
    restore_parts(db, run, judge);
    if (run->state != RUN_CLOSED) {
        restore_worlds(db, run, judge);
    }
    judge_set_totals(judge, run->totals);
    judge_take_changes(judge, &(struct judge_visitor){0});
    return judge;
}

static void read_claim(struct db *db, const struct run *run, const struct judge_effects *effects,
                       struct store_claim *out) {
    struct rows row = db_query(db, "SELECT stream, dt_s FROM runs WHERE key = ?", DB_INT(run->key));
    if (!rows_next(row)) {
        return;
    }
    const char *stream = rows_text(row, 0);
    out->exists = true;
    out->state = run->state;
    out->seq = run->seq;
    out->stream = stream ? strdup(stream) : NULL;
    if (stream && !out->stream) {
        db_no_memory(db);
    }
    out->judge = effects ? restore_judge(db, run, rows_real(row, 1), effects) : NULL;
}

bool store_claim(struct store *store, const char *id, const struct judge_effects *effects,
                 struct store_claim *out, struct error *error) {
    *out = (struct store_claim){.journal = new_journal(store, id)};
    if (!out->journal) {
        return error_no_memory(error);
    }
    struct db *db = store_begin_read(store, READER_FOR_INGEST);
    struct run run;
    if (run_find(db, id, &run)) {
        read_claim(db, &run, effects, out);
    }
    if (store_end_read(store, db, error)) {
        return true;
    }
    store_journal_free(out->journal);
    judge_free(out->judge);
    free(out->stream);
    *out = (struct store_claim){0};
    return false;
}
