/* Reading runs as a whole: finding, listing and counting them, and their tags, parts and trends. */
#include "store/read/read.h"

#include "base/clock.h"
#include "store/sqlite/file.h"
#include "store/sqlite/run_table.h"
#include "store/sqlite/trend_table.h"

/* run_state_now in SQL. ?1 is the time before which a live run is stale. */
#define STATE_NOW "iif(state = 0 AND active_us < ?1, 3, state)"
_Static_assert(RUN_LIVE == 0 && RUN_STALE == 3, "STATE_NOW spells these out");
_Static_assert(STORE_ANY + 1 == 0, "SELECT_RUNS spells it out");

#define SELECT_RUNS(by_name)                                                                       \
    "SELECT r.key FROM runs r CROSS JOIN progress p WHERE p.run = r.key AND " by_name              \
    " AND r.key < ?3 AND opened_us >= ?4 AND opened_us < ?5"                                       \
    " AND ?6 IN (-1, worst_status) AND (?7 < 0 OR seen_flags >> ?7 & 1)"                           \
    " AND ?8 IN (-1, " STATE_NOW ")"                                                               \
    " AND (?9 IS NULL OR instr(lower(r.id), lower(?9)) OR instr(lower(name), lower(?9))"           \
    "  OR instr(lower(engine), lower(?9)) OR EXISTS (SELECT 1 FROM tags t WHERE t.run = r.key"     \
    "   AND instr(lower(t.key || ':' || t.value), lower(?9))))"                                    \
    " ORDER BY r.key DESC"

bool read_run(struct snapshot *snapshot, const char *id_or_name, struct run_row *out) {
    struct db *db = db_of(snapshot);
    if (run_find(db, id_or_name, out)) {
        return true;
    }
    int64_t key = db_integer(db, "SELECT max(key) FROM runs WHERE name = ?", DB_TEXT(id_or_name));
    return run_load(db, key, out);
}

static bool has_tags(struct db *db, int64_t run, const struct run_filter *filter) {
    for (size_t i = 0; i < filter->tag_count; i++) {
        if (!db_integer(db, "SELECT 1 FROM tags WHERE run = ? AND key || ':' || value = ?",
                        DB_INT(run), DB_TEXT(filter->tags[i]))) {
            return false;
        }
    }
    return true;
}

void read_runs(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
               void (*visit)(void *, const struct run_row *)) {
    assert(filter->flag < FLAG_CAPACITY);
    struct db *db = db_of(snapshot);
    scan->newest_first = true;
    struct rows rows =
        db_query(db, filter->name ? SELECT_RUNS("name = ?2") : SELECT_RUNS("?2 IS NULL"),
                 DB_INT(clock_wall_us() - RUN_STALE_AFTER_US), DB_TEXT(filter->name),
                 DB_INT(scan_start(scan)), DB_INT(filter->since_us), DB_INT(filter->until_us),
                 DB_INT(filter->worst_status), DB_INT(filter->flag), DB_INT(filter->state),
                 DB_TEXT(filter->search));
    while (rows_next(rows)) {
        int64_t key = rows_integer(rows, 0);
        if (!has_tags(db, key, filter)) {
            continue;
        }
        if (!scan_take(scan, key)) {
            return;
        }
        struct run_row run;
        if (run_load(db, key, &run)) {
            visit(scan->context, &run);
        }
    }
}

bool read_opening(struct snapshot *snapshot, const struct run_row *run, struct opening_row *out) {
    return run_load_opening(db_of(snapshot), run->key, out);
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
    struct rows rows =
        db_query(db_of(snapshot),
                 "SELECT key, count(*) FROM tags GROUP BY key ORDER BY key LIMIT -1 OFFSET ?",
                 DB_INT(position));
    while (rows_next(rows) && scan_take(scan, ++position)) {
        visit(scan->context, rows_text(rows, 0), rows_integer(rows, 1));
    }
}

const char *read_part_name(struct snapshot *snapshot, const struct run_row *run, uint32_t part) {
    return db_text(db_of(snapshot), "SELECT name FROM parts WHERE run = ? AND number = ?",
                   DB_INT(run->key), DB_INT(part));
}

void read_trend(struct snapshot *snapshot, const struct run_row *run, struct trend *out) {
    trend_load(db_of(snapshot), run->key, out);
}

void read_census(struct snapshot *snapshot, struct store_census *out) {
    struct db *db = db_of(snapshot);
    const struct sqlite_store *store = ((struct reader *)snapshot)->store;
    *out = (struct store_census){.used_bytes = store_file_used_bytes(db),
                                 .max_bytes = store->options.max_bytes};
    struct rows rows = db_query(db, "SELECT run, " STATE_NOW " FROM progress",
                                DB_INT(clock_wall_us() - RUN_STALE_AFTER_US));
    while (rows_next(rows)) {
        uint64_t state = (uint64_t)rows_integer(rows, 1) % RUN_STATE_COUNT;
        out->runs[state]++;
        if (state == RUN_LIVE || state == RUN_STALE) {
            struct run_row run;
            run_load(db, rows_integer(rows, 0), &run);
            for (int status = 0; status < STATUS_COUNT; status++) {
                out->connected_worlds[status] += run.world_counts[status];
            }
        }
    }
}
