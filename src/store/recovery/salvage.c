/*
 * Copying every row that can be read. A tree that the schema names is walked as far as it goes. The
 * subtrees below a damaged page, and all trees if the schema is lost, are named by nothing: each is
 * given to the table that its first row fits, among those that are missing something.
 */
#include "store/recovery/salvage.h"

#include "store/upgrade/migrate.h"

#include <stdio.h>

/* A row is bound as its rowid, its number of values, and then the values. */
#define FIRST_VALUE 3

/* A row of the file's own schema. */
struct named_tree {
    char name[SCHEMA_NAME_SIZE];
    uint32_t root;
};

/* One table on its way into the new file. */
struct copy {
    struct schema_table *table;
    struct rows insert;
    struct rows fits; /* on the schema's model */
    bool is_named;
    bool has_rows;
    int holes;
    int adopted;
    int64_t latest_run;
    bool is_in_hole;
};

struct salvage {
    struct raw_file *file;
    struct db *db;
    struct buf roots; /* of uint32_t */
    struct buf named; /* of struct named_tree */
    bool schema_has_holes;
    struct schema *schema;
    struct copy copies[SCHEMA_MAX_TABLES];
    struct copy *copy; /* the one being walked, or that a tree was found to fit; or NULL */
    bool fits_exactly;
    const char *index;
    int unplaced; /* rows and holes in trees that fit no table */
};

static bool is_text(const struct db_value *value, const char *text) {
    return value->type == SQLITE_TEXT && (size_t)value->integer == strlen(text) &&
           memcmp(value->bytes, text, strlen(text)) == 0;
}

/* It stops at once in a tree that is not the schema. */
static bool take_schema_row(void *context, const struct raw_row *row) {
    struct salvage *salvage = context;
    const struct db_value *values = row->values;
    if (!row->has_rowid || row->count != 5 || values[0].type != SQLITE_TEXT ||
        values[1].type != SQLITE_TEXT || values[3].type != SQLITE_INTEGER) {
        return false;
    }
    if (is_text(&values[0], "table") || is_text(&values[0], "index")) {
        struct named_tree tree = {.root = (uint32_t)values[3].integer};
        snprintf(tree.name, sizeof tree.name, "%.*s", (int)values[1].integer,
                 (const char *)values[1].bytes);
        buf_put(&salvage->named, &tree, sizeof tree);
    }
    return true;
}

static void note_schema_hole(void *context) {
    ((struct salvage *)context)->schema_has_holes = true;
}

static void walk_roots(struct salvage *salvage, void (*visit)(struct salvage *, uint32_t)) {
    for (size_t at = 0; at < salvage->roots.size; at += sizeof(uint32_t)) {
        visit(salvage, load_u32(salvage->roots.data + at));
    }
}

static void try_as_schema(struct salvage *salvage, uint32_t root) {
    raw_walk(salvage->file, root, &(struct raw_visitor){salvage, take_schema_row, NULL});
}

/* By its name if that is given, and otherwise by its root. */
static const struct named_tree *find_named(const struct salvage *salvage, const char *name,
                                           uint32_t root) {
    const struct named_tree *trees = (const struct named_tree *)salvage->named.data;
    for (size_t i = 0; i < salvage->named.size / sizeof *trees; i++) {
        if (name ? strcmp(trees[i].name, name) == 0 : trees[i].root == root) {
            return &trees[i];
        }
    }
    return NULL;
}

static void bind_value(sqlite3_stmt *statement, int at, const struct db_value *value) {
    if (value->type == SQLITE_INTEGER) {
        sqlite3_bind_int64(statement, at, value->integer);
    } else if (value->type == SQLITE_FLOAT) {
        sqlite3_bind_double(statement, at, value->real);
    } else if (value->type == SQLITE_TEXT) {
        sqlite3_bind_text(statement, at, value->bytes, (int)value->integer, SQLITE_STATIC);
    } else if (value->type == SQLITE_BLOB) {
        sqlite3_bind_blob(statement, at, value->bytes, (int)value->integer, SQLITE_STATIC);
    }
}

static struct rows bind_row(struct rows rows, const struct raw_row *row) {
    if (rows.statement) {
        sqlite3_reset(rows.statement);
        sqlite3_clear_bindings(rows.statement);
        sqlite3_bind_int64(rows.statement, 1, row->rowid);
        sqlite3_bind_int(rows.statement, 2, row->count);
        for (int i = 0; i < row->count; i++) {
            bind_value(rows.statement, FIRST_VALUE + i, &row->values[i]);
        }
    }
    return rows;
}

static void begin_copy(struct salvage *salvage, struct copy *copy, struct db *db) {
    struct schema_table *table = copy->table;
    struct buf names = {0};
    struct buf values = {0};
    for (int i = 0; i < table->column_count; i++) {
        const struct schema_column *column = &table->columns[i];
        buf_printf(&names, "%s\"%s\"", i ? ", " : "", column->name);
        buf_printf(&values, "%siif(?2 > %d, ?%d, %s) \"%s\"", i ? ", " : "", i,
                   column->is_rowid ? 1 : FIRST_VALUE + i, column->fallback, column->name);
    }
    /* Some tables are read in the order of their rowids. */
    if (table->has_rowid && !table->columns[0].is_rowid) {
        buf_puts(&names, ", rowid");
        buf_puts(&values, ", ?1");
    }
    copy->fits = db_query_made(&salvage->schema->model, "SELECT %s FROM (SELECT %s)",
                               buf_text(&table->sound), buf_text(&values));
    if (db) {
        copy->insert = db_query_made(db, "INSERT OR IGNORE INTO %s (%s) SELECT %s", table->name,
                                     buf_text(&names), buf_text(&values));
    }
    buf_free(&names);
    buf_free(&values);
}

/* Without a `db`, rows can only be tried. */
static bool begin_copies(struct salvage *salvage, int version, struct db *db) {
    struct error error;
    bool is_mid_upgrade = find_named(salvage, "episodes_0001", 0);
    salvage->schema = schema_new(version, is_mid_upgrade, &error);
    if (!salvage->schema) {
        db_fail_with(salvage->db, &error);
        return false;
    }
    if (db) {
        schema_create(db, version, is_mid_upgrade);
    }
    for (int i = 0; i < salvage->schema->count; i++) {
        salvage->copies[i] = (struct copy){.table = &salvage->schema->tables[i]};
        begin_copy(salvage, &salvage->copies[i], db);
    }
    return true;
}

static void end_copies(struct salvage *salvage) {
    for (int i = 0; i < salvage->schema->count; i++) {
        rows_close(salvage->copies[i].insert);
        rows_close(salvage->copies[i].fits);
    }
    if (salvage->schema->model.error.code) {
        db_fail_with(salvage->db, &salvage->schema->model.error);
    }
    schema_free(salvage->schema);
}

static bool has_form_of(const struct schema_table *table, const struct raw_row *row) {
    if (row->has_rowid != table->has_rowid || row->count > table->column_count) {
        return false;
    }
    for (int i = 0; i < row->count; i++) {
        if (table->columns[i].is_rowid && row->values[i].type != SQLITE_NULL) {
            return false;
        }
    }
    return true;
}

/*
 * A table with just the row's columns goes before one that has been given more since, and before
 * one of the same form that has its tree already.
 */
static bool choose_table(void *context, const struct raw_row *row) {
    struct salvage *salvage = context;
    for (int i = 0; i < salvage->schema->count && !salvage->fits_exactly; i++) {
        struct copy *copy = &salvage->copies[i];
        bool has_its_tree = !copy->is_named && copy->adopted;
        bool is_exact = row->count == copy->table->column_count && !has_its_tree;
        bool is_whole = copy->is_named && !copy->holes;
        if (is_whole || (salvage->copy && !is_exact) || !has_form_of(copy->table, row)) {
            continue;
        }
        if (rows_only_integer(bind_row(copy->fits, row))) {
            salvage->copy = copy;
            salvage->fits_exactly = is_exact;
        }
    }
    return false;
}

static void find_table(struct salvage *salvage, uint32_t root) {
    salvage->copy = NULL;
    salvage->fits_exactly = false;
    raw_walk(salvage->file, root, &(struct raw_visitor){salvage, choose_table, NULL});
}

/* The version whose tables fit the most trees, and the latest of those that tie. */
static int guess_version(struct salvage *salvage) {
    int best = migration_count;
    int best_fits = 0;
    for (int version = 1; version <= migration_count; version++) {
        if (!begin_copies(salvage, version, NULL)) {
            break;
        }
        int fits = 0;
        for (size_t at = 0; at < salvage->roots.size; at += sizeof(uint32_t)) {
            find_table(salvage, load_u32(salvage->roots.data + at));
            fits += salvage->fits_exactly;
        }
        end_copies(salvage);
        if (fits >= best_fits) {
            best = version;
            best_fits = fits;
        }
    }
    return best;
}

/* In a table that is in the order of runs, a hole lies between the runs on its two sides. */
static void end_hole(struct salvage *salvage, int64_t next_run) {
    struct copy *copy = salvage->copy;
    if (!copy->is_in_hole) {
        return;
    }
    copy->is_in_hole = false;
    bool is_ordered = copy->table->is_in_run_order;
    db_run(salvage->db, "INSERT INTO losses VALUES (?, ?, ?, NULL)", DB_TEXT(copy->table->name),
           DB_INT_IF(copy->table->run_column >= 0, is_ordered ? copy->latest_run : 0),
           DB_INT(is_ordered ? next_run : INT64_MAX));
}

static void note_hole(void *context) {
    struct copy *copy = ((struct salvage *)context)->copy;
    copy->holes++;
    copy->is_in_hole = true;
}

static int64_t run_of(const struct schema_table *table, const struct raw_row *row) {
    int at = table->run_column;
    if (at < 0 || at >= row->count) {
        return 0;
    }
    return (table->columns[at].is_rowid ? row->rowid : row->values[at].integer) >> table->run_shift;
}

static bool copy_row(void *context, const struct raw_row *row) {
    struct salvage *salvage = context;
    struct copy *copy = salvage->copy;
    if (!copy->has_rows) {
        /* The migrations give some tables a row, which stays unless the file has a sound one. */
        if (has_form_of(copy->table, row) && rows_only_integer(bind_row(copy->fits, row))) {
            db_run_made(salvage->db, "DELETE FROM %s", copy->table->name);
        }
        copy->has_rows = true;
    }
    if (!has_form_of(copy->table, row) || !rows_finish(bind_row(copy->insert, row))) {
        note_hole(salvage);
    } else {
        end_hole(salvage, run_of(copy->table, row));
        copy->latest_run = run_of(copy->table, row);
    }
    return !salvage->db->error.code;
}

static void copy_tree(struct salvage *salvage, struct copy *copy, uint32_t root) {
    salvage->copy = copy;
    copy->latest_run = 0;
    raw_walk(salvage->file, root, &(struct raw_visitor){salvage, copy_row, note_hole});
    end_hole(salvage, INT64_MAX);
}

/* Walking an index accounts for its pages. Those of `runs` can also name a run whose row is lost.
 */
static bool take_index_row(void *context, const struct raw_row *row) {
    struct salvage *salvage = context;
    if (salvage->index && row->count == 2) {
        struct rows insert = db_query(salvage->db, "INSERT INTO indexed VALUES (?, ?, ?)",
                                      DB_TEXT(salvage->index), DB_TEXT(NULL), DB_TEXT(NULL));
        bind_value(insert.statement, 2, &row->values[0]);
        bind_value(insert.statement, 3, &row->values[1]);
        rows_finish(insert);
    }
    return true;
}

static bool note_unplaced(void *context, const struct raw_row *row) {
    struct salvage *salvage = context;
    salvage->unplaced += row->has_rowid && !take_schema_row(salvage, row);
    return true;
}

static void note_unplaced_hole(void *context) {
    ((struct salvage *)context)->unplaced++;
}

static void copy_named_trees(struct salvage *salvage) {
    static const char *const run_indexes[] = {"sqlite_autoindex_runs_1", "runs_by_name",
                                              "runs_by_group"};
    const struct named_tree *trees = (const struct named_tree *)salvage->named.data;
    for (size_t at = 0; at < salvage->named.size / sizeof *trees; at++) {
        struct copy *copy = salvage->copies;
        struct copy *end = copy + salvage->schema->count;
        while (copy < end && strcmp(copy->table->name, trees[at].name) != 0) {
            copy++;
        }
        if (copy < end) {
            copy->is_named = true;
            copy_tree(salvage, copy, trees[at].root);
            continue;
        }
        salvage->index = NULL;
        for (size_t i = 0; i < COUNT_OF(run_indexes); i++) {
            if (strcmp(run_indexes[i], trees[at].name) == 0) {
                salvage->index = run_indexes[i];
            }
        }
        raw_walk(salvage->file, trees[at].root,
                 &(struct raw_visitor){salvage, take_index_row, NULL});
    }
}

static void adopt(struct salvage *salvage, uint32_t root) {
    if (find_named(salvage, NULL, root)) {
        return;
    }
    find_table(salvage, root);
    if (salvage->copy) {
        salvage->copy->adopted++;
        copy_tree(salvage, salvage->copy, root);
    } else {
        raw_walk(salvage->file, root,
                 &(struct raw_visitor){salvage, note_unplaced, note_unplaced_hole});
    }
}

/* Takes back the losses that the adopted trees have made good, and adds those of whole tables. */
static void settle_losses(struct salvage *salvage) {
    bool is_all_met = raw_count_unexplained(salvage->file) == 0;
    bool is_all_explained = is_all_met && !salvage->unplaced;
    for (int i = 0; i < salvage->schema->count; i++) {
        struct copy *copy = salvage->copy = &salvage->copies[i];
        /* An interior page of such a table holds no rows. */
        if (copy->table->has_rowid && copy->holes == 1 && copy->adopted && is_all_explained) {
            db_run(salvage->db, "DELETE FROM losses WHERE name = ?", DB_TEXT(copy->table->name));
        }
        bool is_found = copy->adopted ? is_all_met : is_all_explained;
        if (!copy->is_named && !(salvage->schema_has_holes && is_found)) {
            copy->latest_run = 0;
            note_hole(salvage);
            end_hole(salvage, INT64_MAX);
        }
    }
}

void salvage_rows(struct raw_file *file, struct db *db) {
    struct salvage salvage = {.file = file, .db = db};
    raw_find_roots(file, &salvage.roots);
    raw_walk(file, 1, &(struct raw_visitor){&salvage, take_schema_row, note_schema_hole});
    if (salvage.schema_has_holes) {
        walk_roots(&salvage, try_as_schema);
    }
    int version = file->version ? (int)file->version : guess_version(&salvage);
    if (begin_copies(&salvage, version, db)) {
        db_exec(db, "BEGIN");
        copy_named_trees(&salvage);
        walk_roots(&salvage, adopt);
        settle_losses(&salvage);
        end_copies(&salvage);
    }
    if (file->no_memory || salvage.named.failed) {
        db_no_memory(db);
    }
    buf_free(&salvage.roots);
    buf_free(&salvage.named);
}
