#include "store/tables/series_table.h"

#define SELECT_SERIES "SELECT name, period, ended_us, totals, run FROM series WHERE run = ?"

static bool next_row(struct rows rows, struct series_row *out) {
    if (!rows_next(rows)) {
        return false;
    }
    *out = (struct series_row){.name = rows_text(rows, 0),
                               .period = (int)rows_integer(rows, 1),
                               .ended_us = rows_integer(rows, 2),
                               .totals = rows_blob(rows, 3),
                               .run = rows_integer(rows, 4)};
    return out->name != NULL;
}

void series_read(struct db *db, int64_t run, void *context,
                 void (*visit)(void *, const struct series_row *)) {
    struct rows rows = db_query(db, SELECT_SERIES " ORDER BY period, name", DB_INT(run));
    struct series_row row;
    while (next_row(rows, &row)) {
        visit(context, &row);
    }
}

static void load(struct db *db, int64_t run, int period, struct series_set *set) {
    struct rows rows = db_query(db, SELECT_SERIES " AND period = ?", DB_INT(run), DB_INT(period));
    struct series_row row;
    while (next_row(rows, &row)) {
        struct series *series = series_get(set, row.name, period);
        if (series && !totals_merge(&series->totals, row.totals, 0)) {
            db_fail(db, ERROR_CORRUPT, "a run's outcome totals are corrupt");
        }
    }
}

static void count(struct series *series, const struct series_episode *episode, double value) {
    if (series) {
        totals_add(&series->totals, episode->spells, value);
        series->ended_us = episode->ended_us;
        series->changed = true;
    }
}

void series_add(struct db *db, int64_t run, struct series_changes *changes,
                const struct series_episode *episode) {
    int period = period_of(episode->number);
    struct series *series = series_get(&changes->periods, "", period);
    if (series && !series->changed) {
        /* It is there already, so loading it moves nothing. */
        load(db, run, period, &changes->periods);
    }
    count(series, episode, 0);
    for (size_t i = 0; i < episode->value_count; i++) {
        const struct outcome_value *value = &episode->values[i];
        if (strcmp(value->name, "seed") == 0) {
            continue;
        }
        /* All at once, so that the stored names count against the set's limit. */
        if (changes->outcomes.list.size == 0) {
            load(db, run, NO_PERIOD, &changes->outcomes);
        }
        count(series_get(&changes->outcomes, value->name, NO_PERIOD), episode, value->value);
    }
}

static void save(struct db *db, int64_t run, struct series_set *set) {
    struct buf bytes = {0};
    SERIES_FOREACH(series, set) {
        if (!series->changed) {
            continue;
        }
        bytes.size = 0;
        totals_encode(&series->totals, &bytes);
        db_run(db,
               "INSERT INTO series VALUES (?, ?, ?, ?4, ?5)"
               " ON CONFLICT DO UPDATE SET ended_us = ?4, totals = ?5",
               DB_INT(run), DB_INT(series->period), DB_TEXT(series->name), DB_INT(series->ended_us),
               DB_BLOB(bytes.data, bytes.size));
    }
    if (set->list.failed || bytes.failed) {
        db_no_memory(db);
    }
    buf_free(&bytes);
    series_set_free(set);
}

void series_save(struct db *db, int64_t run, struct series_changes *changes) {
    save(db, run, &changes->periods);
    save(db, run, &changes->outcomes);
}
