/* The reads of store/shipping.h. */
#include "store/shipping.h"

#include "store/sqlite/damage.h"
#include "store/tables/epoch_table.h"
#include "store/tables/run_index.h"
#include "store/tables/run_table.h"
#include "store/tables/sample_table.h"

#include <math.h>

/* How many numbers one walk tries in a damaged part of a table. */
#define MAX_DAMAGED_NUMBERS 1024

void shipping_head(struct snapshot *snapshot, struct store_head *out) {
    struct db *db = db_of(snapshot);
    *out = (struct store_head){0};
    struct rows row = db_query(
        db,
        "SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'runs'), last_episode, last_event,"
        " last_attachment, shipped_run, shipped_episode, shipped_event, lost_episodes,"
        " lost_events, lost_runs, (SELECT epoch FROM epochs ORDER BY number DESC) FROM counters");
    if (!rows_next(row)) {
        return;
    }
    *out = (struct store_head){
        .last = {rows_integer(row, 0), rows_integer(row, 1), rows_integer(row, 2),
                 rows_integer(row, 3)},
        .shipped = {rows_integer(row, 4), rows_integer(row, 5), rows_integer(row, 6), 0},
        .lost = {rows_integer(row, 7), rows_integer(row, 8), rows_integer(row, 9)},
        .epoch = rows_integer(row, 10),
        .moment = epoch_moment(db)};
}

bool shipping_has_passed(struct snapshot *snapshot, int64_t epoch, struct store_moment moment) {
    return epoch_has_passed(db_of(snapshot), epoch, moment);
}

/* Gives false to stop before the row, whose first column is its number. */
typedef bool row_taker(struct rows row, void *walk);

static void walk_rows(struct snapshot *snapshot, const char *sql, int64_t *after, int64_t last,
                      row_taker *take, void *walk) {
    for (int tries = 0; *after < last && tries < MAX_DAMAGED_NUMBERS; tries++) {
        struct rows rows = db_query(db_of(snapshot), sql, DB_INT(*after + 1), DB_INT(last));
        while (rows_next(rows)) {
            if (!take(rows, walk)) {
                return;
            }
            *after = larger(*after, smaller(rows_integer(rows, 0), last));
        }
        if (!snapshot->error->code) {
            *after = last;
        }
        if (!error_is_damage(snapshot->error)) {
            return;
        }
        damage_excuse(snapshot, &(struct run_row){0}, &(struct damage_row){0});
        ++*after;
    }
}

struct episode_walk {
    void *context;
    bool (*visit)(void *, const struct shipping_episode *);
};

/* Few episodes fail, and reading a column costs much even where it is NULL. */
static void read_failure(struct db *db, int64_t id, struct world_summary *summary) {
    struct stored_episode stored;
    if (episode_load(db, id, &stored)) {
        summary->failure_flag = stored.summary.failure_flag;
        summary->failure_a = stored.summary.failure_a;
        summary->failure_b = stored.summary.failure_b;
    }
}

static bool take_episode(struct rows row, void *context) {
    const struct episode_walk *walk = context;
    struct shipping_episode episode = {
        .run = rows_integer(row, 1),
        .ended_us = rows_integer(row, 2),
        .ended_by = (uint64_t)rows_integer(row, 3) % ENDED_BY_COUNT,
        .summary = {.world = (uint32_t)rows_integer(row, 4),
                    .episode = (uint64_t)rows_integer(row, 5),
                    .seen_flags = (uint32_t)rows_integer(row, 6),
                    .worst_status = (uint64_t)rows_integer(row, 7) % STATUS_COUNT,
                    .peak_penetration_m = rows_real(row, 8),
                    .failure_flag = FLAG_COUNT,
                    .failure_a = PART_NONE,
                    .failure_b = PART_NONE},
        .state = rows_blob(row, 9)};
    struct world_summary *summary = &episode.summary;
    if (summary->worst_status == STATUS_INVALID) {
        read_failure(row.db, rows_integer(row, 0), summary);
    }
    episode.kind = episode_kind(summary);
    episode.ticket = sample_ticket(episode.run, summary->world, summary->episode);
    return walk->visit(walk->context, &episode);
}

void shipping_episodes(struct snapshot *snapshot, int64_t *after, int64_t last, void *context,
                       bool (*visit)(void *, const struct shipping_episode *)) {
    walk_rows(snapshot,
              "SELECT id, run, ended_us, ended_by, world, episode, seen_flags, status,"
              " peak_depth_m, state FROM episodes WHERE id BETWEEN ? AND ?",
              after, last, take_episode, &(struct episode_walk){context, visit});
}

struct event_walk {
    void *context;
    bool (*visit)(void *, int64_t, const struct event_row *);
};

static bool take_event(struct rows row, void *context) {
    const struct event_walk *walk = context;
    struct event_row event = {.at_us = rows_integer(row, 2),
                              .t_s = NAN,
                              .type = (uint64_t)rows_integer(row, 3) % EVENT_TYPE_COUNT};
    if (event.type == EVENT_FLAG) {
        event.world = rows_integer(row, 4);
        event.episode = rows_integer(row, 5);
        event.flag = (uint32_t)rows_integer(row, 6);
        event.t_s = rows_real(row, 7);
    } else {
        event.by = rows_text(row, 8);
        event.note = rows_text(row, 9);
    }
    return walk->visit(walk->context, rows_integer(row, 1), &event);
}

void shipping_events(struct snapshot *snapshot, int64_t *after, int64_t last, void *context,
                     bool (*visit)(void *, int64_t, const struct event_row *)) {
    walk_rows(snapshot,
              "SELECT id, run, at_us, type, world, episode, flag, t_s, actor, note FROM events"
              " WHERE id BETWEEN ? AND ?",
              after, last, take_event, &(struct event_walk){context, visit});
}

struct attachment_walk {
    void *context;
    bool (*visit)(void *, const struct shipping_attachment *);
    int64_t change; /* of the row before */
};

static bool take_attachment(struct rows row, void *context) {
    struct attachment_walk *walk = context;
    struct shipping_attachment attachment = {.run = rows_integer(row, 1),
                                             .world = rows_integer(row, 2),
                                             .episode = rows_integer(row, 3),
                                             .row = {.name = rows_text(row, 4),
                                                     .size = (uint64_t)rows_integer(row, 5),
                                                     .content = rows_integer(row, 6),
                                                     .state = ATTACHMENT_INCOMPLETE},
                                             .is_first_of_change =
                                                 rows_integer(row, 0) != walk->change};
    if (rows_integer(row, 7)) {
        attachment.row.state = ATTACHMENT_STORED;
    } else if (rows_integer(row, 8)) {
        attachment.row.state = ATTACHMENT_OVER_QUOTA;
    }
    walk->change = rows_integer(row, 0);
    return walk->visit(walk->context, &attachment);
}

void shipping_attachments(struct snapshot *snapshot, int64_t *after, int64_t last, void *context,
                          bool (*visit)(void *, const struct shipping_attachment *)) {
    walk_rows(
        snapshot,
        "SELECT change, run, world, episode, ifnull(name, ''), a.size, content,"
        " received = c.size, over_quota FROM attachments a INDEXED BY attachments_by_change"
        " LEFT JOIN contents c ON c.id = content WHERE change BETWEEN ? AND ? ORDER BY change",
        after, last, take_attachment, &(struct attachment_walk){context, visit, 0});
}

int64_t shipping_next_run(struct snapshot *snapshot, int64_t after) {
    return db_integer(db_of(snapshot), "SELECT run FROM progress WHERE run > ?", DB_INT(after));
}

int64_t shipping_next_run_in(struct snapshot *snapshot, enum run_state state, int64_t after) {
    return db_integer(db_of(snapshot),
                      "SELECT run FROM run_index_facets WHERE facet = ? AND run > ?",
                      DB_INT(FACET_OF_STATE(state)), DB_INT(after));
}

bool shipping_run(struct snapshot *snapshot, int64_t key, struct run_row *out) {
    return run_load(db_of(snapshot), key, out);
}

const char *shipping_launch(struct snapshot *snapshot, const struct run_row *run) {
    return db_text(
        db_of(snapshot),
        "SELECT launch FROM groups WHERE key = (SELECT group_key FROM runs WHERE key = ?)",
        DB_INT(run->key));
}

void shipping_parts(struct snapshot *snapshot, const struct run_row *run, int64_t first,
                    void *context, void (*visit)(void *, int64_t, const char *, const char *)) {
    struct rows rows = db_query(
        db_of(snapshot), "SELECT number, name, body FROM parts WHERE run = ? AND number >= ?",
        DB_INT(run->key), DB_INT(first));
    while (rows_next(rows)) {
        visit(context, rows_integer(rows, 0), rows_text(rows, 1), rows_text(rows, 2));
    }
}

void shipping_samples(struct snapshot *snapshot, const struct run_row *run, void *context,
                      void (*visit)(void *, int64_t, int64_t, int64_t)) {
    struct rows rows =
        db_query(db_of(snapshot), "SELECT kind, share, reasons FROM samples WHERE run = ?",
                 DB_INT(run->key));
    while (rows_next(rows)) {
        visit(context, rows_integer(rows, 0), rows_integer(rows, 1), rows_integer(rows, 2));
    }
}

void shipping_worlds(struct snapshot *snapshot, const struct run_row *run,
                     const struct tally_block *block, void *context,
                     void (*visit)(void *, struct cursor)) {
    int64_t next = world_key(run->key, block->first);
    struct rows rows =
        db_query(db_of(snapshot), "SELECT key, state FROM worlds WHERE key >= ?1 AND key < ?1 + ?2",
                 DB_INT(next), DB_INT(block->count));
    int64_t end = next + block->count;
    while (rows_next(rows)) {
        for (; next < smaller(rows_integer(rows, 0), end); next++) {
            visit(context, (struct cursor){0});
        }
        visit(context, rows_blob(rows, 1));
        next++;
    }
}
