#include "store/tables/run_index.h"

_Static_assert(FLAG_CAPACITY == 32 && STATUS_COUNT == 4 && RUN_CLOSED == 2, "the facets' numbers");

/* A run's facets as bits, from its row of `progress`. */
#define FACETS(row)                                                                                \
    "(" row ".seen_flags | (1 << 32 + " row ".worst_status) | (1 << 36 + " row ".state))"

static const char tables[] =
    "CREATE TABLE run_index_facets (facet INTEGER, run INTEGER, PRIMARY KEY (facet, run))"
    " WITHOUT ROWID;"
    /* It has a row for every facet. */
    "CREATE TABLE run_index_counts (facet INTEGER PRIMARY KEY, runs INTEGER NOT NULL);"
    "WITH RECURSIVE each(facet) AS (SELECT 0 UNION ALL SELECT facet + 1 FROM each WHERE facet < 38)"
    " INSERT INTO run_index_counts SELECT facet, 0 FROM each;"
    "CREATE TABLE run_index_keys (key TEXT PRIMARY KEY, runs INTEGER NOT NULL) WITHOUT ROWID;"
    /* When the runs whose keys share `key >> 8` were opened. The clock may have gone back. */
    "CREATE TABLE run_index_times (block INTEGER PRIMARY KEY, first_us INTEGER, last_us INTEGER);"
    "CREATE VIRTUAL TABLE run_index_texts USING fts5(text, tokenize = trigram, columnsize = 0);"
    "CREATE INDEX run_index_tags ON tags (key || ':' || value, run);";

/* A trigger cannot call a procedure, but it can insert into a view that has a trigger. */
static const char procedures[] =
    "CREATE VIEW run_index_set (run, facets) AS SELECT 0, 0;"
    "CREATE TRIGGER run_index_setting INSTEAD OF INSERT ON run_index_set BEGIN"
    " UPDATE run_index_counts SET runs = runs + iif(new.facets >> facet & 1, 1, -1)"
    "  WHERE new.facets >> facet & 1 !="
    "   EXISTS (SELECT 1 FROM run_index_facets"
    "    WHERE facet = run_index_counts.facet AND run = new.run);"
    " DELETE FROM run_index_facets WHERE run = new.run"
    "  AND facet IN (SELECT facet FROM run_index_counts WHERE NOT new.facets >> facet & 1);"
    " REPLACE INTO run_index_facets"
    "  SELECT facet, new.run FROM run_index_counts WHERE new.facets >> facet & 1;"
    "END;"
    "CREATE VIEW run_index_add (run) AS SELECT 0;"
    "CREATE TRIGGER run_index_adding INSTEAD OF INSERT ON run_index_add BEGIN"
    " REPLACE INTO run_index_texts (rowid, text)"
    "  SELECT key, printf('%s %s %s %s %s', id, name, engine,"
    "   (SELECT id FROM groups WHERE key = group_key),"
    "   (SELECT group_concat(t.key || ':' || value, ' ') FROM tags t WHERE run = r.key))"
    "  FROM runs r WHERE key = new.run;"
    " INSERT INTO run_index_times SELECT key >> 8, opened_us, opened_us FROM runs"
    "  WHERE key = new.run ON CONFLICT DO UPDATE SET"
    "  first_us = min(first_us, excluded.first_us), last_us = max(last_us, excluded.last_us);"
    "END;";

/* clang-format off */
static const char filling[] =
    "INSERT INTO run_index_add SELECT run FROM progress;"
    "INSERT INTO run_index_facets SELECT facet, run FROM run_index_counts CROSS JOIN progress"
    " WHERE " FACETS("progress") " >> facet & 1;"
    "UPDATE run_index_counts AS c"
    " SET runs = (SELECT count(*) FROM run_index_facets WHERE facet = c.facet);"
    "INSERT INTO run_index_keys SELECT key, count(*) FROM tags GROUP BY key;";

/* A run's row of `progress` comes after its group and tags, and is replaced at each commit. */
static const char triggers[] =
    "CREATE TRIGGER run_index_saved BEFORE INSERT ON progress"
    " WHEN " FACETS("new") " IS NOT (SELECT " FACETS("p") " FROM progress p WHERE run = new.run)"
    " BEGIN"
    " INSERT INTO run_index_add SELECT new.run"
    "  WHERE NOT EXISTS (SELECT 1 FROM progress WHERE run = new.run);"
    " INSERT INTO run_index_set VALUES (new.run, " FACETS("new") ");"
    "END;"
    "CREATE TRIGGER run_index_changed AFTER UPDATE OF state, worst_status, seen_flags ON progress"
    " BEGIN INSERT INTO run_index_set VALUES (new.run, " FACETS("new") "); END;"
    "CREATE TRIGGER run_index_deleted AFTER DELETE ON progress BEGIN"
    " INSERT INTO run_index_set VALUES (old.run, 0);"
    " DELETE FROM run_index_texts WHERE rowid = old.run;"
    " DELETE FROM run_index_times WHERE block = old.run >> 8 AND NOT EXISTS"
    "  (SELECT 1 FROM progress WHERE run BETWEEN old.run & ~255 AND old.run | 255);"
    "END;"
    "CREATE TRIGGER run_index_tagged BEFORE INSERT ON tags"
    " WHEN NOT EXISTS (SELECT 1 FROM tags WHERE run = new.run AND key = new.key) BEGIN"
    " INSERT INTO run_index_keys VALUES (new.key, 1) ON CONFLICT DO UPDATE SET runs = runs + 1;"
    "END;"
    "CREATE TRIGGER run_index_untagged AFTER DELETE ON tags BEGIN"
    " UPDATE run_index_keys SET runs = runs - 1 WHERE key = old.key;"
    " DELETE FROM run_index_keys WHERE key = old.key AND runs = 0;"
    "END;";
/* clang-format on */

bool run_index_ensure(struct db *db, struct error *error) {
    if (!db_integer(db, "SELECT 1 FROM sqlite_schema WHERE name = 'run_index_facets'")) {
        db_exec(db, "BEGIN");
        db_exec(db, tables);
        db_exec(db, procedures);
        db_exec(db, filling);
        db_exec(db, triggers);
    }
    if (!db_end(db, error)) {
        return error_context(error, "cannot index its runs");
    }
    return true;
}
