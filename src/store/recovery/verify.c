/* Checking a store: its pages, then each row by itself, then that the tables agree. */
#include "store/recovery/offline.h"
#include "store/recovery/schema.h"
#include "store/tables/id_bitmaps.h"

#include <inttypes.h>

#define OF_RUNS "SELECT id FROM runs r WHERE id NOT NULL AND "
#define WRONG_MARKS(kind)                                                                          \
    "SELECT id FROM runs JOIN unmarked ON run = key WHERE kind = " kind                            \
    " AND n != 0 AND id NOT NULL"
_Static_assert(MARK_EVENT == 0 && MARK_EPISODE == 1, "the agreements spell these out");

/* Each gives a row for each disagreement, with the run's id or NULL. */
static const struct agreement {
    const char *what;
    const char *sql;
    int since_version;
} agreements[] = {
    {"its totals are missing", OF_RUNS "key NOT IN (SELECT run FROM progress)", 1},
    {"there are totals of a run that is missing",
     "SELECT NULL FROM progress WHERE run NOT IN (SELECT key FROM runs WHERE id NOT NULL)", 1},
    {"its group is missing", OF_RUNS "NOT EXISTS (SELECT 1 FROM groups WHERE key = r.group_key)",
     3},
    {"the totals of some of its worlds are missing",
     OF_RUNS "EXISTS (SELECT 1 FROM worlds w WHERE w.key >= r.key << 20"
             " AND w.key < r.key + 1 << 20 AND w.key / 64 * 64 NOT IN (SELECT key FROM tallies))",
     1},
    {"its episodes do not match their index", WRONG_MARKS("1"), 1},
    {"its events do not match their index", WRONG_MARKS("0"), 1},
    {"an attachment's bytes are missing",
     "SELECT DISTINCT r.id FROM runs r JOIN attachments ON run = key WHERE r.id NOT NULL"
     " AND content > 0 AND content NOT IN (SELECT id FROM contents c WHERE received ="
     " (SELECT total(length(bytes)) FROM pieces p WHERE p.content = c.id))",
     1},
    {"the counters of ids are missing or behind",
     "SELECT NULL WHERE (SELECT count(*) FROM counters) != 1"
     " OR (SELECT last_episode FROM counters) < (SELECT max(id) FROM episodes)"
     " OR (SELECT last_event FROM counters) < (SELECT max(id) FROM events)",
     1},
    {"the store's identity is missing", "SELECT NULL WHERE (SELECT count(*) FROM identity) != 1",
     2},
};
_Static_assert(TALLY_BLOCK_WORLDS == 64, "the agreements spell it out");

/* Ends a check. Damage that stopped it is a problem, and any other error stays in `db`. */
static void end_check(struct db *db, struct store_report *report, const char *subject) {
    struct error error;
    if (db_end(db, &error)) {
        return;
    }
    if (error.code == ERROR_CORRUPT) {
        report_problem(report, NULL, "%s cannot all be read", subject);
    } else {
        db_fail_with(db, &error);
    }
}

static void check_pages(struct db *db, struct store_report *report) {
    struct rows rows = db_query(db, "PRAGMA integrity_check(10)");
    while (rows_next(rows)) {
        const char *line = rows_text(rows, 0);
        while (line && *line && strcmp(line, "ok") != 0) {
            int size = (int)strcspn(line, "\n");
            if (*line != '*') {
                report_problem(report, NULL, "%.*s", size, line);
            }
            line += size + (line[size] == '\n');
        }
    }
    end_check(db, report, "the pages");
}

static void check_rows(struct db *db, struct schema_table *table, struct store_report *report) {
    struct rows rows = db_query_made(
        db,
        "SELECT (SELECT id FROM runs WHERE key = run_key), n FROM (SELECT %s run_key, count(*) n"
        " FROM %s NOT INDEXED WHERE NOT (%s) GROUP BY 1)"
        " WHERE run_key NOT IN (SELECT key FROM runs WHERE id IS NULL) OR run_key IS NULL",
        table->run_sql, table->name, buf_text(&table->sound));
    while (rows_next(rows)) {
        int64_t count = rows_integer(rows, 1);
        report_problem(report, rows_text(rows, 0), "%" PRId64 " %s of `%s` cannot be decoded",
                       count, count == 1 ? "row" : "rows", table->name);
    }
    rows_close(rows);
    char subject[SCHEMA_NAME_SIZE + 16];
    sqlite3_snprintf(sizeof subject, subject, "the table `%s`", table->name);
    end_check(db, report, subject);
}

/* `rows` gives a run, a kind of mark and a count. GROUP BY would hold all of them in memory. */
static void add_unmarked(struct db *db, const char *rows) {
    db_run_made(db,
                "INSERT INTO unmarked SELECT * FROM (%s) WHERE run NOT NULL"
                " ON CONFLICT DO UPDATE SET n = n + excluded.n",
                rows);
}

static void check_agreements(struct db *db, struct store_report *report) {
    /* One transaction, since a daemon may be writing. */
    db_exec(db, "BEGIN; CREATE TEMP TABLE unmarked (run, kind, n, PRIMARY KEY (run, kind))"
                " WITHOUT ROWID");
    int64_t version = db_integer(db, "PRAGMA user_version");
    add_unmarked(db, "SELECT run, 1, 1 FROM episodes");
    if (db_integer(db, "SELECT 1 FROM sqlite_schema WHERE name = 'episodes_0001'")) {
        add_unmarked(db, "SELECT run, 1, 1 FROM episodes_0001");
    }
    report->runs = (uint64_t)db_integer(db, "SELECT count(id) FROM runs");
    report->episodes = (uint64_t)db_integer(
        db, "SELECT sum(n) FROM unmarked WHERE run IN (SELECT run FROM progress)");
    add_unmarked(db, "SELECT run, 0, 1 FROM events");
    add_unmarked(db, "SELECT run, kind, -count_bits(bits) FROM marks WHERE kind IN (0, 1)");
    for (const struct agreement *each = agreements; each < agreements + COUNT_OF(agreements);
         each++) {
        if (version < each->since_version) {
            continue;
        }
        struct rows rows = db_query(db, each->sql);
        while (rows_next(rows)) {
            report_problem(report, rows_text(rows, 0), "%s", each->what);
        }
    }
    end_check(db, report, "the runs");
}

static bool check(struct old_file *source, struct store_report *report, struct error *error) {
    struct db *db = &source->db;
    if (!source->raw.has_header) {
        return error_set(error, ERROR_CORRUPT, "the file's header, in page 1, is missing");
    }
    if (!old_file_connect(source, error)) {
        return false;
    }
    struct schema *schema = schema_of(db, error);
    if (!schema) {
        return false;
    }
    report_watch(report, db);
    schema_add_functions(db);
    check_pages(db, report);
    /*
     * SQLite 3.40 can skip this list in a file that has a virtual table. The pages of a store in
     * use change while they are read, so there it cannot be checked here either.
     */
    if (!source->is_live && !raw_free_list_is_whole(&source->raw)) {
        report_problem(report, NULL, "the list of free pages is damaged");
    }
    if (source->raw.no_memory) {
        db_no_memory(db);
    }
    for (int i = 0; i < schema->count; i++) {
        check_rows(db, &schema->tables[i], report);
    }
    check_agreements(db, report);
    schema_free(schema);
    return db_end(db, error);
}

bool store_verify(const char *path, struct store_report *report, struct error *error) {
    struct old_file source;
    bool ok = old_file_open(&source, path, OLD_FILE_ANY, error) && check(&source, report, error);
    if (!ok && error->code == ERROR_CORRUPT) {
        report_problem(report, NULL, "%s", error->message);
        ok = true;
    }
    report->size_bytes = report->size_before_bytes = source.size_bytes;
    old_file_close(&source);
    return ok && buf_check(&report->problems, error);
}
