/* A repair from end to end: salvage, drop what is not sound, upgrade, rebuild, and report. */
#include "store/recovery/offline.h"
#include "store/recovery/salvage.h"
#include "store/upgrade/migrate.h"

#include <inttypes.h>

/* What a table's rows are to an operator. A table that is not here goes by its name. */
static const struct {
    const char *table;
    const char *rows;
    bool is_counted;
} nouns[] = {
    {"runs", "its policy, engine and opening time", false},
    {"progress", "its totals, which were counted again from what is stored", false},
    {"tallies", "totals of its worlds, which were counted again from what is stored", false},
    {"groups", "its group's id", false},
    {"trends", "its trend", false},
    {"series", "totals of its outcomes", false},
    {"identity", "the store's identity", false},
    {"worlds", "states of its worlds", true},
    {"causes", "totals of its failures by cause", false},
    {"clock_eras", "the record of jumps of the clock, which ages go by", false},
    {"epochs", "the record of its starts, by which a fleet knows it", false},
    {"pins", "its pin", false},
    {"reopenable", "the means to resume it after a close", false},
    {"reopenable_series", "the means to resume it after a close", false},
    {"pairs", "totals of its pairs", true},
};

static void drop_unsound_rows(struct db *db, struct schema_table *table) {
    const char *sound = buf_text(&table->sound);
    int found = db_run_made(db,
                            "INSERT INTO losses SELECT '%s', %s, %s, count(*) FROM %s"
                            " WHERE NOT (%s) GROUP BY 2",
                            table->name, table->run_sql, table->run_sql, table->name, sound);
    if (found) {
        db_run_made(db, "DELETE FROM %s WHERE NOT (%s)", table->name, sound);
    }
}

static void report_loss(struct store_report *report, const char *run, const char *table,
                        int64_t rows) {
    const char *noun = table;
    bool is_counted = true;
    for (size_t i = 0; i < COUNT_OF(nouns); i++) {
        if (strcmp(nouns[i].table, table) == 0) {
            noun = nouns[i].rows;
            is_counted = nouns[i].is_counted;
        }
    }
    if (rows && is_counted) {
        report_problem(report, run, "%s: %" PRId64, noun, rows);
    } else if (rows) {
        report_problem(report, run, "%s", noun);
    } else {
        report_problem(report, run, "perhaps %s%s", is_counted ? "some " : "", noun);
    }
}

static void report_losses(struct db *db, struct store_report *report) {
    /* A run is found again through either of these tables, so it is gone only if both are hit. */
    if (db_integer(db, "SELECT count(DISTINCT name) = 2 FROM losses"
                       " WHERE rows IS NULL AND name IN ('runs', 'progress')")) {
        report_problem(report, NULL, "perhaps whole runs");
    }
    /* rebuild_run has told exactly which runs lost these. */
    db_exec(db, "DELETE FROM losses WHERE rows IS NULL"
                " AND name IN ('runs', 'progress', 'tallies', 'worlds');"
                "UPDATE losses SET name = 'episodes' WHERE name = 'episodes_0001'");
    struct rows rows = db_query(db, "SELECT id, l.name, sum(rows) FROM losses l LEFT JOIN runs"
                                    " ON key BETWEEN first_run AND last_run"
                                    " WHERE id NOT NULL OR first_run IS NULL GROUP BY key, l.name");
    while (rows_next(rows)) {
        report_loss(report, rows_text(rows, 0), rows_text(rows, 1), rows_integer(rows, 2));
    }
}

static bool keep_sound_rows(struct db *db, struct error *error) {
    struct schema *schema = schema_of(db, error);
    if (!schema) {
        return false;
    }
    db_exec(db, "BEGIN");
    for (int i = 0; i < schema->count; i++) {
        drop_unsound_rows(db, &schema->tables[i]);
    }
    db_run(db, "UPDATE counters SET"
               " last_episode = max(last_episode, ifnull((SELECT max(id) FROM episodes), 0)),"
               " last_event = max(last_event, ifnull((SELECT max(id) FROM events), 0))");
    schema_free(schema);
    return db_end(db, error);
}

/* Whole passes over the pages run no SQL. If the answer is to stop, the next statement gets it. */
static void ask_while_reading(void *context) {
    const struct store_report *report = context;
    if (report->should_stop) {
        report->should_stop(report->context);
    }
}

static bool fill(struct db *db, struct raw_file *file, struct store_report *report,
                 struct error *error) {
    report_watch(report, db);
    schema_add_functions(db);
    db_exec(db, "CREATE TEMP TABLE losses (name, first_run, last_run, rows);"
                "CREATE TEMP TABLE indexed (name, value, run)");
    file->on_read = ask_while_reading;
    file->context = report;
    report->stage = "Step 1 of 4, copying what can be read";
    salvage_rows(file, db);
    report->stage = "Step 2 of 4, checking each row";
    if (!db_end(db, error) || !keep_sound_rows(db, error) ||
        !migrate(db, migrations, migration_count, &(struct store_options){0}, error)) {
        return false;
    }
    struct schema *schema = schema_of(db, error);
    if (!schema) {
        return false;
    }
    db_exec(db, "BEGIN");
    report->stage = "Step 3 of 4, rebuilding totals and indexes";
    rebuild_store(schema, db);
    report_losses(db, report);
    schema_free(schema);
    return db_end(db, error) && buf_check(&report->problems, error);
}

static bool repair(struct old_file *source, const char *out, struct store_report *report,
                   struct error *error) {
    char partial[PATH_MAX];
    if (source->raw.version && !schema_check_version(source->raw.version, error)) {
        return false;
    }
    if (!partial_create(partial, out, source, error)) {
        return false;
    }
    struct db db = {0};
    bool ok = partial_open(&db, partial, error) && fill(&db, &source->raw, report, error);
    db_close(&db);
    report->stage = "Step 4 of 4, verifying the new store";
    if (ok && partial_verify(partial, report, error) && partial_publish(partial, out, error)) {
        return true;
    }
    partial_remove(partial);
    return false;
}

bool store_repair(const char *path, const char *out, struct store_report *report,
                  struct error *error) {
    struct old_file source;
    bool ok = old_file_open(&source, path, OLD_FILE_AT_REST, error);
    if (ok) {
        report->size_before_bytes = source.size_bytes;
        ok = repair(&source, out, report, error);
    }
    old_file_close(&source);
    return ok;
}
