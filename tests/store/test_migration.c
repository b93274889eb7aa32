/* What migrations added: an identity, columns of episodes, room for flags, and shown statuses. */
#include "store/rig.h"

#include "store/sqlite/file.h"
#include "store/tables/run_table.h"
#include "store/tables/tally_table.h"
#include "store/upgrade/migrate.h"
#include "store/write/record.h"
#include "support/random.h"

#include <limits.h>
#include <stdio.h>

/* Enough for the conversion to take three batches. */
#define EPISODES 30000

static void read_identity(struct rig *rig, char out[40]) {
    struct error error;
    struct snapshot *snapshot = rig->store->ops->begin(rig->store, READER_FOR_HTTP);
    snprintf(out, 40, "%s", rig->store->ops->identity(snapshot));
    cr_assert(rig->store->ops->end(snapshot, &error));
}

Test(migration, each_store_has_its_own_identity_and_keeps_it) {
    struct rig rigs[2];
    char first[2][40];
    for (int i = 0; i < 2; i++) {
        char again[40];
        rig_start(&rigs[i]);
        read_identity(&rigs[i], first[i]);
        cr_assert_eq(strspn(first[i], "0123456789abcdef"), 32);
        rig_close(&rigs[i]);
        rig_open(&rigs[i]);
        read_identity(&rigs[i], again);
        cr_assert_str_eq(again, first[i]);
        rig_remove(&rigs[i]);
    }
    cr_assert_str_neq(first[0], first[1]);
}

/* Schema 1 counted a world as UNKNOWN from its reset until its next frame. */
static void forget_shown_statuses(struct db *db) {
    struct run_row run;
    struct tally_changes changes = {0};
    cr_assert(run_find(db, "run", &run));
    for (uint32_t world = 0; world < run.worlds; world++) {
        tally_show(&run, tally_change(db, &run, &changes, world), &(struct world_summary){0});
    }
    tally_save(db, &run, &changes);
    tally_changes_free(&changes);
    run_save(db, &run);
    db_reset(db);
}

/* Keeps only the tables and columns that the first migration makes. */
static void rewrite_in_schema_1(const char *path) {
    struct db db = {0};
    struct error error;
    struct buf sql = {0};
    cr_assert(db_open(&db, ":memory:", SQLITE_OPEN_READWRITE, NULL, &error));
    buf_printf(&sql,
               "PRAGMA page_size = %d; %s; DELETE FROM counters; ATTACH '%s' AS newer;"
               "ALTER TABLE newer.counters ADD pruned_through DEFAULT 0",
               STORE_PAGE_BYTES, migrations[0], path);
    db_exec(&db, buf_text(&sql));
    buf_clear(&sql);
    buf_puts(
        &sql,
        db_text(&db,
                "SELECT group_concat(printf('INSERT INTO main.%s SELECT %s FROM newer.%s;',"
                " t.name, (SELECT group_concat(c.name) FROM pragma_table_info(t.name, 'main') c), "
                "t.name), '')"
                " FROM main.sqlite_schema t WHERE type = 'table' AND t.name NOT LIKE 'sqlite%'"));
    db_reset(&db);
    buf_printf(&sql, "DETACH newer; PRAGMA application_id = %d; PRAGMA user_version = 1",
               STORE_APPLICATION_ID);
    db_exec(&db, buf_text(&sql));
    cr_assert_eq(remove(path), 0);
    db_run(&db, "VACUUM INTO ?", DB_TEXT(path));
    cr_assert(db_end(&db, &error), "%s", error.message);
    db_close(&db);
    cr_assert(db_open(&db, path, SQLITE_OPEN_READWRITE, DISK_VFS, &error));
    db_exec(&db, "PRAGMA journal_mode = WAL");
    db_close(&db);
    buf_free(&sql);
}

/* Leaves a closed store whose episodes are in the table of schema 1. Returns its fingerprint. */
static uint64_t make_old_store(struct rig *rig) {
    struct sender sender;
    rig_start(rig);
    sender_open(&sender, rig, "run", 4);
    for (int i = 0; i < EPISODES; i++) {
        sender_episode(&sender, (uint32_t)i % 4, STATUS_OK + i % 3);
    }
    sender_end(&sender, RUN_CLOSED);
    rig_close(rig);
    uint64_t fingerprint = rig_fingerprint(rig);

    struct db db = {0};
    struct error error;
    cr_assert(db_open(&db, rig->path, SQLITE_OPEN_READWRITE, DISK_VFS, &error));
    forget_shown_statuses(&db);
    db_close(&db);
    rewrite_in_schema_1(rig->path);
    return fingerprint;
}

Test(migration, it_goes_on_after_failing_writes_and_gives_the_rows_that_a_commit_does) {
    struct rig rig;
    uint64_t expected = make_old_store(&rig);
    uint64_t random = 1;
    int half_done = 0;
    for (int allowed = 1; !rig.store; allowed += 1 + (int)random_below(&random, 150)) {
        struct error error;
        disk.fail_count = INT_MAX;
        disk.fail_from = disk.operations + allowed;
        rig.store = store_open(&rig.options, &error);
        disk.fail_from = 0;
        if (!rig.store) {
            cr_assert(strstr(error.message, "nothing is lost"), "%s", error.message);
            int64_t unfinished =
                rig_sql(&rig, "SELECT count(*) FROM sqlite_schema WHERE name = 'episodes_0001'");
            int64_t version = rig_sql(&rig, "PRAGMA user_version");
            if (version == migration_count) {
                cr_assert(rig_sql(&rig, "SELECT counted_through FROM counters"));
            } else {
                cr_assert_eq(version, 1 + unfinished);
            }
            half_done += (int)unfinished;
        }
    }
    cr_assert_gt(half_done, 0);
    cr_assert_eq(rig_fingerprint(&rig), expected);
    cr_assert_eq(rig_sql(&rig, "SELECT sum(kept) FROM samples WHERE kept = old"), EPISODES);
    cr_assert_eq(rig_sql(&rig, "SELECT sum(episodes) FROM causes WHERE failed"), EPISODES / 3);
    rig_remove(&rig);
}

static void count_episode(void *count, const struct episode_row *episode) {
    (void)episode;
    ++*(int *)count;
}

static void count_run(void *count, const struct run_row *run) {
    (void)run;
    ++*(int *)count;
}

/* No judge raises such a flag yet, so this changes the records that a judge has made. */
static void fail_by_flag(struct store_batch *batch, enum flag flag) {
    struct cursor records = {.at = batch->records.data, .left = batch->records.size};
    struct record record;
    for (uint8_t *fields = batch->records.data + 1; record_next(&records, &record);
         fields = (uint8_t *)records.at + 1) {
        if (record.kind == RECORD_FLAG) {
            record.flag.flag = flag;
            memcpy(fields, &record.flag, sizeof record.flag);
        } else if (record.kind == RECORD_EPISODE && record.episode.summary.seen_flags) {
            record.episode.summary.seen_flags = FLAG_BIT(flag);
            record.episode.summary.failure_flag = flag;
            memcpy(fields, &record.episode, sizeof record.episode);
        }
    }
}

Test(migration, the_last_flag_that_there_is_room_for_can_fail_an_episode) {
    const int last = FLAG_CAPACITY - 1;
    struct rig rig;
    struct sender sender;
    struct error error;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", 1);
    sender_episode(&sender, 0, STATUS_OK);
    sender_episode(&sender, 0, STATUS_INVALID);
    sender_add(&sender);
    fail_by_flag(rig.batch, last);
    sender_end(&sender, RUN_DISCONNECTED);
    cr_assert(rig_sql(&rig, "SELECT (count(*), status, failure_flag, seen_flags)"
                            " = (1, 3, 31, 1 << 31) FROM episodes WHERE status = 3"));
    cr_assert_eq(rig_sql(&rig, "SELECT flag FROM causes WHERE failed"), last);

    const struct store_ops *ops = rig.store->ops;
    struct snapshot *snapshot = ops->begin(rig.store, READER_FOR_HTTP);
    struct run_row run;
    cr_assert(ops->find_run(snapshot, "run", &run));
    cr_assert(run.worst_status == STATUS_INVALID && run.failure_id == 2);
    cr_assert(run.seen_flags == FLAG_BIT(last) && run.flag_counts[last] > 0);
    int found = 0;
    const struct scan start = {.cursor = STORE_ANY, .rows_left = 9, .context = &found};
    const struct episode_filter filters[] = {
        {STORE_ANY, last, STORE_ANY}, {0, last, STORE_ANY}, {0, last, STATUS_INVALID}};
    for (int i = 0; i < (int)COUNT_OF(filters); i++) {
        struct scan scan = start;
        ops->episodes(snapshot, (struct run_list){&run, 1}, &filters[i], &scan, count_episode);
        cr_assert_eq(found, i + 1);
    }
    struct scan scan = start;
    struct run_filter filter = {
        .flag = last, .worst_status = STORE_ANY, .state = STORE_ANY, .until_us = INT64_MAX};
    ops->runs(snapshot, &filter, &scan, count_run);
    cr_assert_eq(found, COUNT_OF(filters) + 1);
    cr_assert(ops->end(snapshot, &error), "%s", error.message);
    rig_remove(&rig);
}
