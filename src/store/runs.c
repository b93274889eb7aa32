/* Questions about runs as a whole. */
#include "store/runs.h"

#include "base/clock.h"
#include "store/episodes.h"
#include "store/file.h"
#include "store/page.h"

#include <math.h>

#define STATE_NOW "iif(state = 0 AND active_us < ?1, 3, state)"
_Static_assert(RUN_LIVE == 0 && RUN_STALE == 3, "STATE_NOW spells these out");

#define SELECT_RUNS(by_name)                                                                       \
    "SELECT r.key FROM runs r CROSS JOIN progress p WHERE p.run = r.key AND " by_name              \
    " AND r.key < ?3 AND opened_us >= ?4 AND opened_us < ?5"                                       \
    " AND ?6 IN (-1, worst_status) AND (?7 < 0 OR seen_flags >> ?7 & 1)"                           \
    " AND ?8 IN (-1, " STATE_NOW ")"                                                               \
    " AND (?9 = '[]' OR NOT EXISTS (SELECT 1 FROM json_each(?9) wanted WHERE NOT EXISTS ("         \
    "  SELECT 1 FROM tags t WHERE t.run = r.key AND t.key || ':' || t.value = wanted.value)))"     \
    " AND (?10 IS NULL OR instr(lower(r.id), lower(?10)) OR instr(lower(name), lower(?10))"        \
    "  OR instr(lower(engine), lower(?10)) OR EXISTS (SELECT 1 FROM tags t WHERE t.run = r.key"    \
    "   AND instr(lower(t.key || ':' || t.value), lower(?10))))"                                   \
    " ORDER BY r.key DESC"

struct rows runs_select(struct db *db, const struct query *query, struct buf *scratch) {
    json_begin_array(scratch, NULL);
    for (size_t i = 0; i < query->tag_count; i++) {
        json_put_string(scratch, NULL, query->tags[i]);
    }
    json_end_array(scratch);
    const char *tags = buf_text(scratch);
    if (scratch->failed) {
        db_no_memory(db);
    }
    return db_query(db, query->name ? SELECT_RUNS("name = ?2") : SELECT_RUNS("?2 IS NULL"),
                    DB_INT(clock_wall_us() - RUN_STALE_AFTER_US), DB_TEXT(query->name),
                    DB_INT(query->cursor == QUERY_ABSENT ? INT64_MAX : query->cursor),
                    DB_INT(query->since_us), DB_INT(query->until_us), DB_INT(query->worst_status),
                    DB_INT(query->flag), DB_INT(query->state), DB_TEXT(tags),
                    DB_TEXT(query->search));
}

static void put_opening(struct buf *out, struct db *db, const struct run *run) {
    struct rows row =
        db_query(db, "SELECT name, engine, policy, dt_s, opened_us FROM runs WHERE key = ?",
                 DB_INT(run->key));
    const char *policy = rows_next(row) ? rows_text(row, 2) : NULL;
    if (!policy) {
        return;
    }
    json_put_string(out, "name", rows_text(row, 0));
    json_begin_object(out, "tags");
    struct rows tags = db_query(db, "SELECT key, value FROM tags WHERE run = ?", DB_INT(run->key));
    while (rows_next(tags)) {
        json_put_string(out, rows_text(tags, 0), rows_text(tags, 1));
    }
    json_end_object(out);
    json_put_string(out, "engine", rows_text(row, 1));
    json_put_raw(out, "policy", policy);
    json_put_integer(out, "worlds", run->worlds);
    json_put_number(out, "dt_s", rows_real(row, 3) > 0 ? rows_real(row, 3) : NAN);
    page_put_time(out, "opened_at", rows_integer(row, 4));
}

static void put_by_status(struct buf *out, const char *key, const uint64_t *counts, int first) {
    json_begin_object(out, key);
    for (int status = first; status < STATUS_COUNT; status++) {
        json_put_integer(out, status_names[status], (int64_t)counts[status]);
    }
    json_end_object(out);
}

static void put_totals(struct buf *out, const struct run *run) {
    int status = STATUS_INVALID;
    while (status > STATUS_UNKNOWN && !run->world_counts[status]) {
        status--;
    }
    json_put_string(out, "status", status_names[status]);
    json_put_string(out, "worst_status", status_names[run->worst_status]);
    flags_put_json(out, "seen_flags", run->seen_flags);
    json_put_integer(out, "frames", (int64_t)run->totals.frames);
    json_put_integer(out, "contacts", (int64_t)run->totals.contacts);
    json_put_integer(out, "seq", (int64_t)run->seq);
    put_by_status(out, "world_counts", run->world_counts, STATUS_UNKNOWN);
    json_put_integer(out, "episodes", (int64_t)run_ended_episodes(run));
    put_by_status(out, "episode_counts", run->episode_counts, STATUS_OK);
    json_begin_object(out, "flag_counts");
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        if (run->flag_counts[flag]) {
            json_put_integer(out, flag_names[flag], (int64_t)run->flag_counts[flag]);
        }
    }
    json_end_object(out);
}

static void put_first_failure(struct buf *out, struct db *db, const struct run *run) {
    struct view view = {0};
    struct world *world = NULL;
    if (run->failure_world >= 0 && view_open_run(&view, db, run)) {
        world = run->failure_id ? episode_load(&view, run->failure_id).world
                                : view_current_world(&view, run->failure_world);
    }
    if (world && world_summarize(world).worst_status == STATUS_INVALID) {
        json_begin_object(out, "first_failure");
        json_put_integer(out, "world", run->failure_world);
        json_put_integer(out, "episode", (int64_t)world_summarize(world).episode);
        world_put_failure_json(out, world, &view.names);
        world_put_problem(out, world, &view.names);
        json_end_object(out);
    } else {
        json_put_null(out, "first_failure");
    }
    world_free(world);
    view_close(&view);
}

static void put_run(struct buf *out, struct db *db, const struct run *run) {
    json_put_string(out, "id", run->id);
    put_opening(out, db, run);
    page_put_time(out, "active_at", run->active_us);
    if (run->state == RUN_CLOSED) {
        page_put_time(out, "closed_at", run->closed_us);
    } else {
        json_put_null(out, "closed_at");
    }
    json_put_string(out, "state", run_state_names[run_state_now(run, clock_wall_us())]);
    put_totals(out, run);
    put_first_failure(out, db, run);
}

void ask_run(struct db *db, const struct query *query, struct buf *out) {
    struct run run;
    if (run_require(db, query->run, &run)) {
        put_run(out, db, &run);
    }
}

void ask_runs(struct db *db, const struct query *query, struct buf *out) {
    struct buf scratch = {0};
    struct rows rows = runs_select(db, query, &scratch);
    struct page page = page_begin(out, "runs", query);
    struct run run;
    while (rows_next(rows) && page_take(&page, rows_integer(rows, 0)) &&
           run_load(db, page.cursor, &run)) {
        json_begin_object(out, NULL);
        put_run(out, db, &run);
        json_end_object(out);
    }
    page_end(&page);
    buf_free(&scratch);
}

void ask_tags(struct db *db, const struct query *query, struct buf *out) {
    struct page page = page_begin(out, "tags", query);
    struct rows rows =
        db_query(db, "SELECT key, count(*) FROM tags GROUP BY key ORDER BY key LIMIT -1 OFFSET ?",
                 DB_INT(page.cursor));
    while (rows_next(rows) && page_take(&page, page.cursor + 1)) {
        json_begin_object(out, NULL);
        json_put_string(out, "key", rows_text(rows, 0));
        json_put_integer(out, "runs", rows_integer(rows, 1));
        json_end_object(out);
    }
    page_end(&page);
}

bool store_census(struct store *store, struct store_census *out, struct error *error) {
    struct db *db = store_begin_read(store, READER_FOR_HTTP);
    *out = (struct store_census){.used_bytes = store_file_used_bytes(db),
                                 .max_bytes = store->options.max_bytes};
    struct rows rows = db_query(db, "SELECT run, " STATE_NOW " FROM progress",
                                DB_INT(clock_wall_us() - RUN_STALE_AFTER_US));
    while (rows_next(rows)) {
        uint64_t state = (uint64_t)rows_integer(rows, 1) % RUN_STATE_COUNT;
        struct run run;
        out->runs[state]++;
        if ((state == RUN_LIVE || state == RUN_STALE) &&
            run_load(db, rows_integer(rows, 0), &run)) {
            for (int status = 0; status < STATUS_COUNT; status++) {
                out->connected_worlds[status] += run.world_counts[status];
            }
        }
    }
    return store_end_read(store, db, error);
}
