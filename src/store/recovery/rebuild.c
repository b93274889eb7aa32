/*
 * After rows have been lost, the tables no longer agree. This makes up what can be made from the
 * rest, and replaces each guess at a loss with the exact one where another table tells it.
 */
#include "store/recovery/salvage.h"

#include "store/tables/episode_table.h"
#include "store/tables/id_bitmaps.h"
#include "store/upgrade/migrate.h"

#define INDEXED(index) "(SELECT value FROM indexed i WHERE name = '" index "' AND i.run = l.run)"

/* A run whose own row is lost keeps its history. What it was opened with is gone. */
static void restore_runs(struct db *db) {
    db_exec(db, "CREATE TEMP TABLE lost_runs AS SELECT run FROM progress UNION SELECT run"
                " FROM indexed WHERE name = 'sqlite_autoindex_runs_1' AND typeof(value) = 'text'"
                " AND typeof(run) = 'integer' EXCEPT SELECT key FROM runs;"
                "CREATE INDEX temp.indexed_by_run ON indexed (name, run);"
                "DELETE FROM losses WHERE name = 'runs' AND rows NOT NULL"
                " AND first_run IN lost_runs;"
                "INSERT INTO losses SELECT 'runs', run, run, 1 FROM lost_runs");
    struct error error;
    struct buf text = {0};
    struct policy *policy = policy_from_text(NULL, NULL, &error);
    if (policy) {
        policy_put_json(&text, NULL, policy);
    }
    if (!policy || !*buf_text(&text)) {
        db_no_memory(db);
    }
    /* clang-format off */
    db_run(db,
           "INSERT OR IGNORE INTO runs (key, id, name, group_key, worlds, dt_s, opened_us, policy)"
           " SELECT run, ifnull(" INDEXED("sqlite_autoindex_runs_1") ", 'recovered-' || run), "
           INDEXED("runs_by_name") ", " INDEXED("runs_by_group") ","
           " max(1, ifnull((SELECT count_worlds(counts) FROM progress p WHERE p.run = l.run), 1)), 0,"
           " ifnull((SELECT active_us FROM progress p WHERE p.run = l.run), 0), ? FROM lost_runs l",
           DB_TEXT(buf_text(&text)));
    /* clang-format on */
    policy_free(policy);
    buf_free(&text);
}

/* A run has at least the worlds that are stored for it, whatever its own row has come to say. */
static void restore_world_counts(struct db *db) {
    db_exec(db, "UPDATE runs SET worlds = needed FROM (SELECT run, max(needed) needed FROM ("
                " SELECT key >> 20 run, max(key) % (1 << 20) + 1 needed FROM worlds GROUP BY 1"
                " UNION ALL SELECT key >> 20, key % (1 << 20) + count_tallies(tallies) FROM tallies"
                " ) GROUP BY run) WHERE key = run AND worlds < needed");
}

/* Runs that shared a lost group share its replacement, which has a new id. */
static void restore_groups(struct db *db) {
    db_exec(db, "DELETE FROM losses WHERE name = 'groups';"
                "INSERT INTO losses SELECT 'groups', key, key, 1 FROM runs r"
                " WHERE NOT EXISTS (SELECT 1 FROM groups WHERE key = r.group_key);"
                "UPDATE runs SET group_key = key WHERE group_key IS NULL;"
                "INSERT OR IGNORE INTO groups (key, name) SELECT group_key, name FROM runs");
    db_exec(db, "DELETE FROM groups WHERE key NOT IN (SELECT group_key FROM runs)");
}

/* An attachment with any bytes missing reads as incomplete. */
static void restore_attachments(struct db *db) {
    db_exec(db, "DELETE FROM losses WHERE name IN ('contents', 'pieces');"
                "INSERT OR IGNORE INTO contents (id, hash, size, received)"
                " SELECT content, hash, size, size FROM attachments WHERE content > 0;"
                "CREATE TEMP TABLE broken AS SELECT id FROM contents WHERE received !="
                " (SELECT total(length(bytes)) FROM pieces WHERE content = id);"
                "INSERT INTO losses SELECT 'attachments', run, run, count(*) FROM attachments"
                " WHERE content IN broken GROUP BY run;"
                "UPDATE counters SET last_attachment ="
                " max(last_attachment, (SELECT ifnull(max(change), 0) FROM attachments));"
                "UPDATE attachments SET content = NULL WHERE content IN broken");
}

/* The old bitmaps say exactly how many rows each run had, unless they are damaged too. */
static void count_lost(struct db *db, const char *table, enum mark_kind kind) {
    if (db_integer(db, "SELECT 1 FROM losses WHERE name = 'marks'")) {
        return;
    }
    db_run(db, "DELETE FROM losses WHERE name = ?", DB_TEXT(table));
    db_run_made(db,
                "INSERT INTO losses SELECT '%s', run, run, sum(n) FROM ("
                " SELECT run, sum(count_bits(bits)) n FROM marks WHERE kind = %d GROUP BY run"
                " UNION ALL SELECT run, -count(*) FROM %s GROUP BY run)"
                " GROUP BY run HAVING sum(n) > 0",
                table, kind, table);
}

static void rebuild_indexes(struct db *db) {
    count_lost(db, "episodes", MARK_EPISODE);
    count_lost(db, "events", MARK_EVENT);
    db_exec(db, "DELETE FROM marks; DELETE FROM episodes_by_world");
    struct marker marker = {.db = db};
    struct rows rows = db_query(db, "SELECT run, id, status, seen_flags FROM episodes");
    while (rows_next(rows)) {
        marker_put_episode(&marker, rows_integer(rows, 0), rows_integer(rows, 1),
                           (enum status)rows_integer(rows, 2), (uint32_t)rows_integer(rows, 3));
    }
    rows = db_query(db, "SELECT run, id FROM events WHERE run != 0");
    while (rows_next(rows)) {
        marker_put_event(&marker, rows_integer(rows, 0), rows_integer(rows, 1));
    }
    marker_flush(&marker);
    db_run(db,
           "INSERT OR IGNORE INTO episodes_by_world"
           " SELECT id / ? * ? + world, run, episode, id, seen_flags FROM episodes",
           DB_INT(EPISODE_SEGMENT_IDS), DB_INT(JUDGE_MAX_WORLDS));
}

/* Only the runs whose counts no longer match their rows get new ones. */
static void recount_samples(struct db *db) {
    db_exec(db, "CREATE TEMP TABLE miscounted AS SELECT run FROM (SELECT run, kept FROM samples"
                " UNION ALL SELECT run, -count(*) FROM episodes GROUP BY run)"
                " GROUP BY run HAVING sum(kept) != 0");
    if (db_integer(db, "SELECT count(*) FROM miscounted")) {
        db_exec(db, "CREATE TEMP TABLE good AS SELECT * FROM samples WHERE run NOT IN miscounted");
        samples_recount(db);
        db_exec(db, "REPLACE INTO samples SELECT * FROM good");
    }
}

/* A close cannot be taken back without the totals from before it. */
static void close_for_good(struct db *db) {
    db_exec(db, "DELETE FROM reopenable WHERE EXISTS (SELECT 1 FROM losses WHERE name IN"
                " ('reopenable_series', 'progress', 'tallies', 'worlds', 'runs')"
                " AND (rows NOT NULL OR name = 'reopenable_series') AND run BETWEEN first_run AND "
                "last_run);"
                "DELETE FROM reopenable_series WHERE run NOT IN (SELECT run FROM reopenable)");
}

/* Where the schema was lost, the texts in the index of runs have been taken for pins' notes. */
static void drop_false_pins(struct db *db) {
    db_exec(db, "DELETE FROM pins WHERE 1 = instr(note,"
                " (SELECT printf('%s %s %s %s ', r.id, r.name, engine, g.id)"
                "  FROM runs r JOIN groups g ON g.key = group_key WHERE r.key = run))");
}

void rebuild_store(const struct schema *schema, struct db *db) {
    restore_runs(db);
    restore_world_counts(db);
    restore_attachments(db);
    schema_drop_deleted(schema, db);
    restore_groups(db);
    drop_false_pins(db);
    rebuild_indexes(db);
    recount_samples(db);
    int64_t key = 0;
    while ((key = db_integer(db, "SELECT key FROM runs WHERE key > ? ORDER BY key", DB_INT(key)))) {
        rebuild_run(db, key);
    }
    close_for_good(db);
    db_exec(db, "DELETE FROM damage; DELETE FROM losses WHERE name IN"
                " ('marks', 'episodes_by_world', 'counters', 'sqlite_sequence', 'damage',"
                " 'samples', 'passing_events')");
}
