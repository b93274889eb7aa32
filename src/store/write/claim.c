/* Claiming a run for a connection, and rebuilding its judge from what is stored. */
#include "store/read/read.h"
#include "store/sqlite/damage.h"
#include "store/tables/run_table.h"

#include <stdio.h>
#include <stdlib.h>

bool store_is_claimed(const struct sqlite_store *store, const char *id) {
    const struct store_journal *journal;
    LIST_FOREACH(journal, &store->journals, in_store) {
        if (strcmp(journal->id, id) == 0 && !journal->refusal.code) {
            return true;
        }
    }
    return false;
}

bool store_hold_claims(struct sqlite_store *store, const char *id) {
    pthread_mutex_lock(&store->mutex);
    bool is_free = !store_is_claimed(store, id);
    assert(!store->held_id);
    if (is_free) {
        store->held_id = id;
    }
    pthread_mutex_unlock(&store->mutex);
    return is_free;
}

void store_allow_claims(struct sqlite_store *store) {
    pthread_mutex_lock(&store->mutex);
    store->held_id = NULL;
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
}

void store_refuse_journals(struct sqlite_store *store, const char *id, const struct error *reason) {
    struct store_journal *journal;
    pthread_mutex_lock(&store->mutex);
    LIST_FOREACH(journal, &store->journals, in_store) {
        if (strcmp(journal->id, id) == 0 && !journal->refusal.code) {
            journal->refusal = *reason;
            store->has_refused_journals = true;
        }
    }
    pthread_mutex_unlock(&store->mutex);
}

bool store_journal_is_refused(const struct store_journal *journal, struct error *reason) {
    struct sqlite_store *store = journal->store;
    if (!store->has_refused_journals) {
        return false;
    }
    pthread_mutex_lock(&store->mutex);
    *reason = journal->refusal;
    pthread_mutex_unlock(&store->mutex);
    return reason->code != ERROR_NONE;
}

static struct store_journal *new_journal(struct sqlite_store *store, const char *id) {
    struct store_journal *journal = calloc(1, sizeof *journal);
    if (!journal) {
        return NULL;
    }
    journal->store = store;
    snprintf(journal->id, sizeof journal->id, "%s", id);
    pthread_mutex_lock(&store->mutex);
    while (store->held_id && strcmp(store->held_id, id) == 0) {
        pthread_cond_wait(&store->change, &store->mutex);
    }
    LIST_INSERT_HEAD(&store->journals, journal, in_store);
    pthread_mutex_unlock(&store->mutex);
    return journal;
}

void store_journal_free(struct store_journal *journal) {
    if (!journal) {
        return;
    }
    struct sqlite_store *store = journal->store;
    pthread_mutex_lock(&store->mutex);
    LIST_REMOVE(journal, in_store);
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
    buf_free(&journal->records);
    free(journal);
}

static void restore_parts(struct db *db, const struct run_row *run, struct judge *judge) {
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

static void restore_worlds(struct db *db, const struct run_row *run, struct judge *judge) {
    struct rows rows = run_world_states(db, run);
    while (rows_next(rows)) {
        struct cursor state = rows_blob(rows, 0);
        struct error error;
        if (!judge_restore_world(judge, state.at, state.left, &error)) {
            db_fail_with(db, &error);
        }
    }
}

static struct judge *restore_judge(struct db *db, const struct run_row *run,
                                   const struct opening_row *opening,
                                   const struct judge_effects *effects) {
    struct error error;
    struct policy *policy = policy_from_text(opening->policy, NULL, &error);
    if (!policy) {
        db_fail_with(db, &error);
        return NULL;
    }
    struct judge *judge = judge_new(policy, run->worlds, opening->dt_s, effects, &error);
    if (!judge) {
        db_fail_with(db, &error);
        return NULL;
    }
    restore_parts(db, run, judge);
    if (run_may_go_on(db, run)) {
        restore_worlds(db, run, judge);
    }
    judge_set_totals(judge, run->totals);
    /* What was just restored is stored already, so it must not count as changed. */
    judge_take_changes(judge, &(struct judge_visitor){0});
    return judge;
}

static void read_claim(struct db *db, const struct run_row *run,
                       const struct judge_effects *effects, struct store_claim *out) {
    struct opening_row opening;
    if (!run_load_opening(db, run->key, &opening)) {
        return;
    }
    out->exists = true;
    out->may_go_on = run_may_go_on(db, run);
    out->key = run->key;
    out->state = run->state;
    out->seq = run->seq;
    snprintf(out->owner, sizeof out->owner, "%s", opening.owner ? opening.owner : "");
    if (opening.stream) {
        out->stream = strdup(opening.stream);
        if (!out->stream) {
            db_no_memory(db);
        }
    }
    if (effects) {
        out->judge = restore_judge(db, run, &opening, effects);
    }
}

bool store_claim(struct store *store, const char *id, const struct judge_effects *effects,
                 struct store_claim *out, struct error *error) {
    *out = (struct store_claim){.journal = new_journal(sqlite_store_of(store), id)};
    if (!out->journal) {
        return error_no_memory(error);
    }
    struct snapshot *snapshot = snapshot_begin(store, READER_FOR_INGEST);
    struct db *db = db_of(snapshot);
    struct run_row run;
    struct damage_row damage;
    if (run_find(db, id, &run)) {
        if (damage_find(sqlite_store_of(store), run.key, &damage) && damage.is_set_aside) {
            db_fail(db, ERROR_CORRUPT, "%s", damage.cause);
        }
        run_expect_readable(db, &run);
        read_claim(db, &run, effects, out);
    }
    if (snapshot_end(snapshot, error)) {
        return true;
    }
    store_journal_free(out->journal);
    /* Whatever else the judge refuses came from the store too. */
    if (error->code != ERROR_NO_MEMORY && error->code != ERROR_STORE_FAILING) {
        damage_set_aside(sqlite_store_of(store), run.key, id, error);
    }
    judge_free(out->judge);
    free(out->stream);
    *out = (struct store_claim){0};
    return false;
}

bool store_reopen(const struct store_claim *claim, struct error *error) {
    if (claim->state != RUN_CLOSED) {
        return true;
    }
    struct store *store = &claim->journal->store->interface;
    struct run_row run = {.key = claim->key};
    memcpy(run.id, claim->journal->id, sizeof run.id);
    return store->ops->change_run(store, &run, &(struct run_change){.action = ACTION_REOPEN},
                                  error);
}
