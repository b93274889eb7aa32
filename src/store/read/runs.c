/* Reading runs and groups as a whole: finding, listing and counting them, and a run's totals. */
#include "store/read/read.h"

#include "base/clock.h"
#include "store/sqlite/file.h"
#include "store/sqlite/finding_table.h"
#include "store/sqlite/run_table.h"
#include "store/sqlite/series_table.h"
#include "store/sqlite/trend_table.h"

#include <stdio.h>

/* run_state_now in SQL. ?1 is the time before which a live run is stale. */
#define STATE_NOW "iif(state = 0 AND active_us < ?1, 3, state)"
_Static_assert(RUN_LIVE == 0 && RUN_STALE == 3, "STATE_NOW spells these out");
_Static_assert(STORE_ANY + 1 == 0, "the lists spell it out");

/* Both lists take the parameters of query_list. */
#define HAS_FLAG "(?7 < 0 OR seen_flags >> ?7 & 1)"
#define HAS_TEXT                                                                                   \
    "(?9 IS NULL OR instr(lower(r.id), lower(?9)) OR instr(lower(r.name), lower(?9))"              \
    " OR instr(lower(engine), lower(?9)) OR EXISTS (SELECT 1 FROM tags t WHERE t.run = r.key"      \
    "  AND instr(lower(t.key || ':' || t.value), lower(?9))))"
#define SELECT_RUNS(indexed)                                                                       \
    "SELECT r.key FROM runs r CROSS JOIN progress p WHERE p.run = r.key AND " indexed              \
    " AND r.key < ?3 AND opened_us >= ?4 AND opened_us < ?5 AND ?6 IN (-1, worst_status)"          \
    " AND ?8 IN (-1, " STATE_NOW ") AND " HAS_FLAG " AND " HAS_TEXT " ORDER BY r.key DESC"
/* The digits are run_states_by_activity. */
#define GROUP_STATE "substr('0312', min(instr('0312', " STATE_NOW ")), 1) + 0"
#define SELECT_GROUPS(indexed)                                                                     \
    "SELECT key, id FROM groups g WHERE " indexed " AND key < ?3 AND ("                            \
    " SELECT min(opened_us) >= ?4 AND min(opened_us) < ?5 AND ?6 IN (-1, max(worst_status))"       \
    "  AND ?8 IN (-1, " GROUP_STATE ") AND max(" HAS_FLAG ")"                                      \
    "  AND (instr(g.id, lower(?9)) OR max(" HAS_TEXT "))"                                          \
    " FROM runs r CROSS JOIN progress p WHERE p.run = r.key AND group_key = g.key"                 \
    ") ORDER BY key DESC"
#define HAS_TAG " t.key || ':' || value = ?"

bool read_run(struct snapshot *snapshot, const char *id_or_name, struct run_row *out) {
    struct db *db = db_of(snapshot);
    if (run_find(db, id_or_name, out)) {
        return true;
    }
    int64_t key = db_integer(db, "SELECT max(key) FROM runs WHERE name = ?", DB_TEXT(id_or_name));
    return run_load(db, key, out);
}

static struct rows query_list(struct db *db, const char *sql, const struct run_filter *filter,
                              struct scan *scan) {
    assert(filter->flag < FLAG_CAPACITY);
    scan->newest_first = true;
    return db_query(db, sql, DB_INT(clock_wall_us() - RUN_STALE_AFTER_US), DB_TEXT(filter->name),
                    DB_INT(scan_start(scan)), DB_INT(filter->since_us), DB_INT(filter->until_us),
                    DB_INT(filter->worst_status), DB_INT(filter->flag), DB_INT(filter->state),
                    DB_TEXT(filter->search), DB_INT(filter->group_key));
}

/* `sql` gives a row if the run or group with that key has one tag. */
static bool has_tags(struct db *db, const char *sql, int64_t key, const struct run_filter *filter) {
    for (size_t i = 0; i < filter->tag_count; i++) {
        if (!db_integer(db, sql, DB_INT(key), DB_TEXT(filter->tags[i]))) {
            return false;
        }
    }
    return true;
}

void read_runs(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
               void (*visit)(void *, const struct run_row *)) {
    struct db *db = db_of(snapshot);
    const char *sql = filter->name ? SELECT_RUNS("name = ?2") : SELECT_RUNS("?2 IS NULL");
    if (filter->group_key) {
        sql = SELECT_RUNS("group_key = ?10 AND (?2 IS NULL OR name = ?2)");
    }
    struct rows rows = query_list(db, sql, filter, scan);
    while (rows_next(rows)) {
        int64_t key = rows_integer(rows, 0);
        if (!has_tags(db, "SELECT 1 FROM tags t WHERE run = ? AND" HAS_TAG, key, filter)) {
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

/* From a row of key and id. */
static struct group_row group_of(struct rows row) {
    struct group_row group = {.key = rows_integer(row, 0)};
    const char *id = rows_text(row, 1);
    snprintf(group.id, sizeof group.id, "%s", id ? id : "");
    return group;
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
    *out = group_of(row);
    return true;
}

void read_groups(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                 void (*visit)(void *, const struct group_row *)) {
    static const char *const has_tag =
        "SELECT 1 FROM runs r CROSS JOIN tags t WHERE group_key = ? AND run = r.key AND" HAS_TAG;
    struct db *db = db_of(snapshot);
    const char *sql = filter->name ? SELECT_GROUPS("g.name = ?2") : SELECT_GROUPS("?2 IS NULL");
    struct rows rows = query_list(db, sql, filter, scan);
    while (rows_next(rows)) {
        struct group_row group = group_of(rows);
        if (!has_tags(db, has_tag, group.key, filter)) {
            continue;
        }
        if (!scan_take(scan, group.key)) {
            return;
        }
        visit(scan->context, &group);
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
