/* Finding and counting hosts, runs and groups, and reading how a run was opened. */
#include "fleet/read/read.h"

#include "store/sqlite/damage.h"

#include <stdio.h>

static void copy_text(char *out, size_t size, const char *text) {
    snprintf(out, size, "%.*s", (int)size - 1, text ? text : "");
}

struct run_row fleet_run_of(const struct pg_rows *row) {
    struct run_row run = {
        .key = pg_get_integer(row, RUN_KEY_COLUMN),
        .worlds = (uint32_t)smaller((uint64_t)pg_get_integer(row, 4), JUDGE_MAX_WORLDS),
        .state = (uint64_t)pg_get_integer(row, 5) % RUN_STALE,
        .seq = (uint64_t)pg_get_integer(row, 6),
        .totals = {(uint64_t)pg_get_integer(row, 7), (uint64_t)pg_get_integer(row, 8)},
        .active_us = pg_get_integer(row, 9),
        .closed_us = pg_get_integer(row, 10),
        .worst_status = (uint64_t)pg_get_integer(row, 11) % STATUS_COUNT,
        .seen_flags = (uint32_t)pg_get_integer(row, 12),
        .failure_world = pg_get_integer(row, 16),
        .failure_episode = pg_get_integer(row, 17),
        .failure_us = pg_get_integer(row, 18),
        .attachment_bytes = (uint64_t)pg_get_integer(row, 19),
        .is_unreadable = pg_get_integer(row, 20),
        .silent_us = pg_get_integer(row, 21),
        .is_host_silent = pg_get_integer(row, 22),
    };
    copy_text(run.id, sizeof run.id, pg_get_text(row, 2));
    copy_text(run.host, sizeof run.host, pg_get_text(row, 3));
    pg_get_integers(row, 13, run.world_counts, STATUS_COUNT);
    pg_get_integers(row, 14, run.episode_counts, STATUS_COUNT);
    pg_get_integers(row, 15, run.flag_counts, FLAG_CAPACITY);
    return run;
}

struct group_row fleet_group_of(const struct pg_rows *row) {
    struct group_row group = {.key = pg_get_integer(row, 0)};
    copy_text(group.id, sizeof group.id, pg_get_text(row, 1));
    return group;
}

const char *fleet_identity(struct snapshot *snapshot) {
    return pg_text(pg_of(snapshot), "SELECT identity FROM counters");
}

void fleet_census(struct snapshot *snapshot, struct store_census *out) {
    struct pg *pg = pg_of(snapshot);
    *out = (struct store_census){0};
    struct pg_rows rows = pg_query(
        pg, "SELECT state, count(*) FROM runs WHERE id IS NOT NULL AND state > 0 GROUP BY state");
    while (pg_next(&rows)) {
        out->runs[(uint64_t)pg_get_integer(&rows, 0) % RUN_STALE] += pg_get_integer(&rows, 1);
    }
    rows = pg_query(pg, "SELECT" RUN_COLUMNS "FROM runs r WHERE id IS NOT NULL AND state = 0");
    while (pg_next(&rows)) {
        struct run_row run = fleet_run_of(&rows);
        out->runs[run_state_now(&run, 0)]++;
        for (int status = 0; status < STATUS_COUNT && !run.is_host_silent; status++) {
            out->connected_worlds[status] += run.world_counts[status];
        }
    }
    rows = pg_query(pg, "SELECT used_bytes, max_store, pruned_episodes FROM retention");
    if (pg_next(&rows)) {
        out->used_bytes = (uint64_t)pg_get_integer(&rows, 0);
        out->max_bytes = (uint64_t)pg_get_integer(&rows, 1);
        out->pruned_episodes = (uint64_t)pg_get_integer(&rows, 2);
    }
}

void fleet_hosts(struct snapshot *snapshot, struct scan *scan,
                 void (*visit)(void *, const struct host_row *)) {
    int64_t position = scan_start(scan);
    struct pg_rows rows =
        pg_query(pg_of(snapshot),
                 "SELECT name, version, heard_us, heard_us < " SILENT_BEFORE_US ", clock_ahead_us,"
                 " lag_us, lost_episodes, lost_events, lost_runs, conflict, conflict_us"
                 " FROM hosts ORDER BY name, key OFFSET $1 LIMIT $2",
                 PG_INT(position), PG_INT(fleet_rows_wanted(scan)));
    while (pg_next(&rows) && scan_take(scan, ++position)) {
        visit(scan->context, &(struct host_row){.name = pg_get_text(&rows, 0),
                                                .version = pg_get_text(&rows, 1),
                                                .heard_us = pg_get_integer(&rows, 2),
                                                .is_silent = pg_get_integer(&rows, 3),
                                                .clock_ahead_us = pg_get_integer(&rows, 4),
                                                .lag_us = pg_get_integer(&rows, 5),
                                                .lost_episodes = pg_get_integer(&rows, 6),
                                                .lost_events = pg_get_integer(&rows, 7),
                                                .lost_runs = pg_get_integer(&rows, 8),
                                                .conflict = pg_get_text(&rows, 9),
                                                .conflict_us = pg_get_integer(&rows, 10)});
    }
}

/* A bare id finds only the run that has it here, so a repeated delete never reaches a second. */
bool fleet_find_run(struct snapshot *snapshot, const char *id_or_name, struct run_row *out) {
    *out = (struct run_row){0};
    struct pg_rows row =
        pg_query(pg_of(snapshot),
                 "SELECT" RUN_COLUMNS "FROM runs r WHERE key = coalesce("
                 "(SELECT key FROM runs WHERE id = $1),"
                 " (SELECT min(key + 0) FROM runs r WHERE local_id != $1 AND" ANSWERS_TO_1 "),"
                 " (SELECT max(key + 0) FROM runs WHERE name = $1 AND id IS NOT NULL))",
                 PG_TEXT(id_or_name));
    if (!pg_next(&row)) {
        return false;
    }
    *out = fleet_run_of(&row);
    return true;
}

bool fleet_find_group(struct snapshot *snapshot, const char *id_or_name, struct group_row *out) {
    struct pg_rows row = pg_query(pg_of(snapshot),
                                  "SELECT key, id FROM groups WHERE key = coalesce("
                                  "(SELECT key FROM groups WHERE id = $1),"
                                  " (SELECT max(key + 0) FROM groups WHERE name = $1))",
                                  PG_TEXT(id_or_name));
    if (!pg_next(&row)) {
        return false;
    }
    *out = fleet_group_of(&row);
    return true;
}

void fleet_members(struct snapshot *snapshot, const struct group_row *group, void *context,
                   void (*visit)(void *, const struct run_row *)) {
    struct fleet_reader *reader = fleet_reader_of(snapshot);
    struct batch_rows rows =
        batch_rows(&reader->groups, &reader->pg, BATCH_MEMBERS,
                   "SELECT" RUN_COLUMNS "FROM runs r"
                   " WHERE group_key = ANY($1) AND id IS NOT NULL ORDER BY 1, 2",
                   group->key, 0);
    /* Those of the groups that are listed with this one come next. */
    if (rows.is_new) {
        batches_add(&reader->runs, rows.row, RUN_KEY_COLUMN);
    }
    while (batch_next(&rows)) {
        struct run_row run = fleet_run_of(&rows.row);
        visit(context, &run);
    }
}

bool fleet_opening(struct snapshot *snapshot, const struct run_row *run, struct opening_row *out) {
    struct batch_rows rows =
        fleet_rows_of_run(snapshot, BATCH_OPENING,
                          "SELECT key, name, engine, stream, policy, dt_s, opened_us, owner,"
                          " (SELECT id FROM groups g WHERE g.key = group_key)"
                          " FROM runs WHERE key = ANY($1) ORDER BY 1",
                          run, 0);
    const struct pg_rows *row = &rows.row;
    if (!batch_next(&rows) || pg_is_null(row, 8)) {
        pg_fail(pg_of(snapshot), ERROR_CORRUPT, "a run's policy or group is missing");
        return false;
    }
    *out = (struct opening_row){.name = pg_get_text(row, 1),
                                .engine = pg_get_text(row, 2),
                                .stream = pg_get_text(row, 3),
                                .policy = pg_get_text(row, 4),
                                .dt_s = pg_get_real(row, 5),
                                .opened_us = pg_get_integer(row, 6),
                                .owner = pg_get_text(row, 7),
                                .group = pg_get_text(row, 8)};
    return true;
}

/* A run has a row only if it is pinned or damaged. */
static struct batch_rows marks_of(struct snapshot *snapshot, const struct run_row *run) {
    return fleet_rows_of_run(snapshot, BATCH_MARKS,
                             "SELECT key, run IS NOT NULL, note, damage, damage_us, is_set_aside"
                             " FROM runs LEFT JOIN pins ON run = key AND run = ANY($1)"
                             " WHERE key = ANY($1) AND (run IS NOT NULL OR damage IS NOT NULL)"
                             " ORDER BY 1",
                             run, 0);
}

bool fleet_pin(struct snapshot *snapshot, const struct run_row *run, const char **note) {
    struct batch_rows rows = marks_of(snapshot, run);
    bool is_pinned = batch_next(&rows) && pg_get_integer(&rows.row, 1);
    *note = is_pinned ? pg_get_text(&rows.row, 2) : NULL;
    return is_pinned;
}

/* The view keeps no state, so damage that it meets itself is known only to that snapshot. */
bool fleet_excuse(struct snapshot *snapshot, const struct run_row *run, struct damage_row *out) {
    struct damage_row *excused = &fleet_reader_of(snapshot)->excused;
    struct error *error = snapshot->error;
    if (error_is_damage(error)) {
        *excused = (struct damage_row){.run_key = run->key};
        copy_text(excused->run, sizeof excused->run, run->id);
        copy_text(excused->cause, sizeof excused->cause, error->message);
        error->code = ERROR_NONE;
    }
    if (error->code || !run->key) {
        return false;
    }
    if (excused->run_key == run->key) {
        *out = *excused;
        return true;
    }
    struct batch_rows rows = marks_of(snapshot, run);
    if (!batch_next(&rows) || pg_is_null(&rows.row, 3)) {
        return false;
    }
    *out = (struct damage_row){.run_key = run->key,
                               .found_us = pg_get_integer(&rows.row, 4),
                               .is_set_aside = pg_get_integer(&rows.row, 5)};
    copy_text(out->run, sizeof out->run, run->id);
    copy_text(out->cause, sizeof out->cause, pg_get_text(&rows.row, 3));
    return true;
}

static const char select_tags[] =
    "SELECT run, key, value FROM tags WHERE run = ANY($1) ORDER BY run, key";

/* A visitor of fleet_tags may call this, so it has answers of its own. */
const char *fleet_tag(struct snapshot *snapshot, const struct run_row *run, const char *key) {
    struct batch_rows rows = fleet_rows_of_run(snapshot, BATCH_ONE_TAG, select_tags, run, 0);
    while (batch_next(&rows)) {
        if (strcmp(pg_get_text(&rows.row, 1), key) == 0) {
            return pg_get_text(&rows.row, 2);
        }
    }
    return NULL;
}

void fleet_tags(struct snapshot *snapshot, const struct run_row *run, void *context,
                void (*visit)(void *, const char *, const char *)) {
    struct batch_rows rows = fleet_rows_of_run(snapshot, BATCH_TAGS, select_tags, run, 0);
    while (batch_next(&rows)) {
        visit(context, pg_get_text(&rows.row, 1), pg_get_text(&rows.row, 2));
    }
}

void fleet_tag_keys(struct snapshot *snapshot, struct scan *scan,
                    void (*visit)(void *, const char *, int64_t)) {
    int64_t position = scan_start(scan);
    struct pg_rows rows =
        pg_query(pg_of(snapshot), "SELECT key, runs FROM tag_keys ORDER BY key OFFSET $1 LIMIT $2",
                 PG_INT(position), PG_INT(fleet_rows_wanted(scan)));
    while (pg_next(&rows) && scan_take(scan, ++position)) {
        visit(scan->context, pg_get_text(&rows, 0), pg_get_integer(&rows, 1));
    }
}
