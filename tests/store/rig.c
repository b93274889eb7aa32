#include "store/rig.h"

#include "base/clock.h"
#include "base/table.h"

#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE_NS 120000000000LL

static void on_committed(void *context, struct store_batch *batch, const struct error *error) {
    (void)batch;
    struct rig *rig = context;
    rig->outcome = error ? *error : (struct error){0};
    sem_post(&rig->committed);
}

static void on_warning(void *rig, const char *message) {
    (void)message;
    ((struct rig *)rig)->warnings++;
}

void rig_init(struct rig *rig) {
    disk_register();
    *rig = (struct rig){.folder = P_tmpdir "/simhealth-store-XXXXXX", .batch = store_batch_new()};
    cr_assert(mkdtemp(rig->folder));
    snprintf(rig->path, sizeof rig->path, "%s/store.db", rig->folder);
    sem_init(&rig->committed, 0, 0);
    rig->options = (struct store_options){.path = rig->path,
                                          .vfs = DISK_VFS,
                                          .attachment_bytes = 1 << 30,
                                          .context = rig,
                                          .committed = on_committed,
                                          .warn = on_warning};
}

void rig_open(struct rig *rig) {
    struct error error;
    rig->store = store_open(&rig->options, &error);
    cr_assert(rig->store, "%s", error.message);
}

void rig_start(struct rig *rig) {
    rig_init(rig);
    rig_open(rig);
}

void rig_close(struct rig *rig) {
    store_close(rig->store);
    rig->store = NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at) {
    (void)status;
    (void)type;
    (void)at;
    return remove(path);
}

void rig_remove(struct rig *rig) {
    rig_close(rig);
    store_batch_free(rig->batch);
    cr_assert_eq(nftw(rig->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

bool rig_try_commit(struct rig *rig) {
    store_submit(rig->store, rig->batch);
    sem_wait(&rig->committed);
    if (!rig->outcome.code) {
        store_batch_free(rig->batch);
        rig->batch = store_batch_new();
    }
    return !rig->outcome.code;
}

struct query query_for(const char *run) {
    struct query query = query_defaults;
    query.run = run;
    return query;
}

cJSON *rig_ask(struct rig *rig, view_writer *question, const struct query *query) {
    struct buf text = {0};
    struct error error;
    json_begin_object(&text, NULL);
    struct view view;
    view_begin(&view, rig->store, READER_FOR_HTTP, query, &text);
    question(&view);
    cr_assert(view_end(&view, &error), "%s", error.message);
    json_end_object(&text);
    cJSON *answer = json_parse((const char *)text.data, text.size, &error);
    cr_assert(answer, "%s", error.message);
    buf_free(&text);
    return answer;
}

bool rig_try_delete(struct rig *rig, const char *run, struct error *error) {
    const struct store_ops *ops = rig->store->ops;
    struct run_row row;
    struct snapshot *snapshot = ops->begin(rig->store, READER_FOR_HTTP);
    cr_assert(ops->find_run(snapshot, run, &row));
    cr_assert(ops->end(snapshot, error));
    return ops->change_run(rig->store, &row, &(struct run_change){ACTION_DELETE, "test", NULL},
                           error);
}

double rig_run_number(struct rig *rig, const char *run, const char *key) {
    struct query query = query_for(run);
    cJSON *answer = rig_ask(rig, view_summary, &query);
    double number = json_get_number(answer, key);
    cJSON_Delete(answer);
    return number;
}

static sqlite3_stmt *begin_sql(struct rig *rig, const char *sql) {
    sqlite3 *handle;
    sqlite3_stmt *statement;
    cr_assert_eq(sqlite3_open_v2(rig->path, &handle, SQLITE_OPEN_READWRITE, DISK_VFS), SQLITE_OK);
    sqlite3_busy_timeout(handle, 60000);
    cr_assert_eq(sqlite3_prepare_v2(handle, sql, -1, &statement, NULL), SQLITE_OK, "%s",
                 sqlite3_errmsg(handle));
    return statement;
}

static void end_sql(sqlite3_stmt *statement) {
    sqlite3 *handle = sqlite3_db_handle(statement);
    cr_assert_eq(sqlite3_finalize(statement), SQLITE_OK, "%s", sqlite3_errmsg(handle));
    sqlite3_close(handle);
}

int64_t rig_sql(struct rig *rig, const char *sql) {
    sqlite3_stmt *statement = begin_sql(rig, sql);
    int64_t value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    end_sql(statement);
    return value;
}

void rig_await(struct rig *rig, const char *sql) {
    int64_t deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    while (!rig_sql(rig, sql)) {
        cr_assert_lt(clock_monotonic_ns(), deadline_ns, "timed out waiting for %s", sql);
        usleep(5000);
    }
}

uint64_t rig_fingerprint(struct rig *rig) {
    cr_assert(rig_sql(rig, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
    sqlite3_stmt *statement = begin_sql(
        rig, "SELECT seq || ' ' || frames || ' ' || seen_flags || hex(counts) FROM progress"
             " UNION ALL SELECT name FROM parts UNION ALL SELECT state FROM worlds"
             " UNION ALL SELECT printf('%d %d %s %s %s %s', id, status, peak_depth_m,"
             " failure_flag, failure_a, failure_b) || hex(state) FROM episodes"
             " UNION ALL SELECT id || ' ' || slot FROM episodes_by_world"
             " UNION ALL SELECT printf('%d %d %d', world, episode, flag) FROM events WHERE type = 3"
             " UNION ALL SELECT printf('%d %d %d', pair, episodes, failed) FROM pairs"
             " UNION ALL SELECT bits FROM marks WHERE kind > 0 UNION ALL SELECT bytes FROM pieces");
    uint64_t hash = 0;
    while (sqlite3_step(statement) == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(statement, 0);
        hash = hash * 31 + hash_bytes(bytes, (size_t)sqlite3_column_bytes(statement, 0));
    }
    end_sql(statement);
    return hash;
}

static void on_flag(void *context, const struct world *world, enum flag flag) {
    struct sender *sender = context;
    store_journal_flag(sender->journal, world, flag, sender->progress.active_us);
}

static void on_episode(void *context, const struct world *world, enum ended_by ended_by) {
    struct sender *sender = context;
    store_journal_episode(sender->journal, world, ended_by, sender->progress.active_us);
}

void sender_open(struct sender *sender, struct rig *rig, const char *id, uint32_t worlds) {
    struct judge_effects effects = {
        .context = sender, .flag_seen = on_flag, .episode_ended = on_episode};
    struct store_claim claim;
    struct error error;
    cr_assert(store_claim(rig->store, id, &effects, &claim, &error), "%s", error.message);
    free(claim.stream);
    *sender = (struct sender){
        rig, claim.journal, claim.judge, {RUN_LIVE, claim.seq, clock_wall_us(), ""}, false};
    if (claim.exists) {
        return;
    }
    const struct part parts[] = {
        {.name = "floor", .kind = PART_STATIC}, {.name = "a"}, {.name = "b"}};
    sender->judge = judge_new(policy_from_json(NULL, NULL, &error), worlds, 0, &effects, &error);
    cr_assert(judge_set_parts(sender->judge, parts, COUNT_OF(parts), &error));
    store_journal_open(sender->journal, &(struct store_opening){.at_us = clock_wall_us()},
                       sender->judge);
}

/* Criterion's own assertions are too slow to make for every frame. */
static void require(bool ok, const struct error *error) {
    if (!ok) {
        cr_assert_fail("%s", error->message);
    }
}

void sender_frame(struct sender *sender, uint32_t world, double t_s, uint32_t part,
                  double depth_m) {
    uint8_t packed[CONTACT_RECORD_BYTES + CONTACT_MAX_DETAIL_BYTES];
    contact_pack(&(struct contact){.a = part, .dist_m = -depth_m}, packed,
                 packed + CONTACT_RECORD_BYTES);
    struct frame frame = {.world = world, .contact_count = 1, .t_s = t_s, .records = packed};
    struct error error;
    require(judge_frame(sender->judge, &frame, &error), &error);
    sender->progress.seq++;
}

void sender_reset(struct sender *sender, uint32_t world) {
    struct error error;
    require(judge_reset(sender->judge, world, &error), &error);
    sender->progress.seq++;
}

void sender_episode(struct sender *sender, uint32_t world, enum status status) {
    double depth_m = status == STATUS_INVALID ? 0.015 : status == STATUS_DEGRADED ? 0.002 : 0;
    sender_frame(sender, world, 0, 1, 0);
    sender_frame(sender, world, 0.1, 1, depth_m);
    sender_frame(sender, world, 0.2, 1, depth_m);
    sender_reset(sender, world);
}

void sender_add(struct sender *sender) {
    struct error error;
    cr_assert((sender->lends ? store_batch_lend : store_batch_add)(
        sender->rig->batch, sender->journal, sender->judge, &sender->progress, &error));
}

void sender_commit(struct sender *sender) {
    sender_add(sender);
    cr_assert(rig_try_commit(sender->rig), "%s", sender->rig->outcome.message);
}

void sender_free(struct sender *sender) {
    store_journal_free(sender->journal);
    judge_free(sender->judge);
}

void sender_end(struct sender *sender, enum run_state state) {
    if (state == RUN_CLOSED) {
        judge_close(sender->judge);
    }
    sender->progress.state = state;
    sender_commit(sender);
    sender_free(sender);
}
