/* Retention, delete, backup and the length of the log. */
#include "store/rig.h"

#include "store/sqlite/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define HOUR_US 3600000000LL
#define USED_BYTES                                                                                 \
    "(SELECT (page_count - freelist_count) * 8192 FROM pragma_page_count, pragma_freelist_count)"

/* One in a hundred fails. */
static void commit_episodes(struct sender *sender, int count) {
    for (int i = 0; i < count; i++) {
        sender_episode(sender, (uint32_t)i % 4, i % 100 ? STATUS_DEGRADED : STATUS_INVALID);
    }
    sender_commit(sender);
}

/* Follows the cursors. */
static int count_rows(struct rig *rig, view_writer *question, const char *run) {
    struct query query = query_for(run);
    query.limit = 1000;
    int total = 0;
    for (int count = 1; count; total += count) {
        cJSON *page = rig_ask(rig, question, &query);
        count = cJSON_GetArraySize(page->child);
        if (count) {
            query.cursor = (int64_t)json_get_number(page->child->child->prev, "id");
        }
        cJSON_Delete(page);
    }
    return total;
}

Test(upkeep, past_the_size_the_commonest_kind_is_thinned_and_totals_stay) {
    struct rig rig;
    struct sender sender;
    rig_init(&rig);
    rig.options.max_bytes = 1 << 20;
    rig_open(&rig);
    sender_open(&sender, &rig, "run", 4);
    for (int i = 0; i < 12; i++) {
        commit_episodes(&sender, 1000);
    }
    sender_end(&sender, RUN_CLOSED);
    const char *fits = "SELECT " USED_BYTES " <= 1 << 20 AND NOT max(due) FROM samples";
    rig_await(&rig, fits);
    /* The writer may still be making room for another batch. After a restart it expects none. */
    rig_close(&rig);
    rig_open(&rig);
    rig_await(&rig, fits);

    int64_t healthy = rig_sql(&rig, "SELECT count(*) FROM episodes WHERE status != 3");
    cr_assert(healthy > 500 && healthy < 6000, "%ld", (long)healthy);
    cr_assert_eq(count_rows(&rig, view_episodes, "run"), healthy + 120);
    cr_assert_eq(rig_sql(&rig, "SELECT sum(kept) FROM samples"), healthy + 120);
    cr_assert_eq(rig_sql(&rig, "SELECT count(*) FROM episodes_by_world"), healthy + 120);
    int events = count_rows(&rig, view_events, NULL);
    cr_assert_eq(count_rows(&rig, view_events, "run"), events);
    cr_assert_eq(rig_sql(&rig, "SELECT count(*) FROM events WHERE flag = 1"), 120);
    cr_assert_eq(events - 2, rig_sql(&rig, "SELECT count(*) FROM episodes JOIN events"
                                           " USING (world, episode)"));
    cr_assert_eq(rig_run_number(&rig, "run", "episodes"), 12000);
    rig_remove(&rig);
}

Test(upkeep, the_first_and_the_latest_of_each_kind_outlast_the_size) {
    struct rig rig;
    struct sender sender;
    rig_init(&rig);
    rig.options.max_bytes = 1;
    rig_open(&rig);
    sender_open(&sender, &rig, "run", 4);
    commit_episodes(&sender, 300);
    sender_end(&sender, RUN_CLOSED);
    rig_await(&rig, "SELECT group_concat(id) = '1,2,201,300' FROM episodes");
    rig_remove(&rig);
}

Test(upkeep, past_the_age_any_episode_and_any_unconnected_run_goes) {
    struct rig rig;
    struct sender old;
    struct sender going;
    rig_start(&rig);
    sender_open(&old, &rig, "old", 4);
    sender_open(&going, &rig, "going", 4);
    old.progress.active_us -= 2 * HOUR_US;
    going.progress.active_us -= 2 * HOUR_US;
    commit_episodes(&old, 200);
    commit_episodes(&going, 2000);
    going.progress.active_us += 2 * HOUR_US;
    commit_episodes(&going, 10);
    sender_end(&old, RUN_DISCONNECTED);
    sender_end(&going, RUN_DISCONNECTED);
    rig_close(&rig);
    rig.options.max_age_s = 3600;
    rig_open(&rig);
    rig_await(&rig, "SELECT count(*) = 1 AND (SELECT count(*) FROM episodes) = 10 FROM runs");
    cr_assert_eq(count_rows(&rig, view_episodes, "going"), 10);
    cr_assert_eq(rig_run_number(&rig, "going", "episodes"), 2010);
    rig_remove(&rig);
}

static int64_t rows_in_all_tables(struct rig *rig) {
    static const char *const tables[] = {
        "runs",       "tags",        "progress",   "parts",
        "worlds",     "tallies",     "episodes",   "events",
        "marks",      "pairs",       "trends",     "groups",
        "series",     "attachments", "contents",   "episodes_by_world",
        "pieces",     "causes",      "samples",    "passing_events",
        "clock_eras", "pins",        "reopenable", "reopenable_series",
        "findings",   "damage",      "epochs"};
    cr_assert_eq(rig_sql(rig, "SELECT count(*) FROM sqlite_schema WHERE type = 'table'"
                              " AND name NOT LIKE 'run_index_%' AND name NOT IN ('counters', "
                              "'identity', 'sqlite_sequence')"),
                 COUNT_OF(tables));
    /* The event of a delete stays. */
    int64_t rows = -rig_sql(rig, "SELECT count(*) FROM events WHERE run_id IS NOT NULL");
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        char sql[64];
        snprintf(sql, sizeof sql, "SELECT count(*) FROM %s", tables[i]);
        rows += rig_sql(rig, sql);
    }
    return rows;
}

Test(upkeep, a_deleted_run_leaves_nothing_even_across_a_restart) {
    struct rig rig;
    struct sender kept;
    struct sender doomed;
    struct error error;
    rig_start(&rig);
    sender_open(&kept, &rig, "kept", 4);
    commit_episodes(&kept, 100);
    sender_end(&kept, RUN_CLOSED);
    int64_t rows = rows_in_all_tables(&rig);
    uint64_t fingerprint = rig_fingerprint(&rig);

    sender_open(&doomed, &rig, "doomed", 5000);
    for (uint32_t world = 0; world < 5000; world++) {
        sender_episode(&doomed, world, STATUS_INVALID);
    }
    store_journal_piece(doomed.journal,
                        &(struct store_piece){0, 0, "x", 1, 1, 0, &(uint8_t){0}, 1});
    sender_commit(&doomed);
    cr_assert_not(rig_try_delete(&rig, "doomed", &error));
    cr_assert_str_eq(error_code_name(error.code), "run_connected");
    sender_end(&doomed, RUN_DISCONNECTED);
    cr_assert(rig_try_delete(&rig, "doomed", &error));
    cr_assert_eq(count_rows(&rig, view_events, NULL), count_rows(&rig, view_events, "kept") + 1);
    rig_close(&rig);
    rig_open(&rig);
    rig_await(&rig, "SELECT count(*) = 1 FROM runs");
    cr_assert_eq(rows_in_all_tables(&rig), rows);
    cr_assert_eq(rig_fingerprint(&rig), fingerprint);

    sender_open(&doomed, &rig, "doomed", 4);
    commit_episodes(&doomed, 1);
    sender_free(&doomed);
    cr_assert_eq(rig_sql(&rig, "SELECT max(id) FROM episodes"), 5101);
    rig_remove(&rig);
}

static void attach_megabytes(struct sender *sender, int count) {
    static const uint8_t bytes[1 << 20];
    for (int i = 0; i < count; i++) {
        uint64_t number = ++sender->progress.seq;
        store_journal_piece(
            sender->journal,
            &(struct store_piece){0, number, "x", number, sizeof bytes, 0, bytes, sizeof bytes});
        sender_commit(sender);
    }
}

struct copying {
    struct store *store;
    int fd;
    uint64_t size;
    _Atomic bool done;
};

static void *make_copy(void *context) {
    struct copying *copying = context;
    struct error error;
    copying->fd = copying->store->ops->backup(copying->store, &copying->size, &error);
    copying->done = true;
    return NULL;
}

Test(upkeep, a_backup_made_during_commits_is_one_whole_state) {
    struct rig rig;
    struct rig restored;
    struct sender sender;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", 4);
    attach_megabytes(&sender, 14);
    struct copying copying = {.store = rig.store};
    pthread_t thread;
    pthread_create(&thread, NULL, make_copy, &copying);
    while (!copying.done) {
        commit_episodes(&sender, 10);
    }
    pthread_join(thread, NULL);
    sender_free(&sender);
    rig_remove(&rig);

    rig_init(&restored);
    int fd = open(restored.path, O_WRONLY | O_CREAT, 0600);
    cr_assert_eq(sendfile(fd, copying.fd, &(off_t){0}, copying.size), (ssize_t)copying.size);
    close(fd);
    close(copying.fd);
    rig_open(&restored);
    double episodes = rig_run_number(&restored, "run", "episodes");
    cr_assert_eq(rig_run_number(&restored, "run", "seq"), 14 + 4 * episodes);
    cr_assert_eq(count_rows(&restored, view_episodes, "run"), episodes);
    cr_assert_eq(rig_sql(&restored, "SELECT sum(length(bytes)) FROM pieces"), 14 << 20);
    rig_remove(&restored);
}

static off_t wal_size(const struct rig *rig) {
    char path[200];
    struct stat status;
    snprintf(path, sizeof path, "%s-wal", rig->path);
    cr_assert_eq(stat(path, &status), 0);
    return status.st_size;
}

Test(upkeep, the_log_stays_short_and_shrinks_after_an_outside_reader) {
    struct rig rig;
    struct sender sender;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", 4);
    attach_megabytes(&sender, 36);
    cr_assert_lt(wal_size(&rig), STORE_WAL_BYTES + (2 << 20));

    struct db outsider = {0};
    struct error error;
    cr_assert(store_file_open_reader(&outsider, rig.path, DISK_VFS, &error));
    db_exec(&outsider, "BEGIN; SELECT * FROM counters");
    attach_megabytes(&sender, 36);
    cr_assert_gt(wal_size(&rig), 2 * STORE_WAL_BYTES);
    db_close(&outsider);
    attach_megabytes(&sender, 18);
    cr_assert_leq(wal_size(&rig), 2 * STORE_WAL_BYTES);
    sender_free(&sender);
    rig_remove(&rig);
}
