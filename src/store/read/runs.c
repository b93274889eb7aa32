/* Reading runs and groups as a whole: finding and counting them, and a run's totals. */
#include "store/read/read.h"

#include "base/clock.h"
#include "store/sqlite/file.h"
#include "store/tables/finding_table.h"
#include "store/tables/run_index.h"
#include "store/tables/run_table.h"
#include "store/tables/series_table.h"
#include "store/tables/trend_table.h"

#include <stdio.h>

bool read_run(struct snapshot *snapshot, const char *id_or_name, struct run_row *out) {
    struct db *db = db_of(snapshot);
    if (run_find(db, id_or_name, out)) {
        return true;
    }
    int64_t key = db_integer(db, "SELECT max(key) FROM runs WHERE name = ?", DB_TEXT(id_or_name));
    return run_load(db, key, out);
}

bool read_group(struct snapshot *snapshot, const char *id_or_name, struct group_row *out) {
    struct rows row = db_query(db_of(snapshot),
                               "SELECT key, id FROM groups WHERE key = coalesce("
                               "(SELECT key FROM groups WHERE id = ?1),"
                               " (SELECT max(key) FROM groups WHERE name = ?1))",
                               DB_TEXT(id_or_name));
    if (!rows_next(row)) {
        return false;
    }
    *out = (struct group_row){.key = rows_integer(row, 0)};
    const char *id = rows_text(row, 1);
    snprintf(out->id, sizeof out->id, "%s", id ? id : "");
    return true;
}

void read_members(struct snapshot *snapshot, const struct group_row *group, void *context,
                  void (*visit)(void *, const struct run_row *)) {
    struct db *db = db_of(snapshot);
    struct rows rows =
        db_query(db, "SELECT key FROM runs WHERE group_key = ? ORDER BY key", DB_INT(group->key));
    while (rows_next(rows)) {
        struct run_row run;
        if (run_load(db, rows_integer(rows, 0), &run)) {
            visit(context, &run);
        }
    }
}

bool read_opening(struct snapshot *snapshot, const struct run_row *run, struct opening_row *out) {
    return run_load_opening(db_of(snapshot), run->key, out);
}

bool read_pin(struct snapshot *snapshot, const struct run_row *run, const char **note) {
    struct rows row =
        db_query(db_of(snapshot), "SELECT note FROM pins WHERE run = ?", DB_INT(run->key));
    bool pinned = rows_next(row);
    *note = pinned ? rows_text(row, 0) : NULL;
    return pinned;
}

const char *read_tag(struct snapshot *snapshot, const struct run_row *run, const char *key) {
    return db_text(db_of(snapshot), "SELECT value FROM tags WHERE run = ? AND key = ?",
                   DB_INT(run->key), DB_TEXT(key));
}

void read_tags(struct snapshot *snapshot, const struct run_row *run, void *context,
               void (*visit)(void *, const char *, const char *)) {
    struct rows rows =
        db_query(db_of(snapshot), "SELECT key, value FROM tags WHERE run = ? ORDER BY key",
                 DB_INT(run->key));
    while (rows_next(rows)) {
        visit(context, rows_text(rows, 0), rows_text(rows, 1));
    }
}

void read_tag_keys(struct snapshot *snapshot, struct scan *scan,
                   void (*visit)(void *, const char *, int64_t)) {
    int64_t position = scan_start(scan);
    struct rows rows = db_query(
        db_of(snapshot), "SELECT key, runs FROM run_index_keys ORDER BY key LIMIT -1 OFFSET ?",
        DB_INT(position));
    while (rows_next(rows) && scan_take(scan, ++position)) {
        visit(scan->context, rows_text(rows, 0), rows_integer(rows, 1));
    }
}

const char *read_part_name(struct snapshot *snapshot, const struct run_row *run, uint32_t part) {
    return db_text(db_of(snapshot), "SELECT name FROM parts WHERE run = ? AND number = ?",
                   DB_INT(run->key), DB_INT(part));
}

struct findings read_findings(struct snapshot *snapshot, const struct run_row *run) {
    return findings_load(db_of(snapshot), run->key);
}

void read_trend(struct snapshot *snapshot, const struct run_row *run, struct trend *out) {
    trend_load(db_of(snapshot), run->key, out);
}

void read_series(struct snapshot *snapshot, const struct run_row *run, void *context,
                 void (*visit)(void *, const struct series_row *)) {
    series_read(db_of(snapshot), run->key, context, visit);
}

void read_census(struct snapshot *snapshot, struct store_census *out) {
    struct db *db = db_of(snapshot);
    const struct sqlite_store *store = ((struct reader *)snapshot)->store;
    *out = (struct store_census){.used_bytes = store_file_used_bytes(db),
                                 .max_bytes = store->options.max_bytes};
    for (int state = RUN_DISCONNECTED; state <= RUN_CLOSED; state++) {
        out->runs[state] = (uint64_t)db_integer(
            db, "SELECT runs FROM run_index_counts WHERE facet = ?", DB_INT(FACET_OF_STATE(state)));
    }
    int64_t now_us = clock_wall_us();
    struct rows rows = db_query(db, "SELECT run FROM run_index_facets WHERE facet = ?",
                                DB_INT(FACET_OF_STATE(RUN_LIVE)));
    struct run_row run;
    while (rows_next(rows) && run_load(db, rows_integer(rows, 0), &run)) {
        out->runs[run_state_now(&run, now_us)]++;
        for (int status = 0; status < STATUS_COUNT; status++) {
            out->connected_worlds[status] += run.world_counts[status];
        }
    }
}
