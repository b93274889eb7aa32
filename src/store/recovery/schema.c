#include "store/recovery/schema.h"

#include "store/tables/content_table.h"
#include "store/tables/run_table.h"
#include "store/tables/tally_table.h"
#include "store/tables/trend_table.h"
#include "store/upgrade/migrate.h"

#include <stdio.h>
#include <stdlib.h>

#define WORLD_BITS 20
_Static_assert(JUDGE_MAX_WORLDS == 1 << WORLD_BITS, "the rules spell it out");
_Static_assert(TALLY_BLOCK_WORLDS == 64, "the rules spell it out");
_Static_assert(RUN_CLOSED == 2 && STATUS_INVALID == 3, "the rules spell these out");

/* The tables without a column `run`. Those with no column here belong to the whole store. */
static const struct {
    const char *table;
    const char *run_column;
    int run_shift;
} owners[] = {
    {"runs", "key", 0},          {"worlds", "key", WORLD_BITS}, {"tallies", "key", WORLD_BITS},
    {"counters", NULL, 0},       {"identity", NULL, 0},         {"groups", NULL, 0},
    {"contents", NULL, 0},       {"pieces", NULL, 0},           {"sqlite_sequence", NULL, 0},
    {"passing_events", NULL, 0}, {"clock_eras", NULL, 0},       {"epochs", NULL, 0},
};

/* What a column's type does not say. Every blob has a rule, which holds where its column exists. */
static const struct {
    const char *table;
    const char *column;
    const char *sound;
} rules[] = {
    {"runs", "worlds", "worlds BETWEEN 1 AND 1 << 20"},
    {"runs", "policy", "is_policy(policy)"},
    {"progress", "counts", "are_counts(counts)"},
    {"progress", "state", "state BETWEEN 0 AND 2 AND worst_status BETWEEN 0 AND 3"},
    {"worlds", "state", "key >> 20 > 0 AND world_number(state) = key % (1 << 20)"},
    {"tallies", "tallies", "key >> 20 > 0 AND key % 64 = 0 AND count_tallies(tallies) > 0"},
    {"episodes", "state", "world_number(state) = world"},
    {"episodes", "status", "status BETWEEN 0 AND 3"},
    {"episodes_0001", "state", "world_number(state) = world"},
    {"pairs", "pair", "pair IN (a << 32 | b, b << 32 | a)"},
    {"trends", "buckets", "is_trend(buckets)"},
    {"reopenable", "buckets", "is_trend(buckets)"},
    {"reopenable_series", "totals", "are_totals(totals)"},
    {"series", "totals", "are_totals(totals)"},
    {"pieces", "bytes", "length(bytes) > 0"},
    {"pieces", "checksum", "checksum IS NULL OR checksum = checksum_of(bytes)"},
    {"sqlite_sequence", "name", "typeof(name) = 'text' AND typeof(seq) = 'integer'"},
};

/* Each of these gives -1 without memory, and otherwise its SQL function's value. */

static int64_t is_policy(struct cursor text) {
    struct error error;
    char *copy = strndup(text.left ? (const char *)text.at : "", text.left);
    struct policy *policy = copy ? policy_from_text(copy, NULL, &error) : NULL;
    bool no_memory = !copy || (!policy && error.code == ERROR_NO_MEMORY);
    bool is_sound = policy && text.left > 0 && strlen(copy) == text.left;
    policy_free(policy);
    free(copy);
    return no_memory ? -1 : is_sound;
}

/* JUDGE_MAX_WORLDS, which no world has, for a state that does not decode. */
static int64_t world_number(struct cursor state) {
    struct error error;
    struct world *world = world_decode(state.at, state.left, &error);
    if (!world) {
        return error.code == ERROR_NO_MEMORY ? -1 : (int64_t)JUDGE_MAX_WORLDS;
    }
    uint32_t number = world_summarize(world).world;
    world_free(world);
    return number;
}

static int64_t are_totals(struct cursor bytes) {
    struct totals totals = {0};
    return totals_merge(&totals, bytes, 0);
}

static int64_t are_counts(struct cursor bytes) {
    return run_decode_counts(bytes, &(struct run_row){0});
}

static int64_t count_worlds(struct cursor counts) {
    struct run_row run = {0};
    run_decode_counts(counts, &run);
    uint64_t worlds = 0;
    for (int status = 0; status < STATUS_COUNT; status++) {
        worlds += run.world_counts[status];
    }
    return worlds <= JUDGE_MAX_WORLDS ? (int64_t)worlds : 0;
}

static int64_t count_tallies(struct cursor bytes) {
    return tally_block_count(bytes);
}

static int64_t is_trend(struct cursor bytes) {
    return trend_decode(bytes, &(struct trend){0});
}

static const struct decoder {
    const char *name;
    int64_t (*decode)(struct cursor bytes);
} decoders[] = {
    {"is_policy", is_policy},   {"world_number", world_number},    {"are_totals", are_totals},
    {"are_counts", are_counts}, {"count_worlds", count_worlds},    {"count_tallies", count_tallies},
    {"is_trend", is_trend},     {"checksum_of", content_checksum},
};

static void call_decoder(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    const struct decoder *decoder = sqlite3_user_data(context);
    const uint8_t *bytes = sqlite3_value_blob(values[0]);
    size_t size = bytes ? (size_t)sqlite3_value_bytes(values[0]) : 0;
    int64_t result = decoder->decode((struct cursor){.at = bytes, .left = size});
    if (result < 0) {
        sqlite3_result_error_nomem(context);
    } else {
        sqlite3_result_int64(context, result);
    }
}

static void count_bits(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    sqlite3_result_int(context, __builtin_popcountll((uint64_t)sqlite3_value_int64(values[0])));
}

void schema_add_functions(struct db *db) {
    int code = sqlite3_create_function(db->handle, "count_bits", 1, SQLITE_UTF8, NULL, count_bits,
                                       NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(decoders) && code == SQLITE_OK; i++) {
        code = sqlite3_create_function(db->handle, decoders[i].name, 1, SQLITE_UTF8,
                                       (void *)&decoders[i], call_decoder, NULL, NULL);
    }
    if (code != SQLITE_OK) {
        db_no_memory(db);
    }
}

struct rows db_query_made(struct db *db, const char *format, ...) {
    struct rows rows = {.db = db};
    struct buf sql = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&sql, format, arguments);
    va_end(arguments);
    const char *text = buf_text(&sql);
    if (sql.failed) {
        db_no_memory(db);
    }
    if (!db->error.code) {
        db_check(db, sqlite3_prepare_v2(db->handle, text, -1, &rows.statement, NULL));
    }
    buf_free(&sql);
    return rows;
}

void rows_close(struct rows rows) {
    sqlite3_finalize(rows.statement);
}

int rows_finish_and_close(struct rows rows) {
    int changed = rows_finish(rows);
    rows_close(rows);
    return changed;
}

bool schema_check_version(int64_t version, struct error *error) {
    if (version < 1) {
        return error_set(error, ERROR_CORRUPT, "the file is corrupt (it has no schema version)");
    }
    if (version > migration_count) {
        return error_set(error, ERROR_NEWER_SCHEMA,
                         "it has a newer schema (version %lld) than this release knows (%d)",
                         (long long)version, migration_count);
    }
    return true;
}

void schema_create(struct db *db, int version, bool is_mid_upgrade) {
    struct error error;
    if (!migrate(db, migrations, is_mid_upgrade ? 1 : version, &(struct store_options){0},
                 &error)) {
        db_fail_with(db, &error);
    }
    if (is_mid_upgrade) {
        db_exec(db, migrations[1]);
        db_exec(db, "PRAGMA user_version = 2");
    }
}

/* `row` has the column's name, type, whether it is NOT NULL, its default, and its place in the key.
 */
static void add_column(struct schema_table *table, struct rows row, const char *run_column) {
    assert(table->column_count < RAW_MAX_COLUMNS);
    struct schema_column *column = &table->columns[table->column_count++];
    const char *name = rows_text(row, 0);
    const char *type = rows_text(row, 1);
    bool is_first_in_key = rows_integer(row, 4) == 1;
    snprintf(column->name, sizeof column->name, "%s", name);
    snprintf(column->fallback, sizeof column->fallback, "%s", rows_text(row, 3));
    column->is_rowid = table->has_rowid && rows_integer(row, 5);
    if (run_column && strcmp(name, run_column) == 0) {
        table->run_column = table->column_count - 1;
        table->is_in_run_order = is_first_in_key && (column->is_rowid || !table->has_rowid);
        snprintf(table->run_sql, sizeof table->run_sql, "(%s >> %d)", name, table->run_shift);
    }
    if (*type) {
        /* A whole number in a REAL column is stored as an integer. */
        buf_printf(&table->sound, " AND typeof(\"%s\") IN ('%s'%s%s)", name, type,
                   strcmp(type, "real") == 0 ? ", 'integer'" : "",
                   rows_integer(row, 2) ? "" : ", 'null'");
    }
    bool has_rule = false;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (strcmp(rules[i].table, table->name) == 0 && strcmp(rules[i].column, name) == 0) {
            buf_printf(&table->sound, " AND (%s) IS TRUE", rules[i].sound);
            has_rule = true;
        }
    }
    table->is_covered &= has_rule || strcmp(type, "blob") != 0;
}

static void describe_table(struct db *model, struct schema_table *table) {
    const char *run_column = "run";
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        if (strcmp(owners[i].table, table->name) == 0) {
            run_column = owners[i].run_column;
            table->run_shift = owners[i].run_shift;
        }
    }
    buf_puts(&table->sound, "1");
    struct rows rows =
        db_query(model,
                 "SELECT name, lower(type), \"notnull\", ifnull(dflt_value, 'NULL'), pk,"
                 " pk AND type = 'INTEGER' AND max(pk) OVER () = 1"
                 " FROM pragma_table_info(?1) ORDER BY iif(?2 OR NOT pk, 1000 + cid, pk)",
                 DB_TEXT(table->name), DB_INT(table->has_rowid));
    while (rows_next(rows)) {
        add_column(table, rows, run_column);
    }
    table->is_covered &= !run_column || table->run_column >= 0;
    buf_text(&table->sound);
    if (table->sound.failed) {
        db_no_memory(model);
    }
}

struct schema *schema_new(int version, bool is_mid_upgrade, struct error *error) {
    struct schema *schema = calloc(1, sizeof *schema);
    if (!schema) {
        error_no_memory(error);
        return NULL;
    }
    struct db *model = &schema->model;
    if (!db_open(model, ":memory:", SQLITE_OPEN_READWRITE, NULL, error)) {
        schema_free(schema);
        return NULL;
    }
    schema_add_functions(model);
    schema_create(model, version, is_mid_upgrade);
    struct rows rows = db_query(model, "SELECT name, sql NOT LIKE '%WITHOUT ROWID'"
                                       " FROM sqlite_schema WHERE type = 'table' ORDER BY rowid");
    while (rows_next(rows)) {
        assert(schema->count < SCHEMA_MAX_TABLES);
        struct schema_table *table = &schema->tables[schema->count++];
        *table = (struct schema_table){.has_rowid = rows_integer(rows, 1),
                                       .run_column = -1,
                                       .is_covered = true,
                                       .run_sql = "NULL"};
        snprintf(table->name, sizeof table->name, "%s", rows_text(rows, 0));
        describe_table(model, table);
    }
    if (!db_end(model, error)) {
        schema_free(schema);
        return NULL;
    }
    return schema;
}

struct schema *schema_of(struct db *db, struct error *error) {
    int64_t version = db_integer(db, "PRAGMA user_version");
    bool is_mid_upgrade =
        db_integer(db, "SELECT 1 FROM sqlite_schema WHERE name = 'episodes_0001'");
    if (!db_end(db, error) || !schema_check_version(version, error)) {
        return NULL;
    }
    return schema_new((int)version, is_mid_upgrade, error);
}

void schema_free(struct schema *schema) {
    if (!schema) {
        return;
    }
    for (int i = 0; i < schema->count; i++) {
        buf_free(&schema->tables[i].sound);
    }
    db_close(&schema->model);
    free(schema);
}

bool schema_drop_deleted(const struct schema *schema, struct db *db) {
    int64_t changed = 0;
    for (const struct schema_table *table = schema->tables; table < schema->tables + schema->count;
         table++) {
        /* A row with the run 0, such as the event of a delete, is the whole store's. */
        if (table->run_column >= 0) {
            changed += db_run_made(db,
                                   "DELETE FROM %s WHERE %s != 0"
                                   " AND %s NOT IN (SELECT key FROM runs WHERE id NOT NULL)",
                                   table->name, table->run_sql, table->run_sql);
        }
    }
    changed += db_run(db, "DELETE FROM contents"
                          " WHERE NOT EXISTS (SELECT 1 FROM attachments WHERE content = id)");
    changed += db_run(db, "DELETE FROM pieces WHERE content NOT IN (SELECT id FROM contents)");
    return changed > 0;
}
