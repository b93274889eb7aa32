/* Files that must be refused untouched, and migrations. */
#include "store/rig.h"
#include "store/sqlite/db.h"

#include "base/file.h"
#include "store/sqlite/file.h"
#include "store/upgrade/migrate.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The -shm file holds no data: any reader rebuilds it. */
static uint64_t folder_hash(const struct rig *rig) {
    uint64_t hash = 0;
    DIR *folder = opendir(rig->folder);
    cr_assert(folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char path[512];
        struct buf bytes = {0};
        struct error error;
        snprintf(path, sizeof path, "%s/%s", rig->folder, entry->d_name);
        if (entry->d_name[0] != '.' && !strstr(path, "-shm")) {
            cr_assert(file_read(path, 1 << 30, &bytes, &error));
            hash += hash_bytes(bytes.data, bytes.size) + hash_bytes(path, strlen(path));
        }
        buf_free(&bytes);
    }
    if (folder) {
        closedir(folder);
    }
    return hash;
}

static void expect_refusal(struct rig *rig, const char *code, const char *words) {
    uint64_t before = folder_hash(rig);
    struct error error;
    cr_assert_null(store_open(&rig->options, &error));
    cr_assert_str_eq(error_code_name(error.code), code, "%s", error.message);
    cr_assert(strstr(error.message, words) && strstr(error.message, rig->path), "%s",
              error.message);
    cr_assert_eq(folder_hash(rig), before);
    rig_remove(rig);
}

static void start_with_history(struct rig *rig) {
    struct sender sender;
    rig_start(rig);
    sender_open(&sender, rig, "run", 1);
    for (int i = 0; i < 500; i++) {
        sender_episode(&sender, 0, STATUS_DEGRADED);
    }
    sender_end(&sender, RUN_CLOSED);
}

static void overwrite(const struct rig *rig, off_t offset, const char *text) {
    int fd = open(rig->path, O_WRONLY | O_CREAT, 0600);
    cr_assert_eq(pwrite(fd, text, strlen(text), offset), (ssize_t)strlen(text));
    close(fd);
}

Test(file, one_that_is_in_use_is_refused) {
    struct rig rig;
    start_with_history(&rig);
    expect_refusal(&rig, "in_use", "another simhealthd");
}

Test(file, text_is_refused) {
    struct rig rig;
    rig_init(&rig);
    overwrite(&rig, 0, "notes\n");
    expect_refusal(&rig, "foreign_file", "not a simhealth database");
}

Test(file, another_programs_database_is_refused) {
    struct rig rig;
    rig_init(&rig);
    overwrite(&rig, 0, "");
    rig_sql(&rig, "CREATE TABLE runs (x)");
    expect_refusal(&rig, "foreign_file", "another program's");
}

Test(file, a_newer_schema_is_refused) {
    struct rig rig;
    start_with_history(&rig);
    rig_close(&rig);
    rig_sql(&rig, "PRAGMA user_version = 999");
    expect_refusal(&rig, "newer_schema", "version 999");
}

Test(file, a_newer_schema_that_is_only_in_the_log_is_refused) {
    struct rig rig;
    struct db db = {0};
    struct error error;
    start_with_history(&rig);
    rig_close(&rig);
    cr_assert(db_open(&db, rig.path, SQLITE_OPEN_READWRITE, DISK_VFS, &error));
    sqlite3_db_config(db.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    db_exec(&db, "PRAGMA user_version = 999");
    db_close(&db);
    expect_refusal(&rig, "newer_schema", "version 999");
}

Test(file, a_damaged_page_is_refused) {
    struct rig rig;
    start_with_history(&rig);
    rig_close(&rig);
    overwrite(&rig, (rig_sql(&rig, "PRAGMA page_count") - 1) * STORE_PAGE_BYTES, "damaged");
    expect_refusal(&rig, "corrupt", "corrupt");
}

Test(file, one_cut_short_is_refused) {
    struct rig rig;
    start_with_history(&rig);
    rig_close(&rig);
    cr_assert_eq(truncate(rig.path, 10 * STORE_PAGE_BYTES), 0);
    expect_refusal(&rig, "corrupt", "corrupt");
}

Test(file, migrations_apply_all_or_not_at_all) {
    struct rig rig;
    struct db db = {0};
    struct error error;
    rig_init(&rig);
    cr_assert(db_open(&db, rig.path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, DISK_VFS, &error));
    const char *steps[] = {"CREATE TABLE a (x)", "CREATE TABLE b (x)", "DROP TABLE missing"};
    cr_assert(migrate(&db, steps, 1, &rig.options, &error));
    cr_assert_not(migrate(&db, steps, 3, &rig.options, &error));
    cr_assert_eq(rig_sql(&rig, "PRAGMA user_version"), 1);
    cr_assert_eq(rig_sql(&rig, "SELECT count(*) FROM sqlite_schema"), 1);
    cr_assert(migrate(&db, steps, 2, &rig.options, &error));
    cr_assert_eq(rig_sql(&rig, "PRAGMA user_version"), 2);
    cr_assert_eq(rig_sql(&rig, "SELECT count(*) FROM sqlite_schema"), 2);
    db_close(&db);
    rig_remove(&rig);
}

Test(file, a_rollback_that_runs_out_of_memory_commits_nothing_later) {
    struct db db = {0};
    struct error error;
    cr_assert(db_open(&db, ":memory:", SQLITE_OPEN_READWRITE, NULL, &error));
    sqlite3_db_config(db.handle, SQLITE_DBCONFIG_LOOKASIDE, NULL, 0, 0);
    db_exec(&db, "CREATE TABLE t (x); BEGIN; INSERT INTO t VALUES (1)");
    sqlite3_hard_heap_limit64(1);
    db_run(&db, "INSERT INTO t VALUES (2)");
    cr_assert_not(db_end(&db, &error));
    cr_assert_not(sqlite3_get_autocommit(db.handle), "the rollback was meant to fail");
    sqlite3_hard_heap_limit64(0);
    cr_assert_not(db_end(&db, &error));
    cr_assert_eq(error.code, ERROR_NO_MEMORY);
    cr_assert_eq(db_integer(&db, "SELECT count(*) FROM t"), 0);
    cr_assert(db_end(&db, &error));
    db_close(&db);
}
